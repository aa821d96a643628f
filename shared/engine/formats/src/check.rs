use std::sync::Arc;

use arrow::datatypes::Schema;
use chrono_tz::Tz;
use reportq_catalog::{Definition, Fault, Mistake};

use crate::{Assets, blocking, fonts::Library, pdf::preferred_family, template, view::View};

/// The mistakes in how a definition presents its result. `schema` is `None` if its SQL could not be planned.
pub async fn check(definition: &Definition, schema: Option<&Schema>, assets: Arc<dyn Assets>) -> Vec<Mistake> {
    let (known, mut faults) =
        match schema.map(|schema| View::new(definition, schema, Tz::UTC).map(|view| (view, schema))).transpose() {
            Ok(known) => (known, Vec::new()),
            Err(faults) => (None, faults),
        };
    let font_fault = check_font(definition, assets.clone()).await;
    let can_run_template = definition.template.is_some() && font_fault.is_none();
    faults.extend(font_fault);
    let mut mistakes: Vec<_> = faults.into_iter().map(|fault| definition.locate(fault)).collect();
    if can_run_template {
        mistakes.extend(template::try_out(definition, known, assets).await);
    }
    mistakes
}

async fn check_font(definition: &Definition, assets: Arc<dyn Assets>) -> Option<Fault> {
    definition.pdf.font.as_ref()?;
    let settings = definition.pdf.clone();
    let found =
        blocking::run(assets, move |context| preferred_family(&settings, &mut Library::new(context, Tz::UTC))).await;
    found.err().map(|failure| Fault::at(&["pdf", "font"], failure.0.detail))
}
