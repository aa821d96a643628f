use aws_config::SdkConfig;
use aws_sdk_sesv2::{
    Client,
    primitives::Blob,
    types::{Destination, EmailContent, RawMessage},
};
use lettre::Message;
use reportq_outbox::SendError;

use crate::aws::refusal;

/// SES puts a `Message-ID` of its own in place of ours.
pub(crate) async fn send(config: &SdkConfig, message: &Message) -> Result<(), SendError> {
    let raw = RawMessage::builder().data(Blob::new(message.formatted())).build().map_err(SendError::transient)?;
    let recipients = message.envelope().to().iter().map(ToString::to_string).collect();
    let request = Client::new(config)
        .send_email()
        .destination(Destination::builder().set_to_addresses(Some(recipients)).build())
        .content(EmailContent::builder().raw(raw).build());
    request.send().await.map(drop).map_err(|error| refusal("SES", &error))
}
