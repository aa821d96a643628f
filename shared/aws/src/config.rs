use std::time::Duration;

use aws_config::{SdkConfig, timeout::TimeoutConfig};

/// The SDK sets no limit on a call by itself, and a hung one would use up the function's time.
fn timeouts(attempt: Duration) -> TimeoutConfig {
    let connect = Duration::from_millis(3100);
    TimeoutConfig::builder()
        .connect_timeout(connect)
        .operation_attempt_timeout(attempt)
        .operation_timeout(attempt * 2)
        .build()
}

pub async fn sdk_config() -> SdkConfig {
    aws_config::from_env().timeout_config(timeouts(Duration::from_secs(5))).load().await
}

/// For a call that sends megabytes, perhaps from a laptop.
pub(crate) fn patient() -> aws_sdk_s3::config::Builder {
    aws_sdk_s3::config::Builder::new().timeout_config(timeouts(Duration::from_secs(120)))
}

pub fn s3_client(config: &SdkConfig) -> aws_sdk_s3::Client {
    let builder = aws_sdk_s3::config::Builder::from(config)
        // An emulator has no host name for each bucket.
        .force_path_style(config.endpoint_url().is_some());
    aws_sdk_s3::Client::from_conf(builder.build())
}
