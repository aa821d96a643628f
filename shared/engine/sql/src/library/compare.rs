//! Comparisons, and the keys by which values are grouped and sorted.

use std::sync::Arc;

use chrono_tz::Tz;
use datafusion::{
    arrow::{
        array::{Array, BinaryArray},
        buffer::OffsetBuffer,
        datatypes::{DataType, i256},
    },
    logical_expr::{Expr, Operator, SortExpr, binary_expr, lit},
};

use super::{Library, align::Purpose, cast::parse_uuid};
use crate::{
    data::{collation::Collation, decimal::Decimal, interval::Interval, json::Json},
    kernel,
    refusal::Result,
    value::{Kind, Value},
};

#[derive(Clone)]
pub(crate) struct SortKey {
    pub value: Value,
    pub is_descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    pub fn ascending(value: Value) -> Self {
        Self { value, is_descending: false, nulls_first: false }
    }

    pub fn by(&self, expr: Expr) -> SortExpr {
        SortExpr::new(expr, !self.is_descending, self.nulls_first)
    }
}

pub(crate) fn all(conditions: Vec<Expr>) -> Expr {
    balanced(conditions, Operator::And).unwrap_or(lit(true))
}

pub(crate) fn any(conditions: Vec<Expr>) -> Expr {
    balanced(conditions, Operator::Or).unwrap_or(lit(false))
}

fn balanced(mut conditions: Vec<Expr>, operator: Operator) -> Option<Expr> {
    if conditions.len() < 2 {
        return conditions.pop();
    }
    let later = conditions.split_off(conditions.len() / 2);
    Some(binary_expr(balanced(conditions, operator)?, operator, balanced(later, operator)?))
}

impl Library {
    pub fn compare(&self, operator: Operator, left: Value, right: Value) -> Result<Expr> {
        if matches!(operator, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq) {
            [&left, &right]
                .into_iter()
                .filter(|_| is_text(&left) && is_text(&right))
                .try_for_each(Self::refuse_unordered)?;
        }
        let left = self.as_column_holds(&left, &right).unwrap_or(left);
        let right = self.as_column_holds(&right, &left).unwrap_or(right);
        let [left, right] = self.keys(vec![left, right])?.try_into().expect("two values have two keys");
        Ok(binary_expr(left, operator, right))
    }

    pub fn is_in(&self, value: Value, list: Vec<Value>) -> Result<Expr> {
        if list.is_empty() || !list.iter().all(|item| item.constant().is_some()) {
            let equalities = list.into_iter().map(|item| self.compare(Operator::Eq, value.clone(), item));
            return Ok(any(equalities.collect::<Result<_>>()?));
        }
        let mut keys = self.keys([vec![value], list].concat())?;
        Ok(keys.remove(0).in_list(keys, false))
    }

    fn keys(&self, values: Vec<Value>) -> Result<Vec<Expr>> {
        let key = |value: Value| match value.storage {
            DataType::Null => Ok(self.convert(value, Kind::Boolean)?.expr),
            _ => Ok(self.equality_key(value)?.expr),
        };
        let has_uuid = values.iter().any(|value| value.notes.is_uuid);
        let values = values.into_iter().map(|value| if has_uuid { self.spelled_as_uuid(value) } else { Ok(value) });
        self.align(values.collect::<Result<_>>()?, Purpose::Compare)?.into_iter().map(key).collect()
    }

    /// A file may hold a UUID in capitals or in braces. Other text is left as it is, and equals none.
    pub(super) fn spelled_as_uuid(&self, value: Value) -> Result<Value> {
        if value.notes.is_uuid || !is_text(&value) || value.storage.is_null() {
            return Ok(value);
        }
        self.apply("as uuid", [value], |text: &str| parse_uuid(text).unwrap_or_else(|_| text.to_owned()))
    }

    /// A constant moment in the type of the column that it meets, if nothing is lost. A source can skip rows by that.
    fn as_column_holds(&self, constant: &Value, column: &Value) -> Option<Value> {
        let skips_hours = constant.kind == Kind::Instant && column.kind == Kind::Timestamp && self.timezone != Tz::UTC;
        let is_candidate =
            constant.constant().is_some() && column.constant().is_none() && column.kind.is_moment() && !skips_hours;
        (is_candidate && (constant.kind.is_moment() || constant.kind == Kind::Unknown)).then_some(())?;
        let constant = if constant.kind == Kind::Unknown {
            self.convert(constant.clone(), column.kind).ok()?
        } else {
            constant.clone()
        };
        let held = self.convert_like(constant.clone(), column).ok()?;
        (self.convert_like(held.clone(), &constant).ok()?.expr == constant.expr).then_some(held)
    }

    pub fn refuse_unordered(value: &Value) -> Result<()> {
        value.notes.unordered.clone().map_or(Ok(()), |doubt| Err(doubt.into()))
    }

    /// Equal where the values are, and in the order that `<` gives them.
    pub fn equality_key(&self, value: Value) -> Result<Value> {
        match value.kind {
            Kind::Interval => {
                let length = |interval: Interval| Decimal::new(i256::from_i128(interval.length()), 0);
                Ok(kernel::map("length", vec![self.in_usual_storage(value)?], DataType::Decimal128(38, 0), length))
            }
            Kind::Json | Kind::Jsonb => self.apply("key", [value], |json: Json| json.key()),
            Kind::Array if Kind::of(&value.item_storage()) == Kind::Interval => {
                self.map_items(value, |item| self.equality_key(item))
            }
            _ => Ok(value),
        }
    }

    /// In the order that `order by` gives the values.
    pub fn sort_key(&self, value: Value) -> Result<Value> {
        Self::refuse_unordered(&value)?;
        match value.kind {
            Kind::Text => Ok(collation_key(self.in_usual_storage(value)?, self.collation.clone())),
            Kind::Array => self.map_items(value, |item| self.sort_key(item)),
            _ => self.equality_key(value),
        }
    }

    /// For `collate "unicode"`, which no locale changes.
    pub fn in_root_order(&self, text: Value) -> Result<Value> {
        if Arc::ptr_eq(&self.collation, &Collation::of(None)) {
            return Ok(text);
        }
        Ok(collation_key(self.in_usual_storage(text)?, Collation::of(None)))
    }
}

fn is_text(value: &Value) -> bool {
    matches!(value.kind, Kind::Text | Kind::Unknown)
}

fn collation_key(text: Value, collation: Arc<Collation>) -> Value {
    kernel::call(&format!("collation key {}", collation.name), vec![text], DataType::Binary, move |batch| {
        let (mut keys, mut lengths) = (Vec::new(), Vec::with_capacity(batch.rows));
        for row in 0..batch.rows {
            let start = keys.len();
            if let Some(text) = batch.read::<&str>(0, row)? {
                collation.write_key(text, &mut keys);
            }
            lengths.push(keys.len() - start);
        }
        // A sort counts the memory that is held, and not only what is used.
        keys.shrink_to_fit();
        Ok(Arc::new(BinaryArray::try_new(
            OffsetBuffer::from_lengths(lengths),
            keys.into(),
            batch.arrays[0].logical_nulls(),
        )?))
    })
}
