//! The token with which RDS lets an IAM role sign in: a presigned request, which is never sent.

use std::time::{Duration, SystemTime};

use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign},
    sign::v4::SigningParams,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reportq_table::{Result, SourceError};

use crate::aws;

/// The longest that RDS allows.
const VALID_FOR: Duration = Duration::from_secs(900);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) async fn token(host: &str, port: u16, user: &str, region: Option<&str>) -> Result<String> {
    let region = aws::region(region.or_else(|| region_in(host))).await?;
    let identity = aws::credentials().await?.into();
    let unsigned =
        |error: &dyn std::error::Error| SourceError::refused(format!("cannot sign in to {host} with IAM: {error}"));
    let mut settings = SigningSettings::default();
    (settings.expires_in, settings.signature_location) = (Some(VALID_FOR), SignatureLocation::QueryParams);
    let params = SigningParams::builder().identity(&identity).region(region.as_ref()).name("rds-db");
    let params = params.time(SystemTime::now()).settings(settings).build().map_err(|error| unsigned(&error))?;

    let mut token = format!("{host}:{port}/?Action=connect&DBUser={}", utf8_percent_encode(user, ESCAPED));
    let request = SignableRequest::new("GET", format!("https://{token}"), std::iter::empty(), SignableBody::Bytes(&[]));
    let signed = request.and_then(|request| sign(request, &params.into())).map_err(|error| unsigned(&error))?;
    for (name, value) in signed.output().params() {
        token += &format!("&{name}={}", utf8_percent_encode(value, ESCAPED));
    }
    Ok(token)
}

/// As in `shop.abc123.eu-west-1.rds.amazonaws.com`.
fn region_in(host: &str) -> Option<&str> {
    host.strip_suffix(".rds.amazonaws.com")?.rsplit('.').next()
}
