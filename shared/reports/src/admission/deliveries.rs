//! Checks a request's `deliver` against the catalog's destinations.

use std::collections::BTreeSet;

use reportq_catalog::{Catalog, Definition, Deliver, Destination, InvalidField, Recipient, Sender, did_you_mean};

use crate::{Delivery, DeliveryStatus, Refusal};

/// A report's end, its webhooks and these fit one DynamoDB transaction of 100 actions.
const MAX_DELIVERIES: usize = 40;

/// Where a mail's `to` comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recipients {
    Given,
    /// The rows of a `for_each` may bring them.
    MayFollow,
}

/// One delivery for each recipient and each path. Fields that are wrong go to `invalid`.
pub(crate) fn plan(
    catalog: &Catalog,
    definition: &Definition,
    items: &[Deliver],
    sender: Sender,
    recipients: Recipients,
    invalid: &mut Vec<InvalidField>,
) -> Result<Vec<Delivery>, Refusal> {
    if items.iter().map(|deliver| deliver.to.len().max(1)).sum::<usize>() > MAX_DELIVERIES {
        invalid.push(InvalidField::new(
            "deliver",
            format!("it has more than the limit of {MAX_DELIVERIES} recipients and paths"),
        ));
        return Ok(Vec::new());
    }
    let (mut deliveries, mut seen) = (Vec::new(), BTreeSet::new());
    for (item, deliver) in items.iter().enumerate() {
        let name = &deliver.destination;
        let broken = |_| Refusal::BrokenDefinition("destinations.toml has a mistake; `reportq check` shows it".into());
        let destinations = &catalog.destinations().map_err(broken)?.by_name;
        let mut fault = |key: &str, why: String| invalid.push(InvalidField::new(format!("deliver[{item}].{key}"), why));
        let Some(destination) = destinations.get(name) else {
            let usable =
                destinations.iter().filter(|(_, other)| other.admits(sender, None).is_ok()).map(|(name, _)| name);
            fault("destination", format!("destinations.toml has no `{name:.100}`{}", did_you_mean(name, usable)));
            continue;
        };
        let targets = targets(definition, deliver, destination, recipients).map_err(|(key, why)| fault(key, why));
        for to in targets.into_iter().flatten() {
            // Each row brings the claims that a path may require.
            if to.is_some() || recipients == Recipients::Given {
                destination
                    .admits(sender, to.as_ref())
                    .and_then(|()| definition.check_delivery(destination, sender.claims))
                    .map_err(|why| Refusal::Forbidden(format!("the destination `{name}` {why}")))?;
            }
            if seen.insert((name, to.as_ref().map(Recipient::key), &deliver.subject, &deliver.message)) {
                let (to, status) = (to.map(|to| to.to_string()), DeliveryStatus::Pending);
                deliveries.push(Delivery { item, destination: name.clone(), to, status, error: None, progress: None });
            }
        }
    }
    Ok(deliveries)
}

/// A mail's recipients, or one `None` for a path.
fn targets(
    definition: &Definition,
    deliver: &Deliver,
    destination: &Destination,
    recipients: Recipients,
) -> Result<Vec<Option<Recipient>>, (&'static str, String)> {
    let for_mail = [
        ("to", !deliver.to.is_empty()),
        ("subject", deliver.subject.is_some()),
        ("message", deliver.message.is_some()),
    ];
    match (destination, for_mail.into_iter().find(|(_, is_given)| *is_given)) {
        (Destination::Path(_), Some((key, _))) => {
            Err((key, format!("`{}` is a path, and this is only for mail", deliver.destination)))
        }
        (Destination::Path(_), None) => Ok(vec![None]),
        (Destination::Mail(_), _) if deliver.to.is_empty() && recipients == Recipients::Given => {
            Err(("to", "mail needs a recipient".into()))
        }
        (Destination::Mail(_), _) => {
            definition.check_wording(deliver)?;
            deliver.to.iter().map(|written| written.parse().map(Some).map_err(|why| ("to", why))).collect()
        }
    }
}
