use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Brand, Definition, Destinations, Manifest, Mistake, Webhook, Words,
    manifest::{BRAND, DESTINATIONS, UNREADABLE, WEBHOOKS, WORDS},
    mistake::TomlFile,
    schedule::ScheduleFile,
    webhook,
};

/// One version of a catalog, parsed. A bad definition costs only its own report.
#[derive(Debug)]
pub struct Catalog {
    pub version: String,
    /// Where relative paths start: a folder's absolute path, or an `s3://` prefix that ends in `/`.
    pub root: String,
    reports: BTreeMap<String, Result<Arc<Definition>, Vec<Mistake>>>,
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
        let reports = manifest.documents.iter().filter_map(|(path, text)| {
            let (name, _extension) = path.strip_prefix("reports/")?.rsplit_once('.')?;
            let parsed =
                readable(path, text).map_err(|mistake| vec![mistake]).and_then(|()| Definition::parse(name, text));
            Some((name.to_owned(), parsed.map(Arc::new)))
        });
        let document = |path: &str, text: &String| {
            readable(path, text).map(|()| TomlFile { file: path.into(), text: text.clone() })
        };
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
            let file =
                document(path, text).map_or_else(ScheduleFile::unreadable, |file| ScheduleFile::parse(name, file));
            Some((name.to_owned(), file))
        });
        Self {
            version,
            root,
            reports: reports.collect(),
            webhooks,
            words,
            brand,
            destinations,
            schedules: schedules.collect(),
        }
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

    pub fn mistakes(&self) -> impl Iterator<Item = &Mistake> {
        let of_reports = self.reports.values().filter_map(|parsed| parsed.as_ref().err()).flatten();
        let of_schedules = self.schedules.values().filter_map(|file| file.schedule.as_ref().err()).flatten();
        of_reports
            .chain(of_schedules)
            .chain(self.webhooks().err())
            .chain(self.words().err())
            .chain(self.brand().err())
            .chain(self.destinations().err())
    }
}

fn readable(path: &str, text: &str) -> Result<(), Mistake> {
    match text.strip_prefix(UNREADABLE) {
        Some(why) => Err(Mistake { file: path.to_owned(), line: 1, message: why.to_owned() }),
        None => Ok(()),
    }
}
