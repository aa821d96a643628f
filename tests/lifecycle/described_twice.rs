//! What the template and the docs say of the code must be true of it.

use std::collections::BTreeMap;

use reportq_dynamo::{KeyAttribute, TableSchema};
use reportq_embedded::Database;
use reportq_failure::ErrorCode;
use reportq_outbox::Tables;
use reportq_reports::{Expiry, ScheduleTable, Store};
use serde_yaml::Value;
use strum::VariantArray;

/// A line for the key, each index and the TTL.
fn in_code(schema: &TableSchema) -> Vec<String> {
    let key = |key: &[KeyAttribute]| Vec::from_iter(key.iter().map(|(name, kind)| format!("{name} {kind}"))).join(", ");
    let indexes =
        schema.indexes.iter().map(|index| format!("{}: {}; {}", index.name, key(&index.key), index.projection));
    [key(&schema.key)].into_iter().chain(indexes).chain(schema.ttl_attribute.map(str::to_owned)).collect()
}

fn in_template(table: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let items = |value: &Value| value.as_sequence().cloned().unwrap_or_default().into_iter();
    let types = BTreeMap::from_iter(
        items(&table["AttributeDefinitions"]).map(|each| (text(&each["AttributeName"]), text(&each["AttributeType"]))),
    );
    let key = |holder: &Value| {
        let names = items(&holder["KeySchema"]).map(|part| text(&part["AttributeName"]));
        Vec::from_iter(names.map(|name| format!("{name} {}", types[&name]))).join(", ")
    };
    let indexes = items(&table["GlobalSecondaryIndexes"]).map(|index| {
        format!("{}: {}; {}", text(&index["IndexName"]), key(&index), text(&index["Projection"]["ProjectionType"]))
    });
    let ttl = table["TimeToLiveSpecification"]["AttributeName"].as_str().map(str::to_owned);
    [key(table)].into_iter().chain(indexes).chain(ttl).collect()
}

#[test]
fn the_template_declares_the_tables_that_the_code_makes() {
    let template: Value = serde_yaml::from_str(include_str!("../../template.yaml")).unwrap();
    let client = Database::memory().unwrap().client();
    let store = Store { client: client.clone(), table: "ReportsTable".into(), expiry: Expiry::Ttl };
    let schedules = ScheduleTable { client: client.clone(), name: "SchedulesTable".into() };
    let tables = Tables { client, pending: "PendingTable".into(), history: "HistoryTable".into() };
    for schema in tables.schemas().into_iter().chain([store.schema(), schedules.schema()]) {
        assert_eq!(in_template(&template["Resources"][schema.name]["Properties"]), in_code(&schema), "{}", schema.name);
    }
}

#[test]
fn the_docs_list_every_error_code_and_say_which_are_transient() {
    let (_, section) = include_str!("../../docs/api.md").split_once("## Why a report fails").unwrap();
    let tables = section.split("\n## ").next().unwrap().split("| `error.code` |").skip(1);
    let documented = tables.zip([true, false]).flat_map(|(table, is_transient)| {
        let cells = table.lines().filter_map(|line| line.strip_prefix("| ")?.split('|').next());
        cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(move |code| (code.to_owned(), is_transient))
    });
    let coded = ErrorCode::VARIANTS.iter().map(|code| (code.to_string(), code.is_transient()));
    assert_eq!(BTreeMap::from_iter(documented), BTreeMap::from_iter(coded));
}
