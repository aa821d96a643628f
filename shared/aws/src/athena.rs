//! Stops the Athena queries of a report that has ended.

use async_trait::async_trait;
use aws_config::Region;
use aws_sdk_athena::{Client, config::Builder, error::ProvideErrorMetadata};
use reportq_failure::causes;
use reportq_outbox::{Event, Handler, SendError};
use reportq_reports::{STOP_QUERY, StopPayload};
use serde::Deserialize;

use crate::sdk_config;

pub struct QueryStopper;

#[async_trait]
impl Handler for QueryStopper {
    fn supports(&self, kind: &str) -> bool {
        kind == STOP_QUERY
    }

    async fn send(&self, event: &Event) -> Result<(), SendError> {
        let stop = StopPayload::deserialize(&event.payload).map_err(|why| SendError::Final(why.to_string()))?;
        let config = sdk_config().await;
        let region = stop.region.map(Region::new).or_else(|| config.region().cloned());
        let client = Client::from_conf(Builder::from(&config).region(region).build());
        // Stopping a query that has ended does nothing.
        match client.stop_query_execution().query_execution_id(stop.query).send().await {
            Ok(_) => Ok(()),
            Err(error) if error.code() == Some("InvalidRequestException") => Err(SendError::Final(causes(&error))),
            Err(error) => Err(SendError::transient(causes(&error))),
        }
    }
}
