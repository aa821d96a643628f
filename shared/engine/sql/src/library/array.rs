//! The functions and operators of arrays, which have one dimension and start at 1.

use std::{cmp::Ordering, sync::Arc};

use datafusion::{
    arrow::{
        array::{Array, BooleanArray, DynComparator, Int64Array, make_comparator},
        compute::{SortOptions, interleave},
        datatypes::DataType,
    },
    common::ScalarValue,
    logical_expr::{Expr, Operator},
};

use super::{
    ANY, Library, Purpose,
    lists::{Lists, lists_of},
};
use crate::{
    kernel::{self, Batch},
    refusal::{Result, refuse},
    value::{
        Kind::{self, Integer, Text},
        Places, Value,
    },
};

type Texts = Vec<Option<String>>;

pub(super) fn register(library: &mut Library) {
    const ARRAY: Kind = Kind::Array;
    library.define("cardinality", [ARRAY], |_, [array]| cardinality(array));
    for (name, is_upper) in [("array_length", true), ("array_upper", true), ("array_lower", false)] {
        let bound = move |length: i64, dimension: i64| {
            (length > 0 && dimension == 1).then_some(if is_upper { length } else { 1 })
        };
        library.define(name, [ARRAY, Integer], move |library, [array, dimension]| {
            library.apply(name, [cardinality(array)?, dimension], bound)
        });
    }
    library.define("array_length", [ARRAY], |_, [array]| cardinality(array));
    for name in ["array_cat", "array_append", "array_prepend"] {
        library.define(name, [ANY, ANY], move |library, [a, b]| match name {
            "array_append" => library.join_arrays([a, library.array_of(vec![b])?]),
            "array_prepend" => library.join_arrays([library.array_of(vec![a])?, b]),
            _ => library.join_arrays([a, b]),
        });
    }
    library.define("array_position", [ANY, ANY], |library, [array, item]| {
        Ok(kernel::call("array_position", library.with_item(array, item)?, DataType::Int64, |batch| {
            let (lists, compare) = (Lists::of(batch, 0), against_item(batch)?);
            let position = |row| lists.range(row)?.position(|at| compare(at, batch.index(1, row)).is_eq());
            Ok(Arc::new((0..batch.rows).map(|row| position(row).map(|at| at as i64 + 1)).collect::<Int64Array>()))
        }))
    });
    library.define("array_remove", [ANY, ANY], |library, [array, item]| {
        let arguments = library.with_item(array, item)?;
        let like = arguments[0].clone();
        let removed = kernel::call("array_remove", arguments, like.storage.clone(), |batch| {
            let (lists, compare) = (Lists::of(batch, 0), against_item(batch)?);
            lists.select(lists.items(), |row, range| {
                Ok(Some(range.filter(|at| compare(*at, batch.index(1, row)).is_ne()).collect()))
            })
        });
        Ok(like.picked(removed.expr))
    });
    library.define("@>", [ARRAY; 2], |library, [whole, part]| library.shares(whole, part, true));
    library.define("<@", [ARRAY; 2], |library, [part, whole]| library.shares(whole, part, true));
    library.define("&&", [ARRAY; 2], |library, [a, b]| library.shares(a, b, false));

    library.define("array_to_string", [ARRAY, Text], |library, [array, separator]| {
        library.call("array_to_string", [array, separator, Value::null()])
    });
    library.define("array_to_string", [ARRAY, Text, Text], |library, [array, separator, null]| {
        library.apply(
            "array_to_string",
            [library.printed_items(array)?, separator, null],
            |items: Texts, separator: &str, null: Option<&str>| {
                items.iter().filter_map(|item| item.as_deref().or(null)).collect::<Vec<_>>().join(separator)
            },
        )
    });
    library.add("string_to_array", |text: &str, separator: Option<&str>| split(text, separator, None));
    library.add("string_to_array", split);
}

fn split(text: &str, separator: Option<&str>, null: Option<&str>) -> Texts {
    let pieces: Vec<String> = match separator {
        _ if text.is_empty() => Vec::new(),
        None => text.chars().map(String::from).collect(),
        Some("") => vec![text.to_owned()],
        Some(separator) => text.split(separator).map(str::to_owned).collect(),
    };
    pieces.into_iter().map(|piece| Some(piece).filter(|piece| Some(piece.as_str()) != null)).collect()
}

pub(super) fn cardinality(array: Value) -> Result<Value> {
    if Kind::of(&array.item_storage()) == Kind::Array {
        refuse!("an array of arrays has no dimensions here; write `list_length(x)` for the count of its items");
    }
    Ok(kernel::call("cardinality", vec![array], DataType::Int64, |batch| {
        let lists = Lists::of(batch, 0);
        Ok(Arc::new(
            (0..batch.rows).map(|row| lists.range(row).map(|range| range.len() as i64)).collect::<Int64Array>(),
        ))
    }))
}

/// Compares an item of the first argument with a row of the second.
fn against_item(batch: &Batch) -> Result<DynComparator> {
    Ok(make_comparator(Lists::of(batch, 0).items(), &batch.arrays[1], SortOptions::default())?)
}

impl Library {
    pub fn array_of(&self, items: Vec<Value>) -> Result<Value> {
        if items.iter().all(|item| item.storage.is_null()) {
            let nulls = vec![ScalarValue::Null; items.len()];
            return Ok(Value::literal(ScalarValue::List(ScalarValue::new_list_nullable(&nulls, &DataType::Null))));
        }
        let items = items.into_iter().map(|item| if item.storage.is_null() { Ok(item) } else { self.for_output(item) });
        let items = self.align(items.collect::<Result<_>>()?, Purpose::Combine)?;
        let like = items[0].clone().with_notes(Self::joint_notes(&items, |_| Ok(Places::Unknown))?);
        let array = kernel::call("array", items, DataType::new_list(like.storage.clone(), true), |batch| {
            let (count, arrays): (_, Vec<_>) = (batch.arrays.len(), batch.arrays.iter().map(AsRef::as_ref).collect());
            let picks: Vec<_> =
                (0..batch.rows).flat_map(|row| (0..count).map(move |at| (at, batch.index(at, row)))).collect();
            lists_of(interleave(&arrays, &picks)?, std::iter::repeat_n(Some(count), batch.rows))
        });
        Ok(Self::array_like(array, &like))
    }

    /// `None` unless the array is a constant, and not null.
    pub fn constant_items(&self, array: &Value) -> Result<Option<Vec<Value>>> {
        let Some(ScalarValue::List(list)) = array.constant().filter(|list| !list.is_null()) else { return Ok(None) };
        let items = list.value(0);
        (0..items.len())
            .map(|at| Ok(Value::literal(ScalarValue::try_from_array(&items, at)?)))
            .collect::<Result<_>>()
            .map(Some)
    }

    /// An array and a value of the type of its items.
    fn with_item(&self, array: Value, item: Value) -> Result<Vec<Value>> {
        let array = self.convert(array, Kind::Array)?;
        let item =
            if item.storage.is_null() && array.item_storage().is_null() { self.convert(item, Text)? } else { item };
        let [like, item] = self
            .align(vec![self.item_of(&array), item], Purpose::Compare)?
            .try_into()
            .expect("two values were aligned");
        Ok(vec![self.map_items(array, |own| self.convert_like(own, &like))?, item])
    }

    pub fn item_at(&self, array: Value, index: Value) -> Result<Value> {
        let array = self.convert(array, Kind::Array)?;
        let like = self.item_of(&array);
        let item = kernel::call("item", vec![array, self.convert(index, Integer)?], like.storage.clone(), |batch| {
            Lists::of(batch, 0).pick(|row, mut range| {
                Ok(batch
                    .read::<i64>(1, row)?
                    .filter(|index| *index > 0)
                    .and_then(|index| range.nth(index as usize - 1)))
            })
        });
        Ok(like.picked(item.expr))
    }

    pub fn slice(&self, array: Value, first: Value, last: Value) -> Result<Value> {
        let arguments = self.converted(vec![array, first, last], &[Kind::Array, Integer, Integer])?;
        let like = arguments[0].clone();
        let slice = kernel::call("slice", arguments, like.storage.clone(), |batch| {
            let lists = Lists::of(batch, 0);
            lists.select(lists.items(), |row, range| {
                let bounds = batch.read::<i64>(1, row)?.zip(batch.read::<i64>(2, row)?);
                Ok(bounds
                    .map(|(first, last)| range.take(last.max(0) as usize).skip(first.max(1) as usize - 1).collect()))
            })
        });
        Ok(like.picked(slice.expr))
    }

    /// One side may be a single item. A null array adds nothing.
    pub(super) fn join_arrays(&self, sides: [Value; 2]) -> Result<Value> {
        let as_array = |side: Value| match side.kind {
            Kind::Array | Kind::Unknown => self.convert(side, Kind::Array),
            _ => self.array_of(vec![side]),
        };
        let arrays = self.align_items(sides.into_iter().map(as_array).collect::<Result<_>>()?, Purpose::Compare)?;
        let like = arrays[0].clone().with_notes(Self::joint_notes(&arrays, |_| Ok(Places::Unknown))?);
        let joined = kernel::call("||", arrays, like.storage.clone(), |batch| {
            let sides = [Lists::of(batch, 0), Lists::of(batch, 1)];
            let ranges =
                |row| [0, 1].into_iter().filter_map(|side| Some((side, sides[side].range(row)?))).collect::<Vec<_>>();
            let picks: Vec<_> =
                (0..batch.rows).flat_map(ranges).flat_map(|(side, range)| range.map(move |at| (side, at))).collect();
            let lengths =
                (0..batch.rows).map(|row| ranges(row).into_iter().map(|(_, range)| range.len()).reduce(|a, b| a + b));
            lists_of(interleave(&[sides[0].items(), sides[1].items()], &picks)?, lengths)
        });
        Ok(like.picked(joined.expr))
    }

    /// Whether all the items of `part`, or any, are in `whole`.
    fn shares(&self, whole: Value, part: Value, needs_all: bool) -> Result<Value> {
        let arrays = self.align_items(vec![whole, part], Purpose::Compare)?;
        let keys = arrays.into_iter().map(|array| self.equality_key(array)).collect::<Result<_>>()?;
        Ok(kernel::call(&format!("shares {needs_all}"), keys, DataType::Boolean, move |batch| {
            let (whole, part) = (Lists::of(batch, 0), Lists::of(batch, 1));
            let compare = make_comparator(whole.items(), part.items(), SortOptions::default())?;
            let shares = |row| {
                let (among, mut wanted) = (whole.range(row)?, part.range(row)?);
                let is_found = |at| part.items().is_valid(at) && among.clone().any(|own| compare(own, at).is_eq());
                Some(if needs_all { wanted.all(is_found) } else { wanted.any(is_found) })
            };
            Ok(Arc::new((0..batch.rows).map(shares).collect::<BooleanArray>()))
        }))
    }

    /// `value operator any(array)`.
    pub fn compare_with_any(&self, operator: Operator, value: Value, array: Value) -> Result<Expr> {
        let value = if array.notes.is_uuid { self.spelled_as_uuid(value)? } else { value };
        let array = self.convert(array, Kind::Array)?;
        if let Some(items) = self.constant_items(&array)? {
            // The items of '{1,2}' have no type of their own.
            let items =
                items.into_iter().map(|item| if item.kind == Text { item.of_kind(Kind::Unknown) } else { item });
            return match operator {
                Operator::Eq => self.is_in(value, items.collect()),
                _ => Ok(super::any(
                    items.map(|item| self.compare(operator, value.clone(), item)).collect::<Result<_>>()?,
                )),
            };
        }
        if !matches!(operator, Operator::Eq | Operator::NotEq) {
            Self::refuse_unordered(&value)?;
        }
        let keys =
            self.with_item(array, value)?.into_iter().map(|side| self.equality_key(side)).collect::<Result<_>>()?;
        let holds = move |order: Ordering| match operator {
            Operator::Eq => order.is_eq(),
            Operator::Lt => order.is_lt(),
            Operator::LtEq => order.is_le(),
            Operator::Gt => order.is_gt(),
            Operator::GtEq => order.is_ge(),
            _ => order.is_ne(),
        };
        let any = kernel::call(&format!("{operator} any"), keys, DataType::Boolean, move |batch| {
            let (lists, compare) = (Lists::of(batch, 0), against_item(batch)?);
            let any = |row| {
                let own = batch.index(1, row);
                let results = lists.range(row)?.map(|at| {
                    (lists.items().is_valid(at) && batch.arrays[1].is_valid(own))
                        .then(|| holds(compare(at, own).reverse()))
                });
                let results: Vec<_> = results.collect();
                if results.contains(&Some(true)) { Some(true) } else { (!results.contains(&None)).then_some(false) }
            };
            Ok(Arc::new((0..batch.rows).map(any).collect::<BooleanArray>()))
        });
        Ok(any.expr)
    }
}
