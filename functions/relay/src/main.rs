use std::sync::Arc;

use reportq_aws::{QueryStopper, SecretsManager, lambda};
use reportq_delivery::Post;
use reportq_webhooks::Webhooks;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda::Error> {
    let stack = lambda::start().await?;
    let secrets = Arc::new(SecretsManager::new(&stack.config));
    let outbox = stack
        .outbox()?
        .with_handler(Arc::new(Webhooks::new(secrets.clone(), Arc::new(reportq_world::RealWorld))))
        .with_handler(Arc::new(stack.deliverer(Arc::new(Post::new(secrets)))?))
        .with_handler(Arc::new(QueryStopper));
    lambda::serve_relay(outbox).await
}
