use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use reportq_catalog::{
    Mistake,
    presentation::{Orientation, Paper},
};
use typst::{
    diag::{SourceDiagnostic, Warned},
    foundations::Smart,
    layout::{Frame, FrameItem},
    syntax::Span,
    text::is_default_ignorable,
};
use typst_layout::PagedDocument;
use typst_pdf::{PdfOptions, Timestamp};
use unicode_width::UnicodeWidthChar;

use super::{
    diagnostics,
    values::{TypstValues, datetime, dictionary},
    world::World,
};
use crate::{
    DocumentInfo,
    blocking::Context,
    chart::Scene,
    document::Template,
    error::Result,
    fonts::{BUILT_IN_FAMILY, Library, StandIn, missing_character},
    pdf::preferred_family,
    picture::Picture,
    template::{inputs::inputs, rows::SectionRows},
    value::{Moment, Value},
};

/// Tags let a screen reader follow the document, but make a long table many times larger.
const MAX_TAGGED_ROWS: u64 = 200;
const UNKNOWN_FAMILY: &str = "unknown font family: ";

/// Runs a template until it has every font that it turns out to need.
pub struct Compiler<'a> {
    info: &'a DocumentInfo,
    sections: &'a [Arc<SectionRows>],
    world: World,
    library: Library,
    family: String,
    families_sought: BTreeSet<String>,
    replaced: BTreeSet<char>,
    pub warnings: Vec<String>,
}

impl<'a> Compiler<'a> {
    pub fn new(
        context: Context,
        info: &'a DocumentInfo,
        sections: &'a [Arc<SectionRows>],
        logo: Option<&Picture>,
    ) -> Result<Self> {
        let mut library = Library::new(context.clone(), Some(info));
        let mut world = World::new(context, Moment::new(info.made_at.timestamp(), 1, Some(info.timezone)))?;
        let family =
            world.add_faces(preferred_family(&info.pdf, &mut library)?).unwrap_or_else(|| BUILT_IN_FAMILY.into());
        let (families_sought, replaced, warnings) = Default::default();
        let mut compiler = Self { info, sections, world, library, family, families_sought, replaced, warnings };
        let charts = sections.iter().map(|section| compiler.charts(section)).collect::<Result<_>>()?;
        compiler.world.set_inputs(dictionary(inputs(&TypstValues { charts, logo }, info, sections)));
        Ok(compiler)
    }

    /// Typst draws a picture's text out of sight of the later search for missing glyphs, so it is settled here.
    fn charts(&mut self, section: &SectionRows) -> Result<Vec<String>> {
        let mut scenes = section.summary.charts(&section.view, &mut self.warnings);
        let chars = scenes.iter().flat_map(Scene::labels).flat_map(str::chars);
        self.provide(chars.map(|c| (c, Span::detached())).collect())?;
        if let Some(stand_in) = self.stand_in() {
            scenes.iter_mut().flat_map(Scene::labels_mut).for_each(|label| *label = stand_in.apply(label));
        }
        Ok(scenes.iter().map(|scene| scene.to_svg(Some(&self.family))).collect())
    }

    /// The file, or the template's mistakes.
    pub fn compile(&mut self) -> Result<Result<Vec<u8>, Vec<Mistake>>> {
        let document = loop {
            self.world.set_main(self.main());
            let Warned { output, warnings } = typst::compile::<PagedDocument>(&self.world);
            self.world.go_on()?;
            let document = match output {
                Ok(document) => document,
                Err(errors) => return Ok(Err(self.mistakes(&errors))),
            };
            let mut undrawn = BTreeMap::new();
            document.pages().iter().for_each(|page| find_undrawn(&page.frame, &mut undrawn));
            if self.find_families(&warnings)? || self.provide(undrawn.clone())? {
                continue;
            }
            if undrawn.is_empty() {
                break document;
            }
            self.give_up_on_marks(undrawn)?;
        };
        self.warnings.extend(self.stand_in().as_ref().map(StandIn::warning));
        Ok(typst_pdf::pdf(&document, &self.options()).map_err(|errors| self.mistakes(&errors)))
    }

    fn options(&self) -> PdfOptions {
        PdfOptions {
            creator: Smart::Custom(Some("reportq".into())),
            timestamp: datetime(Moment::new(self.info.made_at.timestamp(), 1, None)).map(Timestamp::new_utc),
            tagged: self.sections.iter().map(|section| section.summary.rows).sum::<u64>() <= MAX_TAGGED_ROWS,
            ..PdfOptions::default()
        }
    }

    /// Sets the definition's defaults, which the template may change, and runs it.
    fn main(&self) -> String {
        let (info, family) = (self.info, literal(&self.family));
        let paper = match info.pdf.paper {
            Paper::A4 => "a4",
            Paper::A3 => "a3",
            Paper::Letter => "us-letter",
            Paper::Legal => "us-legal",
        };
        let flipped = info.pdf.orientation == Some(Orientation::Landscape);
        let stand_in = self.stand_in().map(|StandIn { mark, missing }| {
            let class: String = missing.iter().map(|c| format!("\\x{{{:x}}}", u32::from(*c))).collect();
            format!("#show regex({}): {}\n", literal(&format!("[{class}]")), literal(&mark.to_string()))
        });
        let language = info.language.locale.as_ref().map(|locale| {
            let (id, direction) = (&locale.icu().id, if info.language.is_right_to_left { "rtl" } else { "ltr" });
            // Typst takes only regions of two letters, and not `419`.
            let region = id
                .region
                .filter(|region| region.is_alphabetic())
                .map_or("none".into(), |region| literal(region.as_str()));
            format!("#set text(lang: {}, region: {region}, dir: {direction})\n", literal(id.language.as_str()))
        });
        format!(
            "#set document(title: sys.inputs.title)\n#set page(paper: \"{paper}\", flipped: {flipped})\n\
             #set text(font: ({family}, \"{BUILT_IN_FAMILY}\"))\n{}{}#include {}",
            language.unwrap_or_default(),
            stand_in.unwrap_or_default(),
            literal(&self.template().path)
        )
    }

    fn template(&self) -> &Template {
        self.info.template.as_ref().expect("only a document with a template is compiled")
    }

    fn stand_in(&self) -> Option<StandIn> {
        let mark = self.info.pdf.stand_in.filter(|_| !self.replaced.is_empty())?;
        Some(StandIn { mark, missing: self.replaced.clone() })
    }

    /// Loads the families that the template named, and tells whether there were any new ones.
    fn find_families(&mut self, warnings: &[SourceDiagnostic]) -> Result<bool> {
        let mut found = false;
        for name in warnings.iter().filter_map(|warning| warning.message.strip_prefix(UNKNOWN_FAMILY)) {
            if self.families_sought.insert(name.to_owned()) {
                match self.world.add_faces(self.library.family(name)?) {
                    Some(_) => found = true,
                    None => {
                        self.warnings.push(format!("no font family is called `{name:.100}`, so another font was used"))
                    }
                }
            }
        }
        Ok(found)
    }

    /// Finds a font or the stand-in for each character that has neither yet, and tells whether there were any.
    fn provide(&mut self, chars: BTreeMap<char, Span>) -> Result<bool> {
        let is_wanted = |c: &char| !(self.world.can_draw(*c) || is_default_ignorable(*c) || self.replaced.contains(c));
        let wanted: BTreeSet<_> = chars.keys().copied().filter(is_wanted).collect();
        self.world.add_faces(self.library.cover(&mut wanted.clone())?);
        let (mark, mut missing) = (self.info.pdf.stand_in, wanted.iter().copied().filter(|c| !self.world.can_draw(*c)));
        if let Some(c) = missing.clone().find(|c| mark.is_none_or(|mark| mark == *c)) {
            return Err(missing_character(c, &self.place_of(c, chars[&c])));
        }
        self.replaced.extend(&mut missing);
        Ok(!wanted.is_empty())
    }

    /// Typst needs one font for a letter and all its marks. Where each has a font but none has both, the mark is missing.
    fn give_up_on_marks(&mut self, mut undrawn: BTreeMap<char, Span>) -> Result<()> {
        let is_mark = |c: &char| c.width() == Some(0);
        if undrawn.keys().any(is_mark) {
            undrawn.retain(|c, _| is_mark(c));
        }
        for (c, span) in undrawn {
            if self.info.pdf.stand_in.is_none() || !self.replaced.insert(c) {
                return Err(missing_character(c, &self.place_of(c, span)));
            }
        }
        Ok(())
    }

    fn place_of(&self, c: char, span: Span) -> String {
        let has_it = |value: &Value<'_>| matches!(value, Value::Text(text) | Value::Nested(text) if text.contains(c));
        let in_section = |section: &Arc<SectionRows>| {
            let mut cells =
                (0..section.len()).flat_map(|row| (0..section.names.len()).map(move |column| (row, column)));
            let (row, column) = cells.find(|(row, column)| has_it(&section.value(*row, *column)))?;
            Some(format!(
                "{}column `{:.100}`, row {}",
                section.caption.mention(),
                section.view.columns[column].name,
                row + 1
            ))
        };
        let in_params = || self.info.params.iter().find(|(_, value)| value.to_string().contains(c));
        (self.sections.iter().find_map(in_section))
            .or_else(|| in_params().map(|(name, _)| format!("the parameter `{name}`")))
            .or_else(|| diagnostics::locate(&self.world, span).map(|(file, line)| format!("{file}, line {line}")))
            .unwrap_or_else(|| "the definition".into())
    }

    fn mistakes(&self, errors: &[SourceDiagnostic]) -> Vec<Mistake> {
        errors.iter().map(|error| diagnostics::mistake(&self.world, self.template(), error)).collect()
    }
}

/// Typst's caches are global, and would keep this report's pages for as long as the process lives.
impl Drop for Compiler<'_> {
    fn drop(&mut self) {
        typst::comemo::evict(0);
    }
}

/// Typst draws a font's blank glyph, and says nothing, where no font has a character.
fn find_undrawn(frame: &Frame, undrawn: &mut BTreeMap<char, Span>) {
    for (_, item) in frame.items() {
        match item {
            FrameItem::Group(group) => find_undrawn(&group.frame, undrawn),
            FrameItem::Text(text) => {
                for glyph in text.glyphs.iter().filter(|glyph| glyph.id == 0) {
                    let chars = text.text.get(glyph.range()).unwrap_or_default().chars();
                    undrawn.extend(chars.filter(|c| !is_default_ignorable(*c)).map(|c| (c, glyph.span.0)));
                }
            }
            _ => {}
        }
    }
}

/// A Typst string in which every character is escaped.
fn literal(text: &str) -> String {
    format!("\"{}\"", text.escape_unicode())
}
