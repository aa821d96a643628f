use std::{collections::BTreeMap, io, sync::Arc};

use reportq_catalog::{Definition, Fault, Mistake};
use reportq_reports::Secrets;

use crate::{RUNTIME, assets::CatalogAssets, parameters, secret_names};

/// What can be learned of a definition without running it.
#[derive(Debug, Default)]
pub struct Checked {
    /// Each table, with its columns and their types as read.
    pub tables: Vec<(String, Vec<(String, String)>)>,
    pub mistakes: Vec<Mistake>,
    /// Why each table that could not be reached was not checked.
    pub unreached: Vec<String>,
    /// What deserves a look.
    pub notes: Vec<String>,
}

/// Reads the tables' columns, plans the SQL and compiles the template.
pub async fn check(definition: Arc<Definition>, root: String, store: &dyn Secrets) -> Checked {
    if definition.remote.is_some() {
        return Checked::default();
    }
    let mut secrets = BTreeMap::new();
    for name in secret_names(&definition) {
        secrets.extend(store.get(name).await.ok().map(|value| (name.clone(), value)));
    }
    let checking = RUNTIME.spawn(async move {
        let mut sources = reportq_sources::check(definition.clone(), root.clone(), secrets).await;
        let assets = CatalogAssets::at(&root);
        let unreadable = |cause: io::Error| vec![definition.locate(Fault::at(&["template"], cause.to_string()))];
        sources.mistakes.extend(parameters::mistakes(&definition, &*assets).await.unwrap_or_else(unreadable));
        sources.mistakes.extend(reportq_formats::check(&definition, sources.schema.as_deref(), assets).await);
        Checked {
            tables: sources.tables,
            mistakes: sources.mistakes,
            unreached: sources.unreached,
            notes: sources.notes,
        }
    });
    checking.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()))
}
