use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_secretsmanager::{Client, error::ProvideErrorMetadata};
use reportq_failure::{ErrorCode, Failure, causes};
use reportq_reports::Secrets;

/// A rotation changes the database's password a few seconds before the secret.
const PAUSES_FOR_A_ROTATION: [u64; 4] = [0, 1, 3, 6];

/// Reads a secret each time that it is needed, so that a rotation takes effect at once.
pub struct SecretsManager(Client);

impl SecretsManager {
    pub fn new(config: &SdkConfig) -> Self {
        Self(Client::new(config))
    }
}

#[async_trait]
impl Secrets for SecretsManager {
    async fn get(&self, name: &str) -> Result<String, Failure> {
        let missing = |why: &str| Failure::new(ErrorCode::SecretMissing, format!("the secret `{name}` {why}"));
        match self.0.get_secret_value().secret_id(name).send().await {
            Ok(secret) => secret.secret_string.ok_or_else(|| missing("is binary, and must be text")),
            Err(error) => Err(match error.code() {
                Some("ResourceNotFoundException") => missing("is not in Secrets Manager"),
                Some("AccessDeniedException" | "DecryptionFailure") => missing(&format!(
                    "may not be read. List it in the stack's `SourceSecrets` or `WebhookSecrets`, and its key in \
                     `KmsKeys` if that is a customer managed one. AWS says: {}",
                    error.message().unwrap_or("access is denied")
                )),
                _ => Failure::new(ErrorCode::SecretUnavailable, format!("the secret `{name}`: {}", causes(&error))),
            }),
        }
    }

    async fn rotated(&self, name: &str, stale: &str) -> Option<String> {
        for seconds in PAUSES_FOR_A_ROTATION {
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            if let Some(fresh) = self.get(name).await.ok().filter(|fresh| fresh != stale) {
                return Some(fresh);
            }
        }
        None
    }
}
