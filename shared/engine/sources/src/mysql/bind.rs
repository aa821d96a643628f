//! Turns each `$name` into a `?`, whose value the server binds.

use mysql_async::{Column, Value as Argument};
use reportq_catalog::{Param, ParamType, Value, name_key};
use reportq_syntax::{Dialect, Piece, Place, uuid_spellings};
use reportq_table::{Located, Run, SourceError};

use super::{describe::ColumnStorage, flavor::Flavor};
use crate::database;

pub(super) struct Bound {
    /// Has the lines of the query as written.
    pub text: String,
    pub values: Vec<Argument>,
    /// For each value, the collation that it gets if it is a claim's text.
    collations: Vec<Option<&'static str>>,
}

/// How the column that a UUID is compared with may hold one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UuidForm {
    Text,
    Bytes,
    Either,
}

impl UuidForm {
    fn of(column: &str, stored: &[ColumnStorage]) -> Result<Self, SourceError> {
        let columns: Vec<_> = stored.iter().filter(|other| name_key(&other.name) == name_key(column)).collect();
        let binary = Vec::from_iter(
            columns.iter().filter(|column| column.kind.ends_with("binary") || column.kind.ends_with("blob")),
        );
        if binary.is_empty() {
            return Ok(Self::Text);
        }
        if columns.iter().any(|column| column.kind == "uuid" || column.collation.is_some()) {
            return Err(SourceError::sql(format!(
                "`{column}` is bytes in one table and text in another; say which the UUID is to be, with \
                 `unhex(replace($NAME, '-', ''))` or `lower($NAME)`"
            )));
        }
        Ok(if binary.iter().all(|column| column.length == Some(16)) { Self::Bytes } else { Self::Either })
    }
}

impl Bound {
    /// For the server to say what each parameter is compared with.
    pub fn draft(written: &str, run: &Run, stored: &[ColumnStorage]) -> Result<Self, Located> {
        Self::with_collations(written, run, stored, Vec::new())
    }

    /// The usual collations make 'acme' equal to 'ACME', 'acmé' and 'acme ', so a claim gets an exact one. Beside a number
    /// it gets none, since MySQL would then compare both as floats. `drafted` are the parameters of the prepared draft.
    pub fn new(
        written: &str,
        run: &Run,
        stored: &[ColumnStorage],
        flavor: Flavor,
        drafted: &[Column],
    ) -> Result<Self, Located> {
        let exact = flavor.exact_collation();
        let collation = |parameter: &Column| {
            (flavor == Flavor::MariaDb || !parameter.column_type().is_numeric_type()).then_some(exact)
        };
        Self::with_collations(written, run, stored, drafted.iter().map(collation).collect())
    }

    fn with_collations(
        written: &str,
        run: &Run,
        stored: &[ColumnStorage],
        collations: Vec<Option<&'static str>>,
    ) -> Result<Self, Located> {
        let mut bound = Self { text: String::new(), values: Vec::new(), collations };
        let written = reportq_syntax::with_uuids_in_lists(Dialect::MySql, written, &run.definition);
        for piece in reportq_syntax::pieces(Dialect::MySql, &written).map_err(database::unreadable_query)? {
            let spelled = match piece {
                Piece::Text(text) => text.to_owned(),
                Piece::Parameter { name, line, place, column } => {
                    let (param, value) = database::argument(run, &name, line)?;
                    let is_uuid = param.kind == ParamType::Uuid && matches!(place, Place::InList | Place::ListItem);
                    let form = column.filter(|_| is_uuid).map(|column| UuidForm::of(&column, stored)).transpose();
                    let form = form.map_err(|error| Located { error, line: Some(line) })?;
                    let misplaced = || {
                        SourceError::sql(format!("a list stands where one value belongs; write `column in (${name})`"))
                    };
                    bound
                        .parameter(param, value, place, form)
                        .ok_or_else(|| Located { error: misplaced(), line: Some(line) })?
                }
            };
            bound.text += &spelled;
        }
        Ok(bound)
    }

    /// MySQL has no arrays, so a list can stand in two places only.
    fn parameter(&mut self, param: &Param, value: &Value, place: Place, form: Option<UuidForm>) -> Option<String> {
        let mut single = |value: &Value| match (value, form) {
            (Value::Text(id), Some(form)) => self.uuid(id, form),
            _ => self.single(param, value, place),
        };
        Some(match (value, place) {
            _ if !param.list => single(value),
            (Value::List(items), Place::InList) if items.is_empty() => "select null from dual where false".into(),
            (Value::List(items), Place::InList) => Vec::from_iter(items.iter().map(single)).join(", "),
            (Value::Null, Place::InList | Place::NullTest) => "null".into(),
            (_, Place::NullTest) => "0".into(),
            _ => return None,
        })
    }

    /// The items of a list that has it in every way that the column may.
    fn uuid(&mut self, id: &str, form: UuidForm) -> String {
        let bytes = (form != UuidForm::Text).then(|| ("unhex(?)", id.replace('-', "")));
        let texts = uuid_spellings(id).into_iter().filter(|_| form != UuidForm::Bytes).map(|text| ("?", text));
        let (items, values): (Vec<_>, Vec<_>) = bytes.into_iter().chain(texts).unzip();
        self.values.extend(values.into_iter().map(Argument::from));
        items.join(", ")
    }

    fn single(&mut self, param: &Param, value: &Value, place: Place) -> String {
        let is_claim = param.claim.is_some();
        let collation = self.collations.get(self.values.len()).copied().flatten().filter(|_| is_claim);
        // Beside a text column, the number 7 would also equal '07' and '7.0'. Beside a number, '7' is that number.
        let is_key = is_claim && matches!(place, Place::Equality | Place::InList | Place::ListItem | Place::Concat);
        self.values.push(match value {
            Value::Null => Argument::NULL,
            Value::Integer(number) if !is_key => Argument::Int(*number),
            Value::Boolean(flag) => Argument::Int((*flag).into()),
            Value::Timestamp(moment) => moment.format("%Y-%m-%d %H:%M:%S%.6f").to_string().into(),
            other => other.to_string().into(),
        });
        let is_text = param.kind == ParamType::Text || (param.kind == ParamType::Integer && is_key);
        match (param.kind, value) {
            _ if let Some(exact) = collation.filter(|_| is_text) => {
                format!("(convert(? using utf8mb4) collate {exact})")
            }
            (_, Value::Decimal(number)) => format!("cast(? as decimal(65, {}))", number.fractional_digit_count()),
            (ParamType::Date, _) => "cast(? as date)".into(),
            (ParamType::Timestamp, _) => "cast(? as datetime(6))".into(),
            _ => "?".into(),
        }
    }
}
