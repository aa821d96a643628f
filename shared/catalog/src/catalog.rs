mod summarize;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    Brand, Definition, Destination, Destinations, Manifest, Mistake, Webhook, Words,
    access::AccessFile,
    fields,
    manifest::{ACCESS, BRAND, DESTINATIONS, UNREADABLE, WEBHOOKS, WORDS},
    mistake::TomlFile,
    per_tenant, same_source,
    schedule::{LIST_FIELDS, ScheduleFile},
    stand_in, webhook,
};

/// One version of a catalog, parsed. A bad definition costs only its own report.
#[derive(Debug)]
pub struct Catalog {
    pub version: String,
    /// Where relative paths start: a folder's absolute path, or an `s3://` prefix that ends in `/`.
    pub root: String,
    reports: BTreeMap<String, Result<Arc<Definition>, Vec<Mistake>>>,
    access_file: Result<Option<Arc<AccessFile>>, Vec<Mistake>>,
    webhooks: Result<Vec<Webhook>, Mistake>,
    words: Result<Words, Mistake>,
    brand: Result<Brand, Mistake>,
    destinations: Result<Destinations, Mistake>,
    pub schedules: BTreeMap<String, ScheduleFile>,
}

pub enum Lookup<'a> {
    Found(&'a Arc<Definition>),
    Broken(&'a [Mistake]),
    Unknown,
}

impl Catalog {
    pub fn new(version: String, root: String, manifest: &Manifest) -> Self {
        let access_file = manifest.documents.get(ACCESS).map(|text| {
            readable(ACCESS, text).map_err(|mistake| vec![mistake])?;
            AccessFile::parse(text).map(Arc::new)
        });
        let access_file = access_file.transpose();
        let reports = parse_reports(manifest, &root, &access_file);
        let document = |path: &str, text: &String| readable(path, text).map(|()| TomlFile::new(path, text));
        let webhooks =
            manifest.documents.get(WEBHOOKS).map_or(Ok(Vec::new()), |text| webhook::parse(&document(WEBHOOKS, text)?));
        let words =
            manifest.documents.get(WORDS).map_or(Ok(Words::default()), |text| Words::parse(&document(WORDS, text)?));
        let brand =
            manifest.documents.get(BRAND).map_or(Ok(Brand::default()), |text| Brand::parse(document(BRAND, text)?));
        let destinations = manifest
            .documents
            .get(DESTINATIONS)
            .map_or(Ok(Destinations::default()), |text| Destinations::parse(document(DESTINATIONS, text)?));
        let schedules = manifest.documents.iter().filter_map(|(path, text)| {
            let (name, _extension) = path.strip_prefix("schedules/")?.rsplit_once('.')?;
            let file = document(path, &fields::with_claims_as_written(text))
                .map_or_else(ScheduleFile::unreadable, |file| ScheduleFile::parse(name, file));
            Some((name.to_owned(), file))
        });
        let mut catalog = Self {
            version,
            root,
            reports,
            access_file,
            webhooks,
            words,
            brand,
            destinations,
            schedules: schedules.collect(),
        };
        let summary = Arc::new(summarize::summarize(&catalog, manifest));
        for definition in catalog.reports.values_mut().flatten().map(Arc::make_mut) {
            definition.catalog = summary.clone();
        }
        catalog
    }

    /// The names that the columns of a `for_each`'s list may have, where it runs this report.
    pub fn list_column_names<'a>(&'a self, report: &'a Definition) -> impl Iterator<Item = &'a str> {
        let claims = self.access_file().into_iter().flat_map(AccessFile::claim_names);
        report.params.keys().chain(claims).map(String::as_str).chain(LIST_FIELDS)
    }

    /// Removes from each report the claims of `access.toml` that `needed` does not name. Finding those takes a SQL
    /// parser, which this crate does not have.
    pub fn keep_claims(mut self, needed: impl Fn(&Definition) -> BTreeSet<String>) -> Self {
        for definition in self.reports.values_mut().flatten().filter(|definition| definition.access_file().is_some()) {
            let needed = needed(definition);
            Arc::make_mut(definition).keep_claims(&needed);
        }
        self
    }

    pub fn access_file(&self) -> Option<&AccessFile> {
        self.access_file.as_ref().ok()?.as_deref()
    }

    pub fn lookup(&self, name: &str) -> Lookup<'_> {
        match self.reports.get(name) {
            Some(Ok(definition)) => Lookup::Found(definition),
            Some(Err(mistakes)) => Lookup::Broken(mistakes),
            None => Lookup::Unknown,
        }
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.reports.values().flatten()
    }

    pub fn webhooks(&self) -> Result<&[Webhook], &Mistake> {
        self.webhooks.as_deref()
    }

    pub fn words(&self) -> Result<&Words, &Mistake> {
        self.words.as_ref()
    }

    pub fn brand(&self) -> Result<&Brand, &Mistake> {
        self.brand.as_ref()
    }

    pub fn destinations(&self) -> Result<&Destinations, &Mistake> {
        self.destinations.as_ref()
    }

    /// The secrets that are not a table's.
    fn secret_names(&self) -> impl Iterator<Item = &String> {
        let of_reports = self.definitions().flat_map(|definition| definition.header_secrets());
        let of_webhooks = self.webhooks().into_iter().flatten().map(|webhook| &webhook.secret);
        let destinations = self.destinations().into_iter().flat_map(|all| all.by_name.values());
        let of_mail = destinations.filter_map(|destination| match destination {
            Destination::Mail(mail) => mail.smtp_secret.as_ref(),
            Destination::Path(_) => None,
        });
        of_reports.chain(of_webhooks).chain(of_mail)
    }

    pub fn mistakes(&self) -> impl Iterator<Item = &Mistake> {
        let of_access = self.access_file.as_ref().err().into_iter().flatten();
        // Every report repeats the mistakes of `access.toml`.
        let of_reports = self.reports.values().filter_map(|parsed| parsed.as_ref().err()).flatten();
        let of_reports = of_reports.filter(|mistake| mistake.file != ACCESS);
        let of_schedules = self.schedules.values().filter_map(|file| file.schedule.as_ref().err()).flatten();
        of_access
            .chain(of_reports)
            .chain(of_schedules)
            .chain(self.webhooks().err())
            .chain(self.words().err())
            .chain(self.brand().err())
            .chain(self.destinations().err())
    }
}

/// While `access.toml` has a mistake, no report runs.
fn parse_reports(
    manifest: &Manifest,
    root: &str,
    access_file: &Result<Option<Arc<AccessFile>>, Vec<Mistake>>,
) -> BTreeMap<String, Result<Arc<Definition>, Vec<Mistake>>> {
    let mut reports = BTreeMap::new();
    let mut stand_ins = Vec::new();
    for (path, text) in &manifest.documents {
        let Some((name, _extension)) = path.strip_prefix("reports/").and_then(|file| file.rsplit_once('.')) else {
            continue;
        };
        let parse = || {
            readable(path, text).map_err(|mistake| vec![mistake])?;
            Definition::parse_under(name, text, access_file.clone()?).map(Arc::new)
        };
        let parsed = parse();
        if let (Err(_), Ok(file)) = (&parsed, access_file) {
            stand_ins.extend(stand_in::definitions(name, text, file.as_ref()));
        }
        reports.insert(name.to_owned(), parsed);
    }
    let definitions = reports.values().flatten().map(AsRef::as_ref).chain(&stand_ins);
    let mut conflicts = same_source::conflicts(definitions, root);
    conflicts.extend(per_tenant::conflicts(reports.values().flatten().map(AsRef::as_ref)));
    for (name, mistake) in conflicts {
        if stand_ins.iter().all(|stand_in| stand_in.name != name) {
            reports.insert(name, Err(vec![mistake]));
        }
    }
    reports
}

fn readable(path: &str, text: &str) -> Result<(), Mistake> {
    match text.strip_prefix(UNREADABLE) {
        Some(why) => Err(Mistake { file: path.to_owned(), line: 1, message: why.lines().take(1).collect() }),
        None => Ok(()),
    }
}
