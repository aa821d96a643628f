//! The OpenAPI document for one catalog, from which a generated client knows each report's parameters.

use std::collections::HashSet;

use reportq_catalog::{
    Catalog, Definition, RELATIVE_DATE_PATTERN,
    table::{ColumnType, Table},
};
use serde_json::{Map, Value, json};

const REQUEST: &str = "ReportRequest";

/// `ReportRequest` becomes a choice among one schema for each report, told apart by `report`.
pub fn openapi_for(catalog: &Catalog) -> Value {
    let mut document = crate::routes::openapi();
    let schemas = &mut document["components"]["schemas"];
    let general = schemas[REQUEST].clone();
    let mut taken: HashSet<_> = schemas.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
    let mut mapping = Map::new();
    for definition in catalog.definitions() {
        let name = schema_name(&definition.name, &mut taken);
        schemas[&name] = request_schema(definition, general.clone());
        mapping.insert(definition.name.clone(), json!(format!("#/components/schemas/{name}")));
    }
    if !mapping.is_empty() {
        let choices: Vec<_> = mapping.values().map(|path| json!({ "$ref": path })).collect();
        schemas[REQUEST] =
            json!({ "oneOf": choices, "discriminator": { "propertyName": "report", "mapping": mapping } });
    }
    document
}

/// `tenant-sales` gives `TenantSalesRequest`.
fn schema_name(report: &str, taken: &mut HashSet<String>) -> String {
    let words = report.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let stem = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem } else { format!("Report{stem}") };
    let mut names = [String::new()].into_iter().chain((2..).map(|count: u32| count.to_string()));
    let is_free = |number: &String| taken.insert(format!("{stem}{number}Request"));
    format!("{stem}{}Request", names.find(is_free).expect("the numbers never end"))
}

fn request_schema(definition: &Definition, general: Value) -> Value {
    let mut fields = general["properties"].as_object().cloned().unwrap_or_default();
    let mut required = vec!["report"];
    fields["report"] = json!({ "type": "string", "enum": [definition.name] });
    fields["params"] = params_schema(definition);
    required.extend(fields["params"]["required"].as_array().filter(|names| !names.is_empty()).map(|_| "params"));

    if definition.remote.is_none() {
        fields["format"] = json!({ "type": "string", "enum": Vec::from_iter(definition.formats()) });
    }

    let names: Vec<_> = definition.open_columns().map(|(name, _)| name.clone()).collect();
    let keys: Vec<_> = names.iter().flat_map(|name| [name.clone(), format!("-{name}")]).collect();
    for (field, choices) in [("columns", names), ("sort", keys)] {
        if choices.is_empty() || (field == "columns" && definition.has_template()) {
            fields.shift_remove(field);
        } else {
            fields[field]["items"] = json!({ "type": "string", "enum": choices });
        }
    }

    let tables: Map<_, _> =
        definition.inline_tables().map(|name| (name.clone(), rows_schema(&definition.tables[name]))).collect();
    if tables.is_empty() {
        fields.shift_remove("data");
    } else {
        let names: Vec<_> = tables.keys().collect();
        fields["data"] =
            json!({ "type": "object", "properties": tables, "required": names, "additionalProperties": false });
        required.push("data");
    }
    json!({
        "type": "object",
        "description": definition.description(None).unwrap_or(definition.title(None)).trim(),
        "properties": fields,
        "required": required,
        "additionalProperties": false,
    })
}

fn params_schema(definition: &Definition) -> Value {
    let mut schema = definition.params_schema();
    for (_, param) in schema["properties"].as_object_mut().into_iter().flatten() {
        let keywords = param.as_object_mut().expect("a parameter's schema is an object");
        let is_optional = keywords.shift_remove("x-optional").is_some();
        let mut sentences =
            Vec::from_iter(keywords.shift_remove("description").as_ref().and_then(Value::as_str).map(str::to_owned));
        // Generators make a property with a `default` required, or write the default into the client.
        sentences.extend(keywords.shift_remove("default").map(|default| format!("The default is {default}.")));
        match param.get_mut("items") {
            Some(item) => allow_relative_dates(item),
            None => allow_relative_dates(param),
        }
        if is_optional {
            *param = json!({ "anyOf": [param, { "type": "null" }] });
        }
        if !sentences.is_empty() {
            param["description"] = json!(sentences.join("\n\n"));
        }
    }
    schema
}

fn allow_relative_dates(schema: &mut Value) {
    if matches!(schema["format"].as_str(), Some("date" | "date-time")) && schema.get("enum").is_none() {
        *schema = json!({ "anyOf": [schema, { "type": "string", "pattern": RELATIVE_DATE_PATTERN }] });
    }
}

fn rows_schema(table: &Table) -> Value {
    let column = |kind: &ColumnType| match kind {
        ColumnType::Integer => json!({ "type": ["integer", "null"] }),
        ColumnType::Float => json!({ "type": ["number", "null"] }),
        ColumnType::Decimal(_) => json!({ "type": ["string", "number", "null"], "format": "decimal" }),
        ColumnType::Boolean => json!({ "type": ["boolean", "null"] }),
        other => json!({ "type": ["string", "null"], "description": other.to_string() }),
    };
    let columns: Map<_, _> = table.columns.iter().map(|(name, kind)| (name.clone(), column(kind))).collect();
    json!({ "type": "array", "items": { "type": "object", "properties": columns, "additionalProperties": true } })
}
