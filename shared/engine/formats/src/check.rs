use std::sync::Arc;

use arrow::datatypes::Schema;
use chrono::DateTime;
use reportq_catalog::{Definition, Fault, Format, Mistake, Selection};

use crate::{Assets, DocumentInfo, Reader, blocking, fonts::Library, pdf::preferred_family, template, view::View};

/// The mistakes in how a definition presents its result. `schema` is `None` if its SQL could not be planned.
pub async fn check(definition: &Definition, schema: Option<&Schema>, assets: Arc<dyn Assets>) -> Vec<Mistake> {
    let reader = Reader { format: Format::Pdf, locale: definition.locale.clone(), ..Reader::default() };
    let info = DocumentInfo::new(definition, reader, template::sample_params(definition), DateTime::UNIX_EPOCH, assets);
    let (known, mut faults) = match schema.map(|schema| view_of(definition, &info, schema)).transpose() {
        Ok(known) => (known, Vec::new()),
        Err(faults) => (None, faults),
    };
    let font_fault = check_font(definition, info.assets.clone()).await;
    let can_run_template = definition.template.is_some() && font_fault.is_none();
    faults.extend(font_fault);
    let mut mistakes: Vec<_> = faults.into_iter().map(|fault| definition.locate(fault)).collect();
    if can_run_template {
        mistakes.extend(template::try_out(definition, info, known).await);
    }
    mistakes
}

/// With the columns that its rows would have.
fn view_of(definition: &Definition, info: &DocumentInfo, schema: &Schema) -> Result<(View, Schema), Vec<Fault>> {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let selection = Selection { shows_currencies: true, ..Selection::default() };
    let picked = definition.pick(&names, &selection).map_err(|fault| vec![fault])?;
    let schema = schema.project(&picked.columns).expect("the places are its own");
    Ok((View::new(info.wishes(definition, None), &schema)?, schema))
}

async fn check_font(definition: &Definition, assets: Arc<dyn Assets>) -> Option<Fault> {
    definition.pdf.font.as_ref()?;
    let settings = definition.pdf.clone();
    let found =
        blocking::run(assets, move |context| preferred_family(&settings, &mut Library::new(context, None))).await;
    found.err().map(|failure| Fault::at(&["pdf", "font"], failure.0.detail))
}
