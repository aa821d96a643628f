//! The AWS configuration, loaded only once a table needs it.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use aws_config::{Region, SdkConfig};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, SharedCredentialsProvider},
};
use object_store::{
    CredentialProvider, ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AwsCredential},
};
use reportq_table::{Result, SourceError, in_full};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OnceCell};

const RENEW_BEFORE: Duration = Duration::from_secs(300);

static KEYS: OnceLock<AwsKeys> = OnceLock::new();

/// The keys that Lambda, or a user, puts in the environment. The engine's process gets them over its pipe instead.
#[derive(Clone, Serialize, Deserialize)]
pub struct AwsKeys {
    id: String,
    secret: String,
    session_token: Option<String>,
}

impl AwsKeys {
    pub const VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

    pub fn from_env() -> Option<Self> {
        let read = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let [id, secret, session_token] = Self::VARIABLES.map(read);
        Some(Self { id: id?, secret: secret?, session_token })
    }

    /// Has this process use them. An environment does not change, so the first stay.
    pub fn adopt(self) {
        KEYS.get_or_init(|| self);
    }
}

async fn config() -> &'static SdkConfig {
    static CONFIG: OnceCell<SdkConfig> = OnceCell::const_new();
    let load = async || match KEYS.get().cloned() {
        None => aws_config::load_from_env().await,
        Some(AwsKeys { id, secret, session_token }) => {
            let credentials = Credentials::new(id, secret, session_token, None, "the parent's environment");
            aws_config::from_env().credentials_provider(credentials).load().await
        }
    };
    CONFIG.get_or_init(load).await
}

/// The one that a table names, or else the worker's.
pub(crate) async fn region(named: Option<&str>) -> Result<Region> {
    let region = named.map(|name| Region::new(name.to_owned())).or(config().await.region().cloned());
    region.ok_or_else(|| SourceError::refused("no AWS region is set; set `AWS_REGION`, or the table's `region`"))
}

pub(crate) async fn credentials() -> Result<Credentials> {
    let provider = config().await.credentials_provider().ok_or_else(no_credentials)?;
    provider.provide_credentials().await.map_err(|error| no_credentials().within(in_full(&error)))
}

fn no_credentials() -> SourceError {
    SourceError::refused("no AWS credentials are set")
}

/// For a service's client.
pub(crate) async fn config_in(named: Option<&str>) -> Result<SdkConfig> {
    let timeouts = aws_config::timeout::TimeoutConfig::builder().operation_attempt_timeout(Duration::from_secs(30));
    let retries = aws_config::retry::RetryConfig::standard().with_max_attempts(5);
    let builder = config().await.to_builder().region(region(named).await?);
    Ok(builder.timeout_config(timeouts.build()).retry_config(retries).build())
}

/// Stores are kept, so that a warm worker reuses its connections.
pub(crate) async fn bucket(name: &str, region: Option<&str>) -> Result<Arc<dyn ObjectStore>> {
    type Stores = BTreeMap<(String, Option<String>), Arc<dyn ObjectStore>>;
    static STORES: Mutex<Stores> = Mutex::const_new(BTreeMap::new());
    let mut stores = STORES.lock().await;
    let key = (name.to_owned(), region.map(str::to_owned));
    if let Some(store) = stores.get(&key) {
        return Ok(store.clone());
    }
    let store = connect(config().await, name, region)?;
    stores.insert(key, store.clone());
    Ok(store)
}

fn connect(config: &SdkConfig, bucket: &str, region: Option<&str>) -> Result<Arc<dyn ObjectStore>> {
    let provider = config.credentials_provider().ok_or_else(no_credentials)?;
    // The report itself is tried again after a longer outage.
    let retries = RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_retry(retries)
        .with_credentials(Arc::new(SdkCredentials { provider, held: Mutex::new(None) }));
    if let Some(region) = region.or(config.region().map(Region::as_ref)) {
        builder = builder.with_region(region);
    }
    if let Some(url) = std::env::var("AWS_ENDPOINT_URL_S3").ok().as_deref().or(config.endpoint_url()) {
        builder = builder.with_endpoint(url).with_allow_http(true);
    }
    Ok(Arc::new(builder.build().map_err(|error| SourceError::refused(in_full(&error)))?))
}

#[derive(Debug)]
struct SdkCredentials {
    provider: SharedCredentialsProvider,
    held: Mutex<Option<Credentials>>,
}

#[async_trait::async_trait]
impl CredentialProvider for SdkCredentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut held = self.held.lock().await;
        let is_fresh = |held: &Credentials| held.expiry().is_none_or(|end| end > SystemTime::now() + RENEW_BEFORE);
        let credentials = match held.take().filter(is_fresh) {
            Some(credentials) => credentials,
            None => self.provider.provide_credentials().await.map_err(|error| {
                object_store::Error::Unauthenticated { path: "S3".into(), source: in_full(&error).into() }
            })?,
        };
        let credentials = held.insert(credentials);
        Ok(Arc::new(AwsCredential {
            key_id: credentials.access_key_id().to_owned(),
            secret_key: credentials.secret_access_key().to_owned(),
            token: credentials.session_token().map(str::to_owned),
        }))
    }
}
