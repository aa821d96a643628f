//! The catalog's pictures and the report's charts, as a template places them.

mod album;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use minijinja::{
    Error, Value,
    value::{Kwargs, Object, ObjectRepr},
};
use reportq_catalog::presentation::is_picture;

pub use self::album::Album;
use super::{package::folder_of, template::WordTemplate, values::invalid};
use crate::{
    DocumentInfo,
    blocking::Context,
    chart::{self, Scene},
    error::{Result, WriteError},
    fonts::{Face, Library, StandIn, missing_character},
    pdf::preferred_family,
    picture::Picture,
};

const POINTS_PER_UNIT: [(&str, f32); 4] = [("mm", 72.0 / 25.4), ("cm", 72.0 / 2.54), ("in", 72.0), ("pt", 1.0)];
/// Word's largest page.
const MAX_POINTS: f32 = 22.0 * 72.0;

/// A picture as a tag gives it. Lengths are in points.
#[derive(Clone)]
pub struct Placed {
    pub picture: Arc<Picture>,
    pub width: Option<f32>,
    pub height: Option<f32>,
    /// For a reader who cannot see it.
    pub alt: String,
}

impl std::fmt::Debug for Placed {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("picture")
    }
}

impl Object for Placed {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

impl Placed {
    pub fn new(picture: Picture, alt: &str) -> Self {
        Self { picture: picture.into(), width: None, height: None, alt: alt.to_owned() }
    }
}

/// Finds the pictures that a template asks for.
pub struct Gallery {
    context: Context,
    /// The template's own.
    folder: String,
    /// Outside `templates/`, only these are published.
    spelt_out: Vec<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    files: HashMap<String, Placed>,
    /// By the tag that is being written.
    given: Option<Placed>,
    /// Why a read failed. Jinja would report it as a mistake in the template.
    failure: Option<WriteError>,
}

impl Gallery {
    pub fn new(context: Context, template: &WordTemplate) -> Self {
        Self {
            context,
            folder: folder_of(&template.path).to_owned(),
            spelt_out: template.mentions.pictures(),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn give(&self, placed: Placed) {
        self.state().given = Some(placed);
    }

    pub fn take_given(&self) -> Option<Placed> {
        self.state().given.take()
    }

    pub fn take_failure(&self) -> Option<WriteError> {
        self.state().failure.take()
    }

    /// The function `image`. It takes a path, a chart or the logo.
    pub fn image(&self, source: &Value, options: &Kwargs) -> Result<Value, Error> {
        let length = |name| options.get::<Option<Value>>(name)?.map(|length| points(name, &length)).transpose();
        let (width, height, alt) = (length("width")?, length("height")?, options.get::<Option<String>>("alt")?);
        options.assert_all_used()?;
        let placed = match (source.downcast_object_ref::<Placed>(), source.as_str()) {
            (Some(placed), _) => placed.clone(),
            (_, Some(path)) => self.file(path).map_err(invalid)?,
            _ if source.is_none() => return Ok(source.clone()),
            _ => return Err(invalid("`image` takes a file's name in quotes, a chart or `brand.logo`")),
        };
        Ok(Value::from_object(Placed { width, height, alt: alt.unwrap_or(placed.alt), ..placed }))
    }

    pub fn file(&self, path: &str) -> Result<Placed, String> {
        self.find(path).map_err(|why| format!("the picture `{path:.200}` cannot be placed: {why}"))
    }

    /// Beside the template, or else from the catalog's root.
    fn find(&self, path: &str) -> Result<Placed, String> {
        if let Some(known) = self.state().files.get(path) {
            return Ok(known.clone());
        }
        if !is_picture(path) || path.split(['/', '\\']).any(|part| part.is_empty() || part.starts_with('.')) {
            return Err("it must be a PNG, JPEG or SVG file of the catalog, such as \"logo.png\"".into());
        }
        let is_published = path.starts_with("templates/") || self.spelt_out.iter().any(|known| known == path);
        let mut places = [format!("{}{path}", self.folder)].into_iter().chain(is_published.then(|| path.to_owned()));
        let file =
            places.find_map(|place| self.context.read_if_there(&place).transpose()).transpose().map_err(|failure| {
                self.state().failure = Some(failure);
                String::new()
            })?;
        let file = file.ok_or_else(|| {
            format!(
                "{} has no such file{}",
                self.folder,
                if is_published { ", nor has the catalog's root" } else { "" }
            )
        })?;
        let placed = Placed::new(Picture::read(file)?, "");
        self.state().files.insert(path.to_owned(), placed.clone());
        Ok(placed)
    }
}

fn points(name: &str, length: &Value) -> Result<f32, Error> {
    let text = length.to_string().to_lowercase().replace(',', ".");
    let parse =
        |(unit, points): (&str, f32)| Some(text.trim().strip_suffix(unit)?.trim().parse::<f32>().ok()? * points);
    let points = POINTS_PER_UNIT.into_iter().find_map(parse).filter(|points| (0.1..=MAX_POINTS).contains(points));
    points.ok_or_else(|| {
        invalid(format!(
            "`{name}` must be a length of up to 22 inches, such as \"4cm\", \"40mm\", \"1.5in\" or \"100pt\""
        ))
    })
}

/// Word has no use for the fonts of a drawing, so the charts are turned into pixels here.
pub fn draw_charts(
    context: &Context,
    info: &DocumentInfo,
    mut scenes: Vec<Scene>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Placed>> {
    let mut library = Library::new(context.clone(), Some(info));
    let mut faces = [preferred_family(&info.pdf, &mut library)?, Face::built_in().into()].concat();
    let mut missing: BTreeSet<_> = scenes.iter().flat_map(Scene::labels).flat_map(str::chars).collect();
    faces.iter().for_each(|face| face.cover(&mut missing));
    faces.extend(library.cover(&mut missing)?);
    if let Some(c) = missing.first() {
        let stand_in = StandIn { mark: info.pdf.stand_in.ok_or_else(|| missing_character(*c, "a chart"))?, missing };
        scenes.iter_mut().flat_map(Scene::labels_mut).for_each(|label| *label = stand_in.apply(label));
        warnings.push(stand_in.warning());
    }
    let draw = |scene: &Scene| {
        let picture = Picture::of_svg(scene.to_svg(Some("serif")).into(), &faces).expect("a chart is a drawing");
        Placed::new(Picture { size: (chart::WIDTH, scene.height), ..picture }, &scene.title)
    };
    Ok(scenes.iter().map(draw).collect())
}
