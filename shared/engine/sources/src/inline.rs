//! Rows that come with the request.

use std::sync::Arc;

use reportq_table::{OpenTable, Opening, Result};

use crate::text::{self, json::Inline};

/// `check` has no request, and so no rows.
pub(crate) async fn open(opening: Opening<'_>) -> Result<OpenTable> {
    let Some(rows) = opening.run.inline.get(opening.name) else { return Ok(opening.without_rows()) };
    text::open(opening, Arc::new(Inline { name: format!("data.{}", opening.name), rows: rows.get().into() })).await
}
