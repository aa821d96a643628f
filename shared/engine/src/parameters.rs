//! The rules on how a definition uses its parameters, which hold alike in `check`, `publish` and the worker.

use std::io;

use reportq_catalog::{Definition, Mistake};
use reportq_formats::{Assets, unread_parameters};
use reportq_syntax::{Usage, unused_parameter, usage};

pub(crate) async fn mistakes(definition: &Definition, assets: &dyn Assets) -> io::Result<Vec<Mistake>> {
    let Usage { mut mistakes, mut unused } = usage(definition);
    if let Some(template) = definition.template.as_ref().filter(|_| !unused.is_empty()) {
        unused = unread_parameters(template, assets, unused).await?;
    }
    mistakes.extend(unused.iter().map(|name| unused_parameter(definition, name)));
    Ok(mistakes)
}
