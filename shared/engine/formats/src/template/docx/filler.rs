//! Runs a template's scripts on a report's data.

use std::sync::Arc;

use minijinja::{Environment, Error, ErrorKind, Value};
use reportq_catalog::Mistake;
use reportq_failure::ErrorCode;

use super::{
    calls,
    environment::{MAX_STEPS, environment},
    names::Names,
    output::Output,
    pictures::{Gallery, Placed, draw_charts},
    script::Script,
    template::{WordTemplate, without_repeats},
    values::{JinjaValues, Record},
};
use crate::{
    DocumentInfo,
    blocking::Context,
    error::{Result, WriteError},
    picture::Picture,
    pipeline::Sink,
    template::{inputs::inputs, rows::SectionRows},
    value::grouped,
};

/// Errors that made-up values may cause in a sound template.
const DATA_ERRORS: [&str; 4] = ["made-up", "divide by zero", "invalid float", "invalid digit"];

pub struct Filler<'a> {
    context: Context,
    template: &'a WordTemplate,
    inputs: Arc<Record>,
    gallery: Arc<Gallery>,
    jinja: Environment<'static>,
    has_all_totals: bool,
    warnings: Vec<String>,
}

/// What stopped a run.
pub struct Slip {
    pub mistake: Mistake,
    pub may_be_from_data: bool,
}

impl<'a> Filler<'a> {
    pub fn new(
        context: Context,
        info: &DocumentInfo,
        template: &'a WordTemplate,
        sections: &[Arc<SectionRows>],
        logo: Option<Picture>,
    ) -> Result<Self> {
        let (mut charts, mut warnings) = (Vec::new(), Vec::new());
        for section in sections {
            let is_wanted = template.mentions.may_place_charts() && !section.view.charts.is_empty();
            let scenes = is_wanted.then(|| section.summary.charts(&section.view, &mut warnings));
            let drawn = scenes.map(|scenes| draw_charts(&context, info, scenes, &mut warnings)).transpose()?;
            charts.push(drawn.into_iter().flatten().map(Value::from_object).collect());
        }
        let logo = logo
            .filter(|_| template.mentions.may_place_pictures())
            .map(|logo| Value::from_object(Placed::new(logo, "")));
        let inputs = Record(inputs(&JinjaValues { charts, logo: logo.into() }, info, sections).into_iter().collect());
        let has_all_totals = sections.iter().all(|section| !section.names.is_empty() && section.view.pivot.is_none());
        let gallery = Arc::new(Gallery::new(context.clone(), template));
        let jinja = environment(&info.language, &gallery);
        Ok(Self { context, template, inputs: inputs.into(), gallery, jinja, has_all_totals, warnings })
    }

    /// Every name, filter and picture that there is none of, in any tag.
    pub fn unknown_names(&self) -> Result<Vec<Mistake>> {
        let (template, mut mistakes) = (self.template, Vec::new());
        for (_, script) in &template.scripts {
            let mut names = Names::new(&self.inputs, self.has_all_totals);
            for tag in script.tags.iter().map(|number| &template.tags[*number]) {
                let mut found = names.take(tag);
                calls::faults(&tag.tokens, &mut self.jinja.empty_state(), &self.gallery, &mut found);
                mistakes.extend(found.into_iter().map(|why| tag.place.mistake(&template.path, why)));
            }
        }
        self.gallery.take_failure().map_or_else(|| Ok(without_repeats(mistakes)), Err)
    }

    /// Returns the warnings. With no `sink`, it is a trial.
    pub fn fill(&self, sink: Option<&Sink>) -> Result<Result<Vec<String>, Slip>> {
        let Self { gallery, jinja, .. } = self;
        let mut output = Output::new(&self.context, self.template, gallery, sink);
        output.copy_parts()?;
        for (name, script) in &self.template.scripts {
            let mut story = output.story(name, &script.cues);
            let run = |template: minijinja::Template<'_, '_>| {
                template.render_captured_to(Value::from_dyn_object(self.inputs.clone()), &mut story).map(drop)
            };
            if let Err(error) = jinja.template_from_str(&script.source).and_then(run) {
                return story
                    .failure
                    .or(gallery.take_failure())
                    .map_or_else(|| self.slip(script, &error).map(Err), Err);
            }
            story.finish()?;
        }
        output.finish()?;
        Ok(Ok(self.warnings.clone()))
    }

    fn slip(&self, script: &Script, error: &Error) -> Result<Slip> {
        let at_tag = |why: String| self.template.mistake_on_line(script, error.line(), why);
        let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
        let (mistake, may_be_from_data) = match error.kind() {
            ErrorKind::OutOfFuel => {
                let why = format!("the template's loops take more than the limit of {} steps", grouped(MAX_STEPS));
                return Err(WriteError::refused(ErrorCode::TooLarge, at_tag(why)));
            }
            ErrorKind::UndefinedError => {
                let why =
                    "this tag asks for a name, a row or a chart that the report does not have, or for a part of a null";
                // A report may have more rows than were made up, but no more charts.
                let names_chart = self
                    .template
                    .tag_on_line(script, error.line())
                    .is_some_and(|tag| tag.tokens.iter().any(|token| token.is("charts")));
                (at_tag(why.into()), !(names_chart && self.has_all_totals))
            }
            _ => (at_tag(detail.clone()), DATA_ERRORS.iter().any(|known| detail.contains(known))),
        };
        Ok(Slip { mistake, may_be_from_data })
    }
}
