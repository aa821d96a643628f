//! Credentials for each destination on AWS, and what its refusals mean.

use std::collections::HashMap;

use aws_config::{Region, SdkConfig, sts::AssumeRoleProvider};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use reportq_catalog::Role;
use reportq_failure::causes;
use reportq_outbox::SendError;
use tokio::sync::Mutex;

/// Loaded on first use, since most processes deliver nothing to AWS.
#[derive(Default)]
pub(crate) struct Accounts(Mutex<HashMap<Account, SdkConfig>>);

#[derive(PartialEq, Eq, Hash)]
struct Account {
    region: Option<String>,
    role: Option<Role>,
}

impl Accounts {
    pub async fn config(&self, region: Option<&String>, role: Option<&Role>) -> SdkConfig {
        let (account, mut known) = (Account { region: region.cloned(), role: role.cloned() }, self.0.lock().await);
        if let Some(config) = known.get(&account) {
            return config.clone();
        }
        let config = account.load().await;
        known.insert(account, config.clone());
        config
    }
}

impl Account {
    async fn load(&self) -> SdkConfig {
        let loader =
            self.region.iter().fold(aws_config::from_env(), |loader, name| loader.region(Region::new(name.clone())));
        let own = loader.load().await;
        let Some(role) = &self.role else { return own };
        let assuming = AssumeRoleProvider::builder(&role.arn).configure(&own).session_name("reportq");
        let assumed = role.external_id.iter().fold(assuming, |assuming, id| assuming.external_id(id)).build().await;
        own.into_builder().credentials_provider(SharedCredentialsProvider::new(assumed)).build()
    }
}

const ROLE_REFUSED: &str = "AWS denied sts:AssumeRole (AccessDenied); check the role's trust policy, its `external_id`, and the stack's DeliveryRoles";
/// Answers with a 4xx status that a later try may not get.
const PASSING: [&str; 9] = [
    "ConditionalRequestConflict",
    "ExpiredToken",
    "LimitExceededException",
    "OperationAborted",
    "RequestTimeTooSkewed",
    "RequestTimeout",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
];

/// An answer that blames the request is final, and is given in the service's own words.
pub(crate) fn refusal<E: ProvideErrorMetadata + std::error::Error + 'static>(
    service: &str,
    error: &SdkError<E>,
) -> SendError {
    let Some(status) = error.raw_response().map(|response| response.status().as_u16()) else {
        let reason = format!("{service}: {}", causes(error));
        // A role that may not be assumed shows only as a failure to get credentials.
        return if reason.contains("AccessDenied") {
            SendError::Final(ROLE_REFUSED.into())
        } else {
            SendError::transient(reason)
        };
    };
    let code = error.code().unwrap_or_default();
    let hint = if code == "PermanentRedirect" { " Set the destination's `region`." } else { "" };
    let reason = format!("{service} answered {status} {code}: {}{hint}", error.message().unwrap_or_default());
    if (300..500).contains(&status) && status != 429 && !PASSING.contains(&code) {
        SendError::Final(reason)
    } else {
        SendError::transient(reason)
    }
}
