use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Fault, Format, manifest::is_inside_catalog};

const EXTENSIONS: [(Format, &str); 2] = [(Format::Pdf, "typ"), (Format::Docx, "docx")];

/// One template's path, or a list of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a template's path, or a list of one .typ and one .docx")]
pub enum Templates {
    One(String),
    Many(Vec<String>),
}

impl Templates {
    fn paths(&self) -> impl Iterator<Item = &str> {
        let paths = match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Many(paths) => paths,
        };
        paths.iter().map(String::as_str)
    }

    pub(crate) fn for_format(&self, format: Format) -> Option<&str> {
        self.paths().find(|path| format_of(path) == Some(format))
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        let fault = |why: String| Err(Fault::at(&["template"], why));
        for path in self.paths() {
            let save = "in Word, use Save As and choose \"Word Document (.docx)\"";
            match extension(path).as_str() {
                "doc" | "dot" => return fault(format!("`{path}` is in the format of Word 97-2003; {save}")),
                "docm" | "dotm" => return fault(format!("`{path}` is a document with macros; {save}")),
                "dotx" | "odt" | "rtf" => return fault(format!("`{path}` is not a .docx file; {save}")),
                _ if is_inside_catalog(path) && path.starts_with("templates/") && format_of(path).is_some() => {}
                _ => {
                    let examples = "\"templates/invoice.typ\" or \"templates/letter.docx\"";
                    return fault(format!(
                        "`template` must be a Typst or Word file under templates/, such as {examples}"
                    ));
                }
            }
        }
        match Vec::from_iter(self.paths().map(format_of))[..] {
            [_] => Ok(()),
            [first, second] if first != second => Ok(()),
            _ => fault("a list in `template` has one .typ file, for PDF, and one .docx file".into()),
        }
    }
}

fn extension(path: &str) -> String {
    path.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
}

fn format_of(path: &str) -> Option<Format> {
    EXTENSIONS.into_iter().find(|(_, known)| *known == extension(path)).map(|(format, _)| format)
}

/// Whether a file of the catalog is one that a logo or a Word template can show.
pub fn is_picture(path: &str) -> bool {
    ["png", "jpg", "jpeg", "svg"].contains(&extension(path).as_str())
}
