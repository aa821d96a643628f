//! Compares the paths of tables, which may have globs, without listing their files.

use std::path::Path;

use crate::{file_format::FileFormat, name_key};

const GLOB_MARKS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

pub(crate) fn is_glob(segment: &str) -> bool {
    segment.contains(GLOB_MARKS)
}

/// The segments of a path, without those that are empty, `.` or `..`.
pub(crate) fn plain_segments(path: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop(),
            _ => segments.push(segment),
        }
    }
    segments
}

/// The segments of a path that starts at `root`. They are folded, since globs and some file systems ignore letter case.
pub(crate) fn full_segments(path: &str, root: &str) -> Vec<String> {
    let path = path.replace('\\', "/");
    let full = if path.starts_with("s3://") { Path::new(&path).to_owned() } else { Path::new(root).join(path) };
    // Links are followed in as much of a local path as exists.
    let real = full.ancestors().find_map(|start| Some(start.canonicalize().ok()?.join(full.strip_prefix(start).ok()?)));
    plain_segments(&real.unwrap_or(full).to_string_lossy()).into_iter().map(name_key).collect()
}

/// Gives the folded segments of a path as it is written. Only the symbolic links in `root` are followed.
pub(crate) fn written_segments(path: &str, root: &str) -> Vec<String> {
    let is_relative = !path.starts_with("s3://") && Path::new(path).is_relative();
    let start = if is_relative { full_segments("", root).join("/") } else { String::new() };
    plain_segments(&format!("{start}/{path}")).into_iter().map(name_key).collect()
}

/// The first of these files that the catalog's templates can read.
pub fn first_among_templates<'a>(mut paths: impl Iterator<Item = &'a str>, root: &str) -> Option<&'a str> {
    let templates = full_segments("templates", root);
    paths.find(|path| full_segments(path, root).starts_with(&templates))
}

/// A folder may be named like the files in it, as Spark's `orders.parquet` is, but not like files of another format.
fn may_hold(folder: &str, file: &str) -> bool {
    let [(own, _), (other, _)] = [folder, file].map(FileFormat::of_name);
    own.zip(other).is_none_or(|(own, other)| own == other)
}

/// Whether two paths, given as segments, may lead to one file.
pub(crate) fn may_overlap(left: &[String], right: &[String]) -> bool {
    // A path that ends in a plain name, or in a tenant's placeholder, may be a folder that holds the longer one.
    let may_be_folder = |last: &String| !last.contains(['*', '?']);
    match (left, right) {
        ([any, rest @ ..], other) | (other, [any, rest @ ..]) if any == "**" => {
            rest.is_empty()
                || (0..other.len()).any(|skipped| may_overlap(rest, &other[skipped..]))
                || other.last().zip(rest.last()).is_some_and(|(last, file)| may_be_folder(last) && may_hold(last, file))
        }
        ([left], [right]) => names_may_overlap(left, right),
        ([last], [first, ..]) | ([first, ..], [last]) => may_be_folder(last) && names_may_overlap(last, first),
        ([left, left_rest @ ..], [right, right_rest @ ..]) => {
            names_may_overlap(left, right) && may_overlap(left_rest, right_rest)
        }
        _ => true,
    }
}

/// Two globs may match one name if the plain text at their starts agrees, and that at their ends too.
fn names_may_overlap(left: &str, right: &str) -> bool {
    fn ends(name: &str) -> Option<(&str, &str)> {
        Some((name.split_once(GLOB_MARKS)?.0, name.rsplit_once(GLOB_MARKS)?.1))
    }
    match (ends(left), ends(right)) {
        (None, None) => left == right,
        (Some((start, end)), None) => right.starts_with(start) && right.ends_with(end),
        (None, Some(_)) => names_may_overlap(right, left),
        (Some((left_start, left_end)), Some((right_start, right_end))) => {
            (left_start.starts_with(right_start) || right_start.starts_with(left_start))
                && (left_end.ends_with(right_end) || right_end.ends_with(left_end))
        }
    }
}

/// Paths are compared folder by folder, which such braces would defeat.
pub(crate) fn has_folders_in_braces(path: &str) -> bool {
    let mut depth = 0;
    path.chars().any(|symbol| {
        depth += i32::from(symbol == '{') - i32::from(symbol == '}');
        depth > 0 && matches!(symbol, '/' | '\\')
    })
}
