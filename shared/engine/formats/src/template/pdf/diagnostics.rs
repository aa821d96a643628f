use reportq_catalog::Mistake;
use typst::{World as _, WorldExt, diag::SourceDiagnostic, syntax::DiagSpan};

use super::world::{MAIN, World};
use crate::document::Template;

/// The file and line, counted from 1, if the span is in a file of the catalog.
pub fn locate(world: &World, span: impl Into<DiagSpan>) -> Option<(String, usize)> {
    let span = span.into();
    let id = span.id().filter(|id| *id != *MAIN)?;
    let line = world.source(id).ok()?.lines().byte_to_line(world.range(span)?.start)?;
    Some((id.vpath().get_without_slash().to_owned(), line + 1))
}

/// An error with no place in a template is put at the definition's `template` key.
pub fn mistake(world: &World, template: &Template, error: &SourceDiagnostic) -> Mistake {
    let message = error.hints.iter().fold(error.message.to_string(), |message, hint| format!("{message}; {}", hint.v));
    let place = locate(world, error.span).or_else(|| error.trace.iter().find_map(|call| locate(world, call.span)));
    match place {
        Some((file, line)) => Mistake { file, line, message },
        None => Mistake { message, ..template.named_at.clone() },
    }
}
