//! Runs a template's scripts on a report's data.

use std::sync::Arc;

use minijinja::{Error, ErrorKind, Value};
use reportq_catalog::Mistake;
use reportq_failure::ErrorCode;

use super::{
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
    info: &'a DocumentInfo,
    template: &'a WordTemplate,
    inputs: Arc<Record>,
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
        info: &'a DocumentInfo,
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
        Ok(Self { context, info, template, inputs: inputs.into(), has_all_totals, warnings })
    }

    /// Each with its tag.
    fn unknown_names(&self, script: &Script) -> Vec<(usize, Mistake)> {
        let (template, mut names) = (self.template, Names::new(&self.inputs, self.has_all_totals));
        let of_tag = |number: &usize| {
            let tag = &template.tags[*number];
            Vec::from_iter(names.take(tag).into_iter().map(|why| (*number, tag.place.mistake(&template.path, why))))
        };
        script.tags.iter().flat_map(of_tag).collect()
    }

    pub fn misspelt_names(&self) -> Vec<Mistake> {
        without_repeats(
            self.template.scripts.iter().flat_map(|(_, script)| self.unknown_names(script)).map(|(_, mistake)| mistake),
        )
    }

    /// Returns the warnings. With no `sink`, it is a trial.
    pub fn fill(self, sink: Option<&Sink>) -> Result<Result<Vec<String>, Slip>> {
        let gallery = Arc::new(Gallery::new(self.context.clone(), self.template));
        let jinja = environment(&self.info.language, &gallery);
        let mut output = Output::new(&self.context, self.template, &gallery, sink);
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
        Ok(Ok(self.warnings))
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
                let tag = error.line().and_then(|line| script.tags.get(line.saturating_sub(2)));
                let known = self.unknown_names(script).into_iter().find(|(other, _)| Some(other) == tag);
                let why = "this tag asks for a name, a row or a chart that the report does not have";
                // A report may have more rows than were made up, but no more charts.
                let names_chart = self
                    .template
                    .tag_on_line(script, error.line())
                    .is_some_and(|tag| tag.tokens.iter().any(|token| token.is("charts")));
                (
                    known.map_or_else(|| at_tag(why.into()), |(_, mistake)| mistake),
                    !(names_chart && self.has_all_totals),
                )
            }
            _ => (at_tag(detail.clone()), DATA_ERRORS.iter().any(|known| detail.contains(known))),
        };
        Ok(Slip { mistake, may_be_from_data })
    }
}
