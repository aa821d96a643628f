use serde::Deserialize;
use url::Url;

use crate::{Fault, Mistake, mistake::TomlFile, remote::check_address, secret};

/// A report's change and all its events fit one DynamoDB transaction of 100 actions.
const MAX_WEBHOOKS: usize = 50;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Url,
    pub events: Vec<WebhookEvent>,
    /// The name of the secret that holds a `whsec_` key.
    pub secret: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum WebhookEvent {
    #[serde(rename = "report.succeeded")]
    Succeeded,
    #[serde(rename = "report.failed")]
    Failed,
    #[serde(rename = "report.cancelled")]
    Cancelled,
    #[serde(rename = "report.expired")]
    Expired,
    #[serde(rename = "schedule.failed")]
    RunFailed,
    #[serde(rename = "schedule.missed")]
    TickMissed,
    #[serde(rename = "delivery.failed")]
    DeliveryFailed,
}

impl WebhookEvent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "report.succeeded",
            Self::Failed => "report.failed",
            Self::Cancelled => "report.cancelled",
            Self::Expired => "report.expired",
            Self::RunFailed => "schedule.failed",
            Self::TickMissed => "schedule.missed",
            Self::DeliveryFailed => "delivery.failed",
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WebhooksFile {
    #[serde(default)]
    webhook: Vec<Webhook>,
}

pub(crate) fn parse(document: &TomlFile) -> Result<Vec<Webhook>, Mistake> {
    let webhooks = document.parse::<WebhooksFile>()?.webhook;
    for (index, webhook) in webhooks.iter().enumerate() {
        let locate = |fault: Fault| document.locate(fault.under(&["webhook", &index.to_string()]));
        check_address(&webhook.url).map_err(locate)?;
        secret::check_name(&webhook.secret).map_err(|why| Fault::at(&["secret"], why)).map_err(locate)?;
        if webhook.events.is_empty() {
            return Err(locate(Fault::at(&["events"], "`events` is empty, so nothing would be sent")));
        }
        if index >= MAX_WEBHOOKS {
            return Err(locate(Fault::at(&[], format!("a catalog may have {MAX_WEBHOOKS} webhooks at most"))));
        }
    }
    Ok(webhooks)
}
