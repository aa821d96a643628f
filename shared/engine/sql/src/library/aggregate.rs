//! Aggregates. Most are worked out from a few of DataFusion's: a checked sum, counts, extremes and arrays.

mod forwards;
mod ordered;
mod sliding;
mod sum;

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::DataType,
    logical_expr::{AggregateUDF, Expr, SortExpr},
};

pub(crate) use self::{forwards::only_forwards, sliding::without_subtracting};
use super::{Library, SortKey, kinds_of, math::square_root};
use crate::{
    data::{
        calendar::OUT_OF_RANGE,
        decimal::{self, Decimal, Rounding},
        interval::Interval,
    },
    refusal::{OrRefuse, Result, refuse},
    value::{Kind, Notes, Value},
};

const OWN: [&str; 9] = [
    "json_agg",
    "json_object_agg",
    "jsonb_agg",
    "jsonb_object_agg",
    "mode",
    "percentile_cont",
    "percentile_disc",
    "stddev_samp",
    "var_samp",
];

/// A call as the query has it.
pub(crate) struct Aggregation<'a> {
    pub name: &'a str,
    pub arguments: Vec<Value>,
    pub is_distinct: bool,
    pub order: Vec<SortKey>,
    /// The order was written as `within group`.
    pub is_within_group: bool,
}

/// A call of one of DataFusion's aggregates.
pub(crate) struct Primitive {
    pub function: Arc<AggregateUDF>,
    pub arguments: Vec<Value>,
    pub is_distinct: bool,
    pub order: Vec<SortExpr>,
    pub filter: Option<Expr>,
}

/// Runs primitives over a group, or over a window's frame.
pub(crate) trait Collector {
    /// Gives the column that will hold the result.
    fn collect(&mut self, primitive: Primitive) -> Result<Expr>;

    /// Tells the order in which the rows came, where they may not arrive in it.
    fn position(&mut self) -> Option<Value>;
}

struct Builder<'a> {
    library: &'a Library,
    collector: &'a mut dyn Collector,
    is_distinct: bool,
    /// For the primitives that follow.
    filter: Option<Expr>,
}

impl Library {
    pub(super) fn aggregate_names(&self) -> impl Iterator<Item = &str> {
        self.session.aggregate_functions().keys().map(String::as_str).chain(OWN)
    }

    pub fn is_aggregate(&self, name: &str) -> bool {
        OWN.contains(&name) || self.session.aggregate_functions().contains_key(name)
    }

    pub fn aggregate(&self, call: Aggregation, collector: &mut dyn Collector) -> Result<Value> {
        let mut builder = Builder { library: self, collector, is_distinct: call.is_distinct, filter: None };
        if call.is_within_group {
            return builder.within_group(call);
        }
        match (call.name, &call.arguments[..]) {
            ("count", []) => builder.count(Value::literal(1_i64)),
            ("count", [value]) => builder.count(value.clone()),
            ("sum", [value]) => builder.sum(value.clone()),
            ("avg", [value]) => {
                self.mean(builder.sum(self.in_usual_storage(value.clone())?)?, builder.count(value.clone())?)
            }
            ("min" | "max", [value]) => builder.extreme(call.name, value.clone()),
            ("bool_and" | "bool_or", [flag]) if matches!(flag.kind, Kind::Boolean | Kind::Unknown) => builder.extreme(
                if call.name == "bool_and" { "min" } else { "max" },
                self.convert(flag.clone(), Kind::Boolean)?,
            ),
            // A level line fits values that never change, where DataFusion gives null.
            ("regr_r2", [_, _]) => {
                let mut part = |name| {
                    builder.borrow(Aggregation { name, arguments: call.arguments.clone(), order: Vec::new(), ..call })
                };
                self.apply(
                    "r2",
                    [part("regr_sxx")?, part("regr_syy")?, part("regr_sxy")?],
                    |xx: f64, yy: f64, xy: f64| (xx != 0.0).then(|| if yy == 0.0 { 1.0 } else { xy * xy / (xx * yy) }),
                )
            }
            ("var_samp" | "var_pop" | "stddev_samp" | "stddev_pop", [value]) => {
                builder.spread(call.name, value.clone())
            }
            ("array_agg" | "json_agg" | "jsonb_agg", [_])
            | ("string_agg" | "json_object_agg" | "jsonb_object_agg", [_, _]) => builder.gather(call),
            ("mode" | "percentile_cont" | "percentile_disc", _) => {
                refuse!("write it as `{}(…) within group (order by x)`", call.name)
            }
            (name, _) if OWN.contains(&name) || ["count", "sum", "avg", "array_agg", "string_agg"].contains(&name) => {
                refuse!("the function does not take {} values", call.arguments.len())
            }
            _ => builder.borrow(call),
        }
    }
}

impl Builder<'_> {
    fn run(&mut self, function: Arc<AggregateUDF>, arguments: Vec<Value>, order: Vec<SortExpr>) -> Result<Value> {
        let arguments = self.library.coerced(arguments, &*function)?;
        let storage = self.library.aggregate_storage(&function, &arguments)?;
        let primitive =
            Primitive { function, arguments, is_distinct: self.is_distinct, order, filter: self.filter.clone() };
        Ok(Value::new(self.collector.collect(primitive)?, storage))
    }

    fn run_named(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        self.run(self.library.session.aggregate_functions()[name].clone(), arguments, Vec::new())
    }

    fn count(&mut self, value: Value) -> Result<Value> {
        let value = match value.kind {
            Kind::Unknown => self.library.convert(value, Kind::Text)?,
            _ if self.is_distinct => self.library.equality_key(value)?,
            _ => value,
        };
        self.run_named("count", vec![value])
    }

    fn sum(&mut self, value: Value) -> Result<Value> {
        let library = self.library;
        let value = match value.kind {
            _ if value.storage.is_null() => library.convert(value, Kind::Integer)?,
            Kind::Integer | Kind::Numeric | Kind::Float => library.in_usual_storage(value)?,
            Kind::Interval | Kind::Time => return self.sum_of_intervals(library.convert(value, Kind::Interval)?),
            Kind::Boolean => {
                refuse!("true and false cannot be added up; write `count(*) filter (where x)`, or `x::integer`")
            }
            kind => refuse!(
                "only numbers and intervals can be added up, and this is {kind}; cast it, as in `x::numeric`, or declare its type in `columns`"
            ),
        };
        let mut total = value.picked(Expr::default());
        if let Some(places) = value.places().filter(|places| places.constant().is_none()) {
            let of_values = library.case(vec![value.expr.clone().is_null()], vec![Value::null(), places])?;
            total.notes.places = Some(self.run_named("max", vec![of_values])?).into();
        }
        let Value { expr, storage, .. } = self.run(sum::sum(), vec![value], Vec::new())?;
        Ok(Value { expr, storage, ..total })
    }

    fn sum_of_intervals(&mut self, interval: Value) -> Result<Value> {
        if self.is_distinct {
            refuse!("`distinct` does not go with a sum of intervals; select the distinct rows first");
        }
        let (library, parts) = (self.library, [interval.clone()]);
        let sums = [
            self.sum(library.apply("months", parts.clone(), |it: Interval| it.months)?)?,
            self.sum(library.apply("days", parts.clone(), |it: Interval| it.days)?)?,
            self.sum(library.apply("micros", parts, |it: Interval| it.micros)?)?,
        ];
        let total = self.library.apply("interval", sums, |months: i64, days: i64, micros: i64| Interval {
            months,
            days,
            micros,
        })?;
        Ok(total.shown(interval.notes.show))
    }

    fn extreme(&mut self, name: &str, value: Value) -> Result<Value> {
        Library::refuse_unordered(&value)?;
        self.is_distinct = false;
        match value.kind {
            _ if value.storage.is_null() => Ok(value),
            Kind::Json | Kind::Jsonb => {
                refuse!("JSON has no least or greatest value here; take a value out with `->>`, and cast it")
            }
            // Bytes that sort by the interval's length, and hold its parts too.
            Kind::Interval => {
                let packed = self.library.apply("packed", [value.clone()], |it: Interval| {
                    [it.length() ^ i128::MIN, it.months.into(), it.days.into(), it.micros.into()]
                        .map(i128::to_be_bytes)
                        .concat()
                })?;
                let unpacked =
                    self.library.apply("unpacked", [self.run_named(name, vec![packed])?], |bytes: &[u8]| {
                        let part = |at: usize| {
                            bytes
                                .as_chunks()
                                .0
                                .get(at)
                                .map(|part| i128::from_be_bytes(*part) as i64)
                                .or_refuse(OUT_OF_RANGE)
                        };
                        Ok(Interval { months: part(1)?, days: part(2)?, micros: part(3)? })
                    })?;
                Ok(unpacked.shown(value.notes.show))
            }
            _ => {
                let Value { expr, storage, .. } = self.run_named(name, vec![value.clone()])?;
                Ok(Value { storage, ..value.picked(expr) })
            }
        }
    }

    /// Exact for exact numbers: (n Σx² − (Σx)²) / n(n − 1).
    fn spread(&mut self, name: &str, value: Value) -> Result<Value> {
        let library = self.library;
        if !value.kind.is_number() && !value.storage.is_null() {
            refuse!("the function takes numbers, and is given {}; cast it, as in `x::numeric`", value.kind);
        } else if value.kind == Kind::Float || self.is_distinct {
            return self.run_named(name, vec![library.convert(value, Kind::Float)?]);
        }
        let value = library.convert(value, Kind::Numeric)?.with_notes(Notes::default());
        let wide = library.store(value.clone(), &DataType::Decimal256(decimal::WIDE_DIGITS, value.scale()))?;
        let squares = self.sum(library.call("*", [wide.clone(), wide.clone()])?)?;
        let (is_sample, is_root) = (name.ends_with("samp"), name.starts_with("stddev"));
        library.apply(
            name,
            [self.count(value)?, self.sum(wide)?, squares],
            move |count: i64, sum: Decimal, squares: Decimal| {
                let pairs = Decimal::from(count).times((count - i64::from(is_sample)).into())?;
                if pairs.is_zero() {
                    return Ok(None);
                }
                let spread = squares.times(count.into())?.plus(sum.times(sum)?.negated())?;
                let variance = if spread.units.is_positive() { spread.divided(pairs)? } else { 0.into() };
                Ok(Some(if is_root {
                    square_root(variance)?.rounded(variance.scale.into(), Rounding::HalfAway)?
                } else {
                    variance
                }))
            },
        )
    }

    /// One whose name PostgreSQL lacks, or on which the two agree.
    fn borrow(&mut self, call: Aggregation) -> Result<Value> {
        let (library, name) = (self.library, call.name);
        let is_statistic = name == "corr" || name.starts_with("covar") || name.starts_with("regr_");
        let fit = |value: Value| match value.kind {
            kind if is_statistic && (kind.is_number() || kind == Kind::Unknown) => library.convert(value, Kind::Float),
            Kind::Integer if name == "median" => library.convert(value, Kind::Float),
            // A median may lie half way between two values.
            Kind::Numeric if name == "median" => {
                let value = library.for_output(value)?;
                let storage = decimal::storage(decimal::NARROW_DIGITS.into(), value.scale() + 1, false);
                if value.kind == Kind::Float { Ok(value) } else { library.store(value, &storage) }
            }
            _ if is_statistic || name == "median" && value.kind == Kind::Text => {
                refuse!("the function takes numbers, and is given ({})", kinds_of(&[value]))
            }
            _ => library.for_output(value),
        };
        let arguments = call.arguments.into_iter().map(fit).collect::<Result<_>>()?;
        let mut order = call.order;
        if order.is_empty() && name.ends_with("_value") {
            order.extend(self.collector.position().map(SortKey::ascending));
        }
        let order =
            order.iter().map(|key| Ok(key.by(library.sort_key(key.value.clone())?.expr))).collect::<Result<_>>()?;
        let result = self.run(library.session.aggregate_functions()[name].clone(), arguments, order)?;
        if result.storage == DataType::UInt64 { library.convert(result, Kind::Integer) } else { Ok(result) }
    }
}
