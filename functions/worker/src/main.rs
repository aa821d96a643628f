use std::sync::Arc;

use reportq_aws::{SecretsManager, lambda};
use reportq_engine::Engine;

fn main() -> Result<(), lambda::Error> {
    reportq_engine::serve_if_engine_process();
    serve()
}

#[tokio::main]
async fn serve() -> Result<(), lambda::Error> {
    let stack = lambda::start().await?;
    let engine = Engine::from_env(Arc::new(SecretsManager::new(&stack.config)))?;
    lambda::serve_jobs(stack, Arc::new(engine)).await
}
