//! Sends a report's webhooks as the Standard Webhooks specification describes.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use reportq_failure::retry_after;
use reportq_outbox::{Event, Handler, SendError};
use reportq_reports::{Secrets, WEBHOOK, WebhookPayload};
use reportq_world::World;
use reqwest::{Client, StatusCode, header, redirect};
use serde::Deserialize;
use sha2::Sha256;
use tokio::sync::OnceCell;

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Webhooks {
    secrets: Arc<dyn Secrets>,
    world: Arc<dyn World>,
    /// Made on first use, since loading the root certificates would slow every start.
    client: OnceCell<Client>,
}

impl Webhooks {
    pub fn new(secrets: Arc<dyn Secrets>, world: Arc<dyn World>) -> Self {
        Self { secrets, world, client: OnceCell::new() }
    }

    async fn client(&self) -> Result<&Client, SendError> {
        let build = async || {
            Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT).user_agent("reportq").build()
        };
        self.client.get_or_try_init(build).await.map_err(SendError::transient)
    }
}

#[async_trait]
impl Handler for Webhooks {
    fn supports(&self, kind: &str) -> bool {
        kind == WEBHOOK
    }

    async fn send(&self, event: &Event) -> Result<(), SendError> {
        let webhook = WebhookPayload::deserialize(&event.payload).map_err(|why| SendError::Final(why.to_string()))?;
        let keys = self.secrets.get(&webhook.secret).await.map_err(|failure| SendError::transient(failure.detail))?;
        let (now, body) = (self.world.now(), webhook.body.to_string());
        let signature = sign(&keys, &format!("{}.{}.{body}", event.id, now.timestamp())).ok_or_else(|| {
            SendError::transient(format!("the secret `{}` must hold `whsec_` and a key in base64", webhook.secret))
        })?;
        let request = self
            .client()
            .await?
            .post(&webhook.url)
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", &event.id)
            .header("webhook-timestamp", now.timestamp())
            .header("webhook-signature", signature);
        let response = request
            .body(body)
            .send()
            .await
            .map_err(|error| SendError::transient(reportq_failure::causes(&error.without_url())))?;
        let reason = format!("the receiver answered {}", response.status());
        match response.status() {
            status if status.is_success() => Ok(()),
            StatusCode::GONE => Err(SendError::Final(reason)),
            _ => {
                let asked = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
                Err(SendError::Transient { reason, after: retry_after(asked, now) })
            }
        }
    }
}

/// One signature for each key in `keys`: while a key is being rotated, the secret holds both, with a space between.
fn sign(keys: &str, content: &str) -> Option<String> {
    let signature = |key: &str| {
        let key = STANDARD.decode(key.strip_prefix("whsec_")?).ok().filter(|key| !key.is_empty())?;
        let mac = Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(content);
        Some(format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes())))
    };
    let signatures: Vec<_> = keys.split_whitespace().map(signature).collect::<Option<_>>()?;
    (!signatures.is_empty()).then(|| signatures.join(" "))
}
