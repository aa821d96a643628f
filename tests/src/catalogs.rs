use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use reportq_catalog::{Catalog, Manifest};
use reportq_failure::Unavailable;
use reportq_reports::Catalogs;
use reportq_world::World;

use crate::{Faults, lock};

const WEBHOOKS: &str = r#"
[[webhook]]
url = "https://app.example/hooks"
events = ["report.succeeded", "report.failed", "report.cancelled", "report.expired", "schedule.failed", "schedule.missed", "delivery.failed"]
secret = "hook"
"#;

const DESTINATIONS: &str = r#"
mail = { email.from = "reports@ok.example", allow = ["@ok.example"] }
latest = { path = "s3://latest/", overwrite = true }
drop = { path = "s3://drop/" }
"#;

pub const PARAMS: &str =
    r#"params = { how = { type = "text", default = "quick" }, q = { type = "text", default = "" } }"#;

pub struct Published {
    pub faults: Arc<Faults>,
    pub versions: Mutex<Vec<Arc<Catalog>>>,
    pub published_at: Mutex<Option<DateTime<Utc>>>,
}

impl Published {
    /// Publishes the reports `plain`, `reused`, `brief`, `inline` and `list`, each with these `params`. Versions count from 1.
    pub fn publish(&self, params: &str) {
        self.publish_with(params, &[]);
    }

    /// Each schedule is a name and its TOML.
    pub fn publish_with(&self, params: &str, schedules: &[(&str, String)]) {
        let reports = [
            ("plain", ""),
            ("list", ""),
            ("reused", "reuse_for = '10m'"),
            ("brief", "ttl = '20s'"),
            ("inline", "tables.lines.inline = true"),
        ];
        let documents =
            reports.map(|(name, keys)| (format!("reports/{name}.toml"), format!("sql = 'select 1'\n{params}\n{keys}")));
        let schedules = schedules.iter().map(|(name, toml)| (format!("schedules/{name}.toml"), toml.clone()));
        let others = [("webhooks.toml", WEBHOOKS), ("destinations.toml", DESTINATIONS)]
            .map(|(path, toml)| (path.into(), toml.into()));
        let manifest = Manifest::of_documents(documents.into_iter().chain(schedules).chain(others).collect());
        let mut versions = lock(&self.versions);
        let catalog = Catalog::new((versions.len() + 1).to_string(), String::new(), &manifest);
        assert_eq!(catalog.mistakes().next(), None);
        *lock(&self.published_at) = Some(self.faults.now());
        versions.push(catalog.into());
    }

    fn read(&self, pick: impl Fn(&Catalog) -> bool) -> Result<Option<Arc<Catalog>>, Unavailable> {
        if self.faults.strikes("error", 1.0) {
            return Err(Unavailable::new("injected", "the catalog"));
        }
        Ok(lock(&self.versions).iter().rfind(|catalog| pick(catalog)).cloned())
    }
}

#[async_trait]
impl Catalogs for Published {
    async fn current(&self) -> Result<Option<Arc<Catalog>>, Unavailable> {
        self.read(|_| true)
    }

    async fn changed_at(&self, _: &str) -> Result<Option<DateTime<Utc>>, Unavailable> {
        Ok(*lock(&self.published_at))
    }

    async fn version(&self, version: &str) -> Result<Arc<Catalog>, Unavailable> {
        Ok(self.read(|catalog| catalog.version == version)?.expect("a pinned version was published"))
    }
}
