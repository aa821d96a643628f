//! A catalog in a temporary folder, and results as text.

use std::{collections::BTreeMap, fs, sync::Arc, time::Duration};

use chrono_tz::Tz;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use futures::TryStreamExt;
use reportq_catalog::{Claims, Clock, Definition, Literal};
use reportq_engine::{Findings, query::QueryResult};
use reportq_table::{Run, SourceError};
use serde_json::value::RawValue;
use tempfile::TempDir;

pub struct Folder {
    root: TempDir,
    /// What follows `sql` in the definition.
    sections: String,
    pub zone: Tz,
    pub memory_budget: usize,
    pub params: &'static str,
    pub inline: Option<&'static str>,
}

/// The table `t`, in one CSV file.
pub fn csv(content: impl AsRef<[u8]>) -> Folder {
    file("t.csv", content)
}

pub fn file(name: &str, content: impl AsRef<[u8]>) -> Folder {
    Folder::new(&format!("[tables.t]\npath = '{name}'")).with(name, content)
}

impl Folder {
    pub fn new(sections: &str) -> Self {
        let (root, sections) = (TempDir::new().unwrap(), sections.to_owned());
        Self { root, sections, zone: Tz::UTC, memory_budget: 1 << 30, params: "{}", inline: None }
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Adds lines to the end of the definition.
    pub fn and(mut self, lines: &str) -> Self {
        self.sections += &format!("\n{lines}");
        self
    }

    pub fn path(&self) -> &std::path::Path {
        self.root.path()
    }

    fn definition(&self, sql: &str) -> Arc<Definition> {
        Arc::new(Definition::parse("report", &format!("sql = '''\n{sql}\n'''\n{}", self.sections)).unwrap())
    }

    pub async fn start(&self, sql: &str) -> Result<QueryResult, SourceError> {
        reportq_engine::query::start(self.run(sql)).await
    }

    pub fn run(&self, sql: &str) -> Run {
        let definition = self.definition(sql);
        let given: BTreeMap<String, &RawValue> = serde_json::from_str(self.params).unwrap();
        let given = given.into_iter().map(|(name, raw)| (name, Literal::from_json(raw).unwrap())).collect();
        let inline = self.inline.map(|rows| ("t".to_owned(), RawValue::from_string(rows.into()).unwrap()));
        Run {
            params: definition
                .bind(
                    &given,
                    &Claims::from([("tenant".into(), vec!["acme".into()])]),
                    Clock { now: Default::default(), zone: self.zone },
                )
                .unwrap(),
            definition,
            timezone: self.zone,
            locale: None,
            selection: None,
            root: self.path().to_str().unwrap().into(),
            inline: inline.into_iter().collect(),
            secrets: BTreeMap::new(),
            memory_budget: self.memory_budget,
            now: reportq_world::World::now(&reportq_world::RealWorld),
            learned: reportq_table::Learned::default(),
            scratch: self.path().to_owned(),
            time_limit: Duration::from_secs(60),
        }
    }

    /// The header and then each row, with `|` between cells and `∅` for null.
    pub fn try_lines(&self, sql: &str) -> Result<Vec<String>, SourceError> {
        block_on(async {
            let mut rows = self.start(sql).await?.sections.remove(0);
            let mut lines =
                vec![rows.schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join("|")];
            let options = FormatOptions::new().with_null("∅");
            while let Some(batch) = rows.batches.try_next().await? {
                assert_eq!(batch.schema(), rows.schema);
                let columns: Vec<_> =
                    batch.columns().iter().map(|array| ArrayFormatter::try_new(array, &options).unwrap()).collect();
                let line =
                    |row| columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join("|");
                lines.extend((0..batch.num_rows()).map(line));
            }
            Ok(lines)
        })
    }

    #[track_caller]
    pub fn lines(&self, sql: &str) -> Vec<String> {
        match self.try_lines(sql) {
            Ok(lines) => lines,
            Err(error) => panic!("{sql}: {error}"),
        }
    }

    /// The rows without the header, with `; ` between them.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> String {
        self.lines(sql)[1..].join("; ")
    }

    /// Asserts that the query fails for good, with a message that has each of `words`.
    #[track_caller]
    pub fn refuses(&self, sql: &str, words: &[&str]) {
        match self.try_lines(sql) {
            Ok(lines) => panic!("{sql} should fail with {words:?}, but gave {:?}", &lines[..lines.len().min(5)]),
            Err(error) => assert!(
                !error.code.is_transient() && words.iter().all(|word| error.detail.contains(word)),
                "{words:?} in {error:?}"
            ),
        }
    }

    pub fn warnings(&self, sql: &str) -> Vec<String> {
        block_on(self.start(sql)).unwrap().warnings
    }

    pub fn check(&self, sql: &str) -> Findings {
        block_on(reportq_engine::check_query(
            self.definition(sql),
            self.path().to_str().unwrap().into(),
            BTreeMap::new(),
            &Claims::new(),
        ))
    }

    /// The types of the first table's columns.
    pub fn types(&self) -> Vec<String> {
        let mut checked = self.check("select 1");
        assert_eq!(checked.mistakes, []);
        checked.tables.remove(0).1.into_iter().map(|(_, kind)| kind).collect()
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: std::sync::LazyLock<tokio::runtime::Runtime> =
        std::sync::LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
    RUNTIME.block_on(work)
}
