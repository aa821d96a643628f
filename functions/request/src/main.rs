use reportq_aws::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let stack = lambda::start().await?;
    let api = reportq_api::router(reportq_api::request_routes(stack.request_api()?));
    lambda::serve_http(api.merge(reportq_api::mail_links(stack.mail_links()?))).await
}
