//! Files whose path has a segment for each tenant, as in `data/{tenant_id}/orders.csv`.

use std::path::Path;

use reportq_catalog::{access::Tenancy, table::FileSource};
use reportq_failure::ErrorCode;
use reportq_table::{Result, SourceError};

use super::find::{self, File};

/// The files of the caller's tenant. Globs and some file systems ignore letter case, and a tenant's name must not.
pub(super) async fn files_of_one(root: &str, source: &FileSource, tenancy: &Tenancy) -> Result<Vec<File>> {
    let tenant = tenancy.tenant.as_deref().unwrap_or(&tenancy.placeholder);
    let position = tenant_position(source, tenancy);
    let path = tenancy.fill(&source.path, tenant);
    let mut own = Vec::new();
    for file in find::files(root, &FileSource { path: path.clone(), ..source.clone() }).await? {
        let segments: Vec<_> = file.name.split('/').collect();
        let is_own = segments.get(position) == Some(&tenant)
            && (!file.is_local || has_entry(&Path::new(root).join(segments[..position].join("/")), tenant));
        if is_own {
            refuse_links(root, &file, position)?;
            own.push(file);
        }
    }
    if own.is_empty() { Err(SourceError::missing(format!("`{path}` matches no file"))) } else { Ok(own) }
}

fn tenant_position(source: &FileSource, tenancy: &Tenancy) -> usize {
    source.path.split(['/', '\\']).position(|segment| segment == tenancy.placeholder).unwrap_or(0)
}

/// A link at the tenant's segment or below it could lead to any tenant's rows.
fn refuse_links(root: &str, file: &File, tenant_position: usize) -> Result<()> {
    let segments: Vec<_> = file.name.split('/').collect();
    let is_link = |last: usize| Path::new(root).join(segments[..=last].join("/")).is_symlink();
    if file.is_local && (tenant_position..segments.len()).any(is_link) {
        return Err(SourceError::data(format!(
            "{} is reached through a symbolic link, so it may not be its tenant's own. Use copies or hard links",
            file.name
        )));
    }
    Ok(())
}

/// A folder that can be opened by the name in another letter case is searched for the exact name.
fn has_entry(folder: &Path, name: &str) -> bool {
    let other_case = if name.contains(char::is_lowercase) { name.to_uppercase() } else { name.to_lowercase() };
    let is_listed = || folder.read_dir().into_iter().flatten().flatten().any(|entry| entry.file_name() == name);
    other_case == name || !folder.join(other_case).exists() || is_listed()
}

/// The files of every tenant, whether the path names files or a folder.
pub(super) async fn files_of_all(root: &str, source: &FileSource, tenancy: &Tenancy) -> Result<Vec<File>> {
    let any = tenancy.fill(source.path.trim_end_matches('/'), "*");
    let mut all = Vec::new();
    for path in [format!("{any}/**"), any] {
        match find::files(root, &FileSource { path, ..source.clone() }).await {
            Ok(files) => all.extend(files),
            Err(error) if error.code == ErrorCode::SourceMissing => {}
            Err(error) => return Err(error),
        }
    }
    all.iter().try_for_each(|file| refuse_links(root, file, tenant_position(source, tenancy)))?;
    if all.is_empty() {
        Err(SourceError::missing(format!("`{}` matches no tenant's file", source.path)))
    } else {
        Ok(all)
    }
}
