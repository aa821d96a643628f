use std::{
    collections::HashMap,
    sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError},
};

use typst::{
    Library, LibraryExt,
    diag::{FileError, FileResult},
    foundations::{Bytes, Datetime, Dict, Duration},
    syntax::{FileId, RootedPath, Source, VirtualPath, VirtualRoot},
    text::{Coverage, Font, FontBook, FontInfo},
    utils::LazyHash,
};
use unicode_script::{Script, UnicodeScript};

use super::values::date;
use crate::{
    blocking::Context,
    error::{Result, WriteError},
    fonts::Face,
    value::Moment,
};

/// Outside `templates/`, so no file of the catalog can have this name.
pub static MAIN: LazyLock<FileId> = LazyLock::new(|| file_id("reportq.typ").expect("a plain name is a path"));

/// Parsed once, since that takes longer than a short document does.
static BUILT_IN: LazyLock<Vec<(Font, FontInfo)>> = LazyLock::new(|| {
    let ours = Face::built_in().into_iter().filter_map(|face| Font::new(Bytes::new(face.data), 0)).map(with_all_it_has);
    ours.chain(typst_assets::fonts().filter_map(|data| Font::new(Bytes::new(data), 0)).map(without_other_scripts))
        .collect()
});

/// With what the search for a fallback is to know of it.
fn with_all_it_has(font: Font) -> (Font, FontInfo) {
    let info = font.info().clone();
    (font, info)
}

/// Typst's own fonts have some letters of other scripts for use in formulas, and cannot join them into words.
fn without_other_scripts(font: Font) -> (Font, FontInfo) {
    let is_ours = |c: &char| {
        [Script::Latin, Script::Greek, Script::Cyrillic]
            .into_iter()
            .any(|script| !c.script_extension().intersection(script.into()).is_empty())
    };
    let kept = font.info().coverage.iter().filter_map(char::from_u32).filter(is_ours).map(u32::from);
    let info = FontInfo { coverage: Coverage::from_vec(kept.collect()), ..font.info().clone() };
    (font, info)
}

fn file_id(path: &str) -> Option<FileId> {
    Some(RootedPath::new(VirtualRoot::Project, VirtualPath::new(path).ok()?).intern())
}

/// All that a template can reach: its inputs, the fonts given to it, and the files under `templates/`.
pub struct World {
    context: Context,
    library: OnceLock<LazyHash<Library>>,
    book: LazyHash<FontBook>,
    fonts: Vec<(Font, FontInfo)>,
    paths: Vec<String>,
    made: Moment,
    files: Mutex<HashMap<FileId, Bytes>>,
    sources: Mutex<HashMap<FileId, Source>>,
    /// Why a read failed. Typst would report it as a mistake in the template.
    failure: Mutex<Option<WriteError>>,
}

impl World {
    pub fn new(context: Context, made: Moment) -> Result<Self> {
        let mut world = Self {
            paths: context.list("templates")?,
            context,
            library: OnceLock::new(),
            book: LazyHash::default(),
            fonts: Vec::new(),
            made,
            files: Mutex::default(),
            sources: Mutex::default(),
            failure: Mutex::default(),
        };
        world.add_fonts(BUILT_IN.iter().cloned());
        Ok(world)
    }

    pub fn set_inputs(&mut self, inputs: Dict) {
        self.library = LazyHash::new(Library::builder().with_inputs(inputs).build()).into();
    }

    pub fn set_main(&mut self, code: String) {
        locked(&self.sources).insert(*MAIN, Source::new(*MAIN, code));
    }

    /// Returns the name that Typst knows the first of them by.
    pub fn add_faces(&mut self, faces: impl IntoIterator<Item = Face>) -> Option<String> {
        let first = self.fonts.len();
        self.add_fonts(
            faces.into_iter().filter_map(|face| Font::new(Bytes::new(face.data), face.index)).map(with_all_it_has),
        );
        self.fonts.get(first).map(|(_, info)| info.family.clone())
    }

    fn add_fonts(&mut self, fonts: impl Iterator<Item = (Font, FontInfo)>) {
        self.fonts.extend(fonts);
        self.book = LazyHash::new(FontBook::from_infos(self.fonts.iter().map(|(_, info)| info.clone())));
    }

    pub fn can_draw(&self, c: char) -> bool {
        !c.is_control() && self.fonts.iter().any(|(_, info)| info.coverage.contains(c.into()))
    }

    pub fn go_on(&self) -> Result<()> {
        locked(&self.failure).take().map_or_else(|| self.context.go_on(), Err)
    }

    fn read(&self, id: FileId) -> FileResult<Bytes> {
        let (path, refuse) = (id.vpath().get_without_slash(), |why: &str| FileError::Other(Some(why.into())));
        if *id.root() != VirtualRoot::Project {
            return Err(refuse("a template fetches no packages; copy the package's files into templates/"));
        }
        if !path.starts_with("templates/") {
            return Err(refuse("a template reads only files under templates/"));
        }
        if !self.paths.iter().any(|known| known == path) {
            return Err(FileError::NotFound(path.into()));
        }
        self.context.read(path).map(Bytes::new).map_err(|failure| {
            *locked(&self.failure) = Some(failure);
            FileError::Other(None)
        })
    }
}

impl typst::World for World {
    fn library(&self) -> &LazyHash<Library> {
        self.library.get_or_init(|| LazyHash::new(Library::default()))
    }

    fn book(&self) -> &LazyHash<FontBook> {
        &self.book
    }

    fn main(&self) -> FileId {
        *MAIN
    }

    fn source(&self, id: FileId) -> FileResult<Source> {
        cached(&self.sources, id, || {
            let file = self.file(id)?;
            Ok(Source::new(id, file.as_str()?.trim_start_matches('\u{feff}').to_owned()))
        })
    }

    fn file(&self, id: FileId) -> FileResult<Bytes> {
        cached(&self.files, id, || self.read(id))
    }

    fn font(&self, index: usize) -> Option<Font> {
        self.fonts.get(index).map(|(font, _)| font.clone())
    }

    fn today(&self, offset: Option<Duration>) -> Option<Datetime> {
        let shift = offset.map_or(0, |offset| offset.seconds() as i64 - i64::from(self.made.offset.unwrap_or(0)));
        let (year, month, day) = date(Moment { seconds: self.made.seconds.checked_add(shift)?, ..self.made }.days())?;
        Datetime::from_ymd(year, month, day)
    }
}

fn cached<T: Clone>(
    cache: &Mutex<HashMap<FileId, T>>,
    id: FileId,
    load: impl FnOnce() -> FileResult<T>,
) -> FileResult<T> {
    if let Some(found) = locked(cache).get(&id) {
        return Ok(found.clone());
    }
    load().inspect(|loaded| drop(locked(cache).insert(id, loaded.clone())))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
