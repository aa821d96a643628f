use std::sync::Arc;

use reportq_aws::{QueryStopper, SecretsManager, lambda};
use reportq_webhooks::Webhooks;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let stack = lambda::start().await?;
    let webhooks = Webhooks::new(Arc::new(SecretsManager::new(&stack.config)), Arc::new(reportq_world::RealWorld));
    lambda::serve_relay(stack.outbox()?.with_handler(Arc::new(webhooks)).with_handler(Arc::new(QueryStopper))).await
}
