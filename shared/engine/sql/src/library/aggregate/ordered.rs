//! Aggregates that depend on the order of their rows. Each gathers an array, and sorts that.

use datafusion::arrow::compute::SortOptions;

use super::{Aggregation, Builder};
use crate::{
    data::decimal::{self, Decimal, Rounding},
    kernel,
    library::{
        Library, SortKey,
        align::constant_decimal,
        array::cardinality,
        lists::{Lists, comparable},
    },
    refusal::{OrRefuse, Result, refuse},
    value::{Kind, Notes, Show, Value},
};

/// Enough for a value that lies a whole percent of the way between two others.
const PERCENTILE_PLACES: i8 = 2;

impl Builder<'_> {
    fn array(&mut self, item: Value, mut order: Vec<SortKey>) -> Result<Value> {
        let (library, is_distinct) = (self.library, std::mem::take(&mut self.is_distinct));
        if is_distinct {
            // Sorting only finds the repeats here, so even text of a doubtful order may be sorted.
            order.push(SortKey::ascending(item.clone().with_notes(Notes::default())));
        } else if order.is_empty() {
            order.extend(self.collector.position().map(SortKey::ascending));
        }
        if order.is_empty() {
            let array = self.run_named("array_agg", vec![item.clone()])?;
            return Ok(Library::array_like(library.in_usual_storage(array)?, &item));
        }
        let keyed = self.run_named("array_agg", vec![library.with_keys(item.clone(), &order)?])?;
        Ok(library.sorted(keyed, &item, &order, is_distinct))
    }

    pub(super) fn gather(&mut self, call: Aggregation) -> Result<Value> {
        let (library, first) = (self.library, call.arguments[0].clone());
        let mut order = call.order;
        if call.is_distinct && order.is_empty() {
            order.push(SortKey::ascending(first.clone().with_notes(Notes::default())));
        }
        let json = if call.name.starts_with("jsonb") { Kind::Jsonb } else { Kind::Json };
        match call.name {
            "array_agg" => self.array(library.for_output(first)?, order),
            "string_agg" => {
                let (text, separator) =
                    (library.convert(first, Kind::Text)?, library.convert(call.arguments[1].clone(), Kind::Text)?);
                separator.constant().or_refuse("the separator of `string_agg` must be a constant or a parameter")?;
                self.filter = Some(text.expr.clone().is_not_null());
                let separator = library.call("coalesce", [separator, Value::quoted("")])?;
                library.call("array_to_string", [self.array(text, order)?, separator])
            }
            "json_agg" | "jsonb_agg" => {
                let items = self.array(library.as_json(first)?, order)?;
                library.convert(library.json_of_items(items, ["[", ", ", "]"])?, json)
            }
            _ => {
                let members = self.array(library.json_member(first, call.arguments[1].clone())?, order)?;
                library.convert(library.json_of_items(members, ["{ ", ", ", " }"])?, json)
            }
        }
    }

    pub(super) fn within_group(&mut self, call: Aggregation) -> Result<Value> {
        let library = self.library;
        let [key] = &call.order[..] else { refuse!("`within group` takes one key to order by") };
        if call.name.starts_with("approx_") {
            let arguments = [vec![key.value.clone()], call.arguments].concat();
            return self.borrow(Aggregation { arguments, is_within_group: false, ..call });
        }
        self.filter = Some(key.value.expr.clone().is_not_null());
        let item = if key.value.kind == Kind::Unknown {
            library.convert(key.value.clone(), Kind::Numeric)?
        } else {
            key.value.clone()
        };
        let sorted = self.array(item.clone(), call.order.clone())?;
        let percentile = |share: Value| match call.name {
            "percentile_cont" => library.continuous(&sorted, &item, fraction(library, share)?),
            _ => library.discrete(&sorted, &item, fraction(library, share)?),
        };
        match (call.name, &call.arguments[..]) {
            ("mode", []) => Ok(item.picked(commonest(sorted.clone(), &item).expr)),
            ("percentile_cont" | "percentile_disc", [share]) => match library.constant_items(share)? {
                Some(shares) => {
                    let array = library.array_of(shares.into_iter().map(percentile).collect::<Result<_>>()?)?;
                    library.case(vec![sorted.expr.clone().is_not_null()], vec![array, Value::null()])
                }
                None => percentile(share.clone()),
            },
            _ => refuse!(
                "`within group` goes with `mode()`, `percentile_cont(0.5)` and `percentile_disc(0.5)`; for others, put `order by` inside the brackets"
            ),
        }
    }
}

fn fraction(library: &Library, share: Value) -> Result<Value> {
    let share = library.convert(share, Kind::Numeric)?;
    match constant_decimal(&share) {
        _ if share.is_null() => Ok(share),
        Some(constant) if (0.0..=1.0).contains(&constant.to_float()) => {
            Ok(Library::decimal_literal(constant.trimmed()))
        }
        _ => refuse!("a percentile must be a constant or a parameter from 0 to 1"),
    }
}

/// Of several, the first.
fn commonest(sorted: Value, item: &Value) -> Value {
    kernel::call("mode", vec![sorted], item.storage.clone(), |batch| {
        let lists = Lists::of(batch, 0);
        let keys = comparable(std::slice::from_ref(lists.items()), &[SortOptions::default()])?;
        lists.pick(|_, range| {
            let positions: Vec<_> = range.collect();
            Ok(positions
                .chunk_by(|a, b| keys.row(*a) == keys.row(*b))
                .rev()
                .max_by_key(|run| run.len())
                .map(|run| run[0]))
        })
    })
}

impl Library {
    fn nth(&self, sorted: &Value, item: &Value, position: Value) -> Result<Value> {
        Ok(item.picked(self.item_at(sorted.clone(), position)?.expr))
    }

    fn discrete(&self, sorted: &Value, item: &Value, share: Value) -> Result<Value> {
        // In floats, as PostgreSQL does, where 0.1 of 30 rows is just over 3.
        let position = |share: f64, count: i64| ((share * count as f64).ceil() as i64).max(1);
        self.nth(sorted, item, self.apply("position", [share, cardinality(sorted.clone())?], position)?)
    }

    fn continuous(&self, sorted: &Value, item: &Value, share: Value) -> Result<Value> {
        if !item.kind.is_number() && item.kind != Kind::Interval {
            refuse!("`percentile_cont` takes numbers or intervals; for {}, write `percentile_disc`", item.kind);
        }
        let (one, places) = (Value::literal(1_i64), share.scale().max(PERCENTILE_PLACES));
        let steps = self.call("-", [cardinality(sorted.clone())?, one.clone()])?;
        let position = self.call("+", [self.call("*", [share, steps])?, one])?;
        let (below, above) = (self.call("floor", [position.clone()])?, self.call("ceil", [position.clone()])?);
        let (low, high) = (self.nth(sorted, item, below.clone())?, self.nth(sorted, item, above)?);
        let (low, high) =
            if item.kind == Kind::Integer { (self.convert(low, Kind::Numeric)?, high) } else { (low, high) };
        let rise = self.call("*", [self.call("-", [high, low.clone()])?, self.call("-", [position, below])?])?;
        let between = self.call("+", [low, rise])?;
        if between.kind != Kind::Numeric {
            return Ok(between);
        }
        let scale = item.scale().saturating_add(places).min(decimal::LOOSE_SCALE);
        let storage = decimal::storage(decimal::NARROW_DIGITS.into(), scale, false);
        let exact = kernel::map("percentile", vec![between], storage, move |number: Decimal| {
            number.rounded(scale.into(), Rounding::HalfAway)
        });
        // As text it is a float in PostgreSQL, with no zeros at the end.
        self.with_least_places(exact.shown(if item.storage.is_integer() { Show::Float } else { item.notes.show }))
    }
}
