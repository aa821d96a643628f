//! The list of sections and outermost groups that a reader's program shows beside the pages.

use pdf_writer::{Ref, TextStr};

use super::file::File;
use crate::error::Result;

pub struct Bookmark {
    pub title: String,
    /// Among the pages of the file.
    pub leaf: usize,
    /// In points from the page's foot.
    pub height: f32,
    pub children: Vec<Bookmark>,
}

/// Returns their root, if there are any.
pub fn add(file: &mut File<'_>, bookmarks: &[Bookmark], leaves: &[Ref]) -> Result<Option<Ref>> {
    if bookmarks.is_empty() {
        return Ok(None);
    }
    let root = file.reserve();
    let ids = add_level(file, bookmarks, root, leaves)?;
    file.write(root, |chunk, id| _ = chunk.outline(id).first(ids[0]).last(ids[ids.len() - 1]).count(ids.len() as i32))
        .map(Some)
}

fn add_level(file: &mut File<'_>, bookmarks: &[Bookmark], parent: Ref, leaves: &[Ref]) -> Result<Vec<Ref>> {
    let ids: Vec<_> = bookmarks.iter().map(|_| file.reserve()).collect();
    for (index, bookmark) in bookmarks.iter().enumerate() {
        let children = add_level(file, &bookmark.children, ids[index], leaves)?;
        file.write(ids[index], |chunk, id| {
            let mut item = chunk.outline_item(id);
            item.parent(parent).title(TextStr(&bookmark.title));
            if index > 0 {
                item.prev(ids[index - 1]);
            }
            if let Some(next) = ids.get(index + 1) {
                item.next(*next);
            }
            if let Some((first, last)) = children.first().zip(children.last()) {
                // Below zero, they start folded away.
                item.first(*first).last(*last).count(-(children.len() as i32));
            }
            item.dest().page(leaves[bookmark.leaf]).xyz(0.0, bookmark.height, None);
        })?;
    }
    Ok(ids)
}
