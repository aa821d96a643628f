//! Expressions that give one of several values.

use datafusion::logical_expr::{Case, Expr, Operator};

use super::{ANY, Library, align::Purpose};
use crate::{
    refusal::Result,
    value::{Kind, Places, Value},
};

pub(super) fn register(library: &mut Library) {
    library.define_variadic("coalesce", Library::coalesce);
    library.define_variadic("greatest", |library, values| library.extreme("greatest", values));
    library.define_variadic("least", |library, values| library.extreme("least", values));
    library.define("nullif", [ANY, ANY], |library, [value, other]| {
        let are_equal = library.compare(Operator::Eq, value.clone(), other.clone())?;
        let value = if value.kind == Kind::Unknown {
            library.align(vec![value, other], Purpose::Compare)?.remove(0)
        } else {
            value
        };
        library.case(vec![are_equal], vec![Value::null(), value])
    });
}

/// `results` has one more than `conditions`: the value where none holds.
fn case_of(conditions: &[Expr], results: Vec<Value>) -> Expr {
    let mut results: Vec<_> = results.into_iter().map(|result| Box::new(result.expr)).collect();
    let otherwise = results.pop();
    Expr::Case(Case::new(None, conditions.iter().cloned().map(Box::new).zip(results).collect(), otherwise))
}

impl Library {
    pub fn case(&self, conditions: Vec<Expr>, results: Vec<Value>) -> Result<Value> {
        let results = self.align(results, Purpose::Combine)?;
        let notes = Self::joint_notes(&results, |places| Ok(Places::PerRow(case_of(&conditions, places).into())))?;
        let like = results[0].picked(Expr::default());
        Ok(if like.storage.is_null() { like } else { Value { expr: case_of(&conditions, results), notes, ..like } })
    }

    fn coalesce(&self, values: Vec<Value>) -> Result<Value> {
        let mut values = self.align(values, Purpose::Combine)?;
        let last = values.pop().expect("the overload takes one value or more");
        values.retain(|value| !value.is_null());
        values.push(last);
        if values.len() == 1 || values[0].constant().is_some() {
            return Ok(values.remove(0));
        }
        let conditions: Vec<_> =
            values[..values.len() - 1].iter().map(|value| value.expr.clone().is_not_null()).collect();
        let notes = Self::joint_notes(&values, |places| Ok(Places::PerRow(case_of(&conditions, places).into())))?;
        let like = values[0].picked(Expr::default());
        Ok(Value { expr: self.borrowed_call("coalesce", values)?.expr, notes, ..like })
    }

    fn extreme(&self, name: &str, values: Vec<Value>) -> Result<Value> {
        let values = self.align(values, Purpose::Combine)?;
        values.iter().try_for_each(Self::refuse_unordered)?;
        if values[0].storage.is_null() {
            return Ok(Value::null());
        }
        let keys = values.iter().map(|value| self.equality_key(value.clone())).collect::<Result<Vec<_>>>()?;
        let extreme = self.borrowed_call(name, keys.clone())?.expr;
        let conditions =
            || keys[..keys.len() - 1].iter().map(|key| key.expr.clone().eq(extreme.clone())).collect::<Vec<_>>();
        if keys[0].storage != values[0].storage && values.len() > 1 {
            return self.case(conditions(), values);
        }
        let places = |places: Vec<_>| {
            Ok(if places.len() > 1 { Places::PerRow(case_of(&conditions(), places).into()) } else { Places::Unknown })
        };
        let notes = Self::joint_notes(&values, places)?;
        Ok(if values.len() == 1 { values[0].clone() } else { values[0].picked(extreme).with_notes(notes) })
    }
}
