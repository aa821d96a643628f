use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use reportq_catalog::{Definition, access::AccessFile};
use serde_json::json;

use crate::output;

/// Its folders one by one, since running the sample leaves state and files beside them.
static SAMPLE: [(&str, Dir); 4] = [
    ("data", include_dir!("$CARGO_MANIFEST_DIR/../../examples/shop/data")),
    ("reports", include_dir!("$CARGO_MANIFEST_DIR/../../examples/shop/reports")),
    ("schedules", include_dir!("$CARGO_MANIFEST_DIR/../../examples/shop/schedules")),
    ("templates", include_dir!("$CARGO_MANIFEST_DIR/../../examples/shop/templates")),
];
const AT_ROOT: [(&str, &[u8]); 3] = [
    ("brand.toml", include_bytes!("../../../../examples/shop/brand.toml")),
    ("destinations.toml", include_bytes!("../../../../examples/shop/destinations.toml")),
    ("logo.svg", include_bytes!("../../../../examples/shop/logo.svg")),
];

pub fn init(dir: &Path, json: bool) -> Result<()> {
    let definition_schema = serde_json::to_vec_pretty(&Definition::json_schema())?;
    let access_schema = serde_json::to_vec_pretty(&AccessFile::json_schema())?;
    let schemas = [("definition.schema.json", &*definition_schema), ("access.schema.json", &*access_schema)];
    let sample = SAMPLE.iter().flat_map(|(name, folder)| {
        folder.files().map(move |file| (Path::new(name).join(file.path()), file.contents()))
    });
    let at_root = AT_ROOT.into_iter().chain(schemas).map(|(name, content)| (name.into(), content));
    let files: Vec<_> = sample.chain(at_root).collect();
    if let Some((path, _)) = files.iter().find(|(path, _)| dir.join(path).exists()) {
        bail!("{} exists, and nothing was written; choose another folder", dir.join(path).display());
    }
    for (path, content) in &files {
        let path = dir.join(path);
        fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| fs::write(&path, content))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    if json {
        return output::print_json(&json!({ "files": files.iter().map(|(path, _)| path).collect::<Vec<_>>() }));
    }
    let dir = dir.display();
    output::print(format!(
        "Wrote a sample catalog to {dir}. Try:\n\n  cd {dir}\n  reportq run sales -o sales.xlsx\n  reportq serve"
    ))
}
