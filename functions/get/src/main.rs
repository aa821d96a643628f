use reportq_aws::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    lambda::serve_http(reportq_api::router(reportq_api::get_routes(lambda::start().await?.get_api()?))).await
}
