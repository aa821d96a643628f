use reportq_aws::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    lambda::serve_http(reportq_api::router(reportq_api::ops_routes(lambda::start().await?.ops_api()?))).await
}
