//! `brand.toml`: the look of every XLSX, PDF and HTML file of a catalog.

use serde::{Deserialize, Serialize};

use crate::{Fault, Mistake, Translated, manifest::is_inside_catalog, mistake::TomlFile, presentation::Color};

/// With the page's number, this fits the 255 characters of a footer in Excel.
const MAX_FOOTER_CHARS: usize = 150;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Brand {
    /// A picture's path from the catalog's root.
    pub logo: Option<String>,
    pub color: Option<Color>,
    pub footer: Option<Translated>,
    #[serde(skip)]
    document: TomlFile,
}

impl Brand {
    pub(crate) fn parse(document: TomlFile) -> Result<Self, Mistake> {
        let parsed: Self = document.parse()?;
        let logo = parsed.logo.as_deref().map(|path| path.trim_start_matches("./").to_owned());
        let brand = Self { logo, document, ..parsed };
        if brand.logo.as_deref().is_some_and(|path| !is_inside_catalog(path)) {
            return Err(brand.logo_mistake("`logo` must be a file of the catalog, such as \"logo.png\""));
        }
        let is_unfit = |text: &String| text.chars().count() > MAX_FOOTER_CHARS || text.contains(char::is_control);
        if brand.footer.iter().flat_map(Translated::texts).any(is_unfit) {
            let why = format!("`footer` must be one line of at most {MAX_FOOTER_CHARS} characters");
            return Err(brand.document.locate(Fault::at(&["footer"], why)));
        }
        Ok(brand)
    }

    pub fn logo_mistake(&self, why: impl Into<String>) -> Mistake {
        self.document.locate(Fault::at(&["logo"], why))
    }
}
