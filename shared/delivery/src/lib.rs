//! Takes files out of reportq: by SMTP and SES, and into buckets and folders.

mod aws;
mod bucket;
mod folder;
mod message;
mod ses;
mod smtp;

use std::sync::Arc;

use async_trait::async_trait;
use reportq_catalog::{MailDestination, PathDestination};
use reportq_outbox::SendError;
use reportq_reports::{Courier, Letter, Parcel, Placed, Secrets};

use crate::{aws::Accounts, bucket::Object, smtp::MailServers};

pub struct Post {
    secrets: Arc<dyn Secrets>,
    accounts: Accounts,
    mail_servers: MailServers,
}

impl Post {
    pub fn new(secrets: Arc<dyn Secrets>) -> Self {
        Self { secrets, accounts: Accounts::default(), mail_servers: MailServers::default() }
    }

    /// `None` for a folder.
    async fn object<'a>(&self, destination: &'a PathDestination, parcel: &'a Parcel) -> Option<Object<'a>> {
        let (bucket, prefix) = destination.on_s3()?;
        let config = self.accounts.config(destination.region.as_ref(), destination.role.as_ref()).await;
        // An emulator has no host name for each bucket.
        let config = aws_sdk_s3::config::Builder::from(&config).force_path_style(config.endpoint_url().is_some());
        let (client, key) = (aws_sdk_s3::Client::from_conf(config.build()), format!("{prefix}{}", parcel.file.name));
        Some(Object { client, bucket, key, parcel, may_overwrite: destination.overwrite })
    }
}

#[async_trait]
impl Courier for Post {
    async fn mail(&self, destination: &MailDestination, letter: Letter) -> Result<(), SendError> {
        let server = match &destination.smtp_secret {
            None => None,
            Some(name) => {
                let url = self.secrets.get(name).await.map_err(|failure| SendError::transient(failure.detail))?;
                Some(
                    self.mail_servers
                        .at(&url)
                        .map_err(|why| SendError::transient(format!("the secret `{name}` {why}")))?,
                )
            }
        };
        if letter.has_local_link && !server.as_ref().is_some_and(|server| server.is_on_this_machine) {
            return Err(SendError::Final(
                "the mail has a link; set REPORTQ_PUBLIC_URL to the address at which its reader reaches this server"
                    .into(),
            ));
        }
        let message = message::compose(&destination.from, letter)?;
        match server {
            Some(server) => server.send(message).await,
            None => ses::send(&self.accounts.config(destination.region.as_ref(), None).await, &message).await,
        }
    }

    async fn place(
        &self,
        destination: &PathDestination,
        parcel: &Parcel,
        progress: Option<&str>,
    ) -> Result<Placed, SendError> {
        match self.object(destination, parcel).await {
            Some(object) => object.place(progress).await,
            None => folder::place(destination, parcel, progress).await,
        }
    }

    async fn abandon(&self, destination: &PathDestination, parcel: &Parcel, progress: &str) {
        match self.object(destination, parcel).await {
            Some(object) => object.abort(progress).await,
            None => folder::remove_draft(destination, parcel).await,
        }
    }
}
