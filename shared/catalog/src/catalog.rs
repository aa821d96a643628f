use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    Brand, Definition, Destination, Destinations, Manifest, Mistake, ParamType, Webhook, Words,
    access::{AccessFile, TakenNames},
    manifest::{ACCESS, BRAND, DESTINATIONS, UNREADABLE, WEBHOOKS, WORDS},
    mistake::TomlFile,
    name_key, same_source,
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
            let file =
                document(path, text).map_or_else(ScheduleFile::unreadable, |file| ScheduleFile::parse(name, file));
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
        catalog.keep_tenants_apart(manifest);
        catalog
    }

    /// Tells each definition what it must know of the others, to keep the tenants apart.
    fn keep_tenants_apart(&mut self, manifest: &Manifest) {
        let is_broken = |path: &String| {
            self.reports.iter().any(|(name, parsed)| {
                parsed.is_err() && path.rsplit_once('.').is_some_and(|(stem, _)| stem == format!("reports/{name}"))
            })
        };
        let broken: Vec<_> =
            manifest.documents.iter().filter(|(path, _)| is_broken(path)).map(|(_, text)| text).collect();
        let with_claims = broken.iter().filter(|text| self.access_file().is_some() || stand_in::may_have_a_claim(text));
        let patterns: Vec<_> = with_claims.flat_map(|text| stand_in::database_patterns(text)).collect();
        let tables = || self.definitions().flat_map(|definition| definition.tables.values());
        let has_databases =
            tables().any(|table| table.tenancy.is_some() && table.source.query().is_some()) || !patterns.is_empty();
        let claim_columns = self.claim_columns();
        if !has_databases && claim_columns.is_empty() && tables().all(|table| table.tenancy.is_none()) {
            return;
        }
        let mut taken = TakenNames::new(&self.root);
        taken.has_per_tenant_databases = has_databases;
        taken.claim_columns = claim_columns;
        taken.list_columns = self.list_columns();
        self.secret_names().for_each(|name| taken.add("secret", name));
        let tenant_claims = self.definitions().flat_map(|definition| definition.claims_of_tenancies()).collect();
        for destination in self.destinations().into_iter().flat_map(|all| all.by_name.values()) {
            if let Destination::Path(destination) = destination {
                taken.add("path", &destination.path_without_its_tenant(&tenant_claims));
            }
        }
        self.definitions().for_each(|definition| definition.add_names_to(&mut taken));
        for text in broken {
            taken.add_words(text);
            stand_in::paths(text).iter().for_each(|path| taken.add("path", path));
        }
        for broken in self.destinations().err().into_iter().chain(self.webhooks().err()) {
            manifest.documents.get(&broken.file).into_iter().for_each(|text| taken.add_words(text));
        }
        for pattern in &patterns {
            taken.add("secret", pattern);
            taken.add("schema", pattern);
        }
        let taken = Arc::new(taken);
        for definition in self.reports.values_mut().flatten().map(Arc::make_mut) {
            definition.catalog_names = taken.clone();
        }
    }

    fn list_columns(&self) -> BTreeSet<BTreeSet<String>> {
        let of_report = |definition| self.list_column_names(definition).map(name_key).collect();
        self.definitions().map(|definition| of_report(definition)).collect()
    }

    /// The names that the columns of a `for_each`'s list may have, where it runs this report.
    pub fn list_column_names<'a>(&'a self, report: &'a Definition) -> impl Iterator<Item = &'a str> {
        let claims = self.access_file().into_iter().flat_map(AccessFile::claim_names);
        report.params.keys().chain(claims).map(String::as_str).chain(LIST_FIELDS)
    }

    /// The folded names and the types of the parameters that take a claim. Any of them may decide whose rows a report
    /// has.
    fn claim_columns(&self) -> BTreeSet<(String, ParamType)> {
        let in_file: Vec<_> = self.access_file().into_iter().flat_map(AccessFile::claim_parameters).collect();
        let declared = self.definitions().flat_map(|definition| &definition.params);
        let all = declared.chain(in_file.iter().map(|(name, param)| (*name, param)));
        all.filter(|(_, param)| param.claim.is_some()).map(|(name, param)| (name_key(name), param.kind)).collect()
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
    for (name, mistake) in same_source::conflicts(definitions, root) {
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
