use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use chrono::DateTime;
use reportq_catalog::{Brand, Definition, Fault, Format, Layout, Mistake};

use crate::{
    Assets, DocumentInfo, Reader, blocking, fonts::Library, pdf::preferred_family, picture, template, view::View,
};

/// The mistakes in how a definition presents its results. A section's is `None` if its SQL could not be planned.
pub async fn check(
    definition: &Definition,
    results: &[Option<(SchemaRef, Layout)>],
    assets: Arc<dyn Assets>,
) -> Vec<Mistake> {
    let info_for = |format| {
        let reader = Reader { format, locale: definition.locale.clone(), ..Reader::default() };
        DocumentInfo::new(definition, reader, template::sample_params(definition), DateTime::UNIX_EPOCH, assets.clone())
    };
    let info = info_for(Format::Pdf);
    let (mut sound, mut faults) = (Vec::new(), Vec::new());
    for (section, result) in definition.sections.iter().zip(results) {
        let view =
            |(schema, layout): &(SchemaRef, Layout)| View::new(info.wishes(definition, section, None, layout), schema);
        let found = result.as_ref().and_then(|result| view(result).err());
        sound.push(result.clone().filter(|_| found.is_none()));
        faults.extend(found.into_iter().flatten());
    }
    let font_fault = check_font(definition, info.assets.clone()).await;
    let can_run_templates = font_fault.is_none();
    faults.extend(font_fault);
    let mut mistakes: Vec<_> = faults.into_iter().map(|fault| definition.locate(fault)).collect();
    for format in Format::all().filter(|format| can_run_templates && definition.template(*format).is_some()) {
        mistakes.extend(template::try_out(definition, info_for(format), &sound).await);
    }
    mistakes
}

async fn check_font(definition: &Definition, assets: Arc<dyn Assets>) -> Option<Fault> {
    definition.pdf.font.as_ref()?;
    let settings = definition.pdf.clone();
    let found =
        blocking::run(assets, move |context| preferred_family(&settings, &mut Library::new(context, None))).await;
    found.err().map(|failure| Fault::at(&["pdf", "font"], failure.0.detail))
}

pub async fn check_brand(brand: &Brand, assets: Arc<dyn Assets>) -> Option<Mistake> {
    picture::try_logo(brand, &*assets)
        .await
        .map_or_else(|unread| Some(brand.logo_mistake(unread.0.detail)), Result::err)
}
