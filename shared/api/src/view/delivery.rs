use reportq_catalog::Destination;
use reportq_reports::{DeliveryStatus, Report};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::DeliveryStatusName;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Delivery)]
pub struct DeliveryView {
    /// Once the file is made: the mail's `X-Reportq-Delivery`, and the event that an operator can send again.
    pub id: Option<String>,
    pub destination: String,
    /// Null for a path.
    pub to: Option<String>,
    #[schema(value_type = DeliveryStatusName)]
    pub status: DeliveryStatus,
    /// Why it failed or was skipped. While it is pending, why the last try failed.
    pub error: Option<String>,
}

impl DeliveryView {
    pub(super) fn all_of(report: &Report) -> Vec<Self> {
        let views = report.deliveries.iter().cloned().enumerate().map(|(index, delivery)| Self {
            id: report.delivery_id(index),
            destination: delivery.destination,
            to: delivery.to,
            status: delivery.status,
            error: delivery.error,
        });
        views.collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Destination)]
pub struct DestinationView {
    pub name: String,
    pub kind: DestinationKind,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DestinationKind {
    Mail,
    Path,
}

impl DestinationView {
    pub(crate) fn new((name, destination): (&String, &Destination)) -> Self {
        let kind = match destination {
            Destination::Mail(_) => DestinationKind::Mail,
            Destination::Path(_) => DestinationKind::Path,
        };
        Self { name: name.clone(), kind }
    }
}

// Describes the catalog's `Deliver`, whose crate knows nothing of OpenAPI.
#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Deliver)]
pub(crate) struct DeliverFields {
    /// A name from the catalog's `destinations.toml`. `GET /definitions` lists those that the caller may use.
    destination: String,
    /// For mail. Each gets a message of its own.
    #[schema(nullable = false)]
    to: Option<Vec<String>>,
    /// For mail. It takes the same placeholders as `filename`. The default is the report's title.
    #[schema(max_length = 200)]
    subject: Option<String>,
    /// The mail's text, likewise.
    #[schema(max_length = 4000)]
    message: Option<String>,
}
