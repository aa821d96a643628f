//! Turns the entries of an index into a page of reports.

use futures::{StreamExt, TryStreamExt, stream};
use reportq_dynamo::{Page, StoreError};

use crate::{Report, Store, store::Entry};

const ROWS_READ_AT_ONCE: usize = 10;
/// Lambda refuses an answer over 6 MB, and quoting can double its size.
const PAGE_BYTES: usize = 1 << 20;

/// Up to `limit` of the rows behind the first `rows_to_read` of `entries`. One more entry shows that a next page exists.
pub(crate) async fn page(
    store: &Store,
    entries: Vec<Entry>,
    rows_to_read: usize,
    limit: usize,
    cursor_of: fn(&Entry) -> String,
    keep: impl Fn(&Report) -> bool,
) -> Result<Page<Report>, StoreError> {
    let (mut items, mut bytes) = (Vec::new(), 0);
    let reads = stream::iter(entries.clone()).take(rows_to_read).map(|entry| async move { store.follow(&entry).await });
    let mut rows = reads.buffered(ROWS_READ_AT_ONCE);
    for (entry, count) in entries.iter().zip(1..) {
        if let Some(report) = rows.try_next().await?.flatten().filter(&keep) {
            bytes += report.spec.params.bytes() + report.warnings.iter().map(String::len).sum::<usize>();
            items.push(report);
        }
        if count < entries.len() && (count == rows_to_read || items.len() == limit || bytes >= PAGE_BYTES) {
            return Ok(Page { items, next: Some(cursor_of(entry)) });
        }
    }
    Ok(Page { items, next: None })
}
