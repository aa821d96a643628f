use reportq_aws::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    lambda::serve_sweeps(lambda::start().await?.sweeper()?).await
}
