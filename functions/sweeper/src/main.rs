use reportq_aws::lambda;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let stack = lambda::start().await?;
    lambda::serve_sweeps(stack.sweeper()?, stack.scheduler()?).await
}
