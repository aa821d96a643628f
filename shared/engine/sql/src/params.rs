//! Parameters enter the plan as typed values, and never as text of the SQL.

use std::{collections::HashMap, sync::Arc};

use chrono::{DateTime, NaiveDate};
use chrono_tz::Tz;
use datafusion::{
    arrow::{
        array::{Array, ListArray},
        datatypes::{DataType, TimeUnit},
    },
    common::{DFSchema, Result, ScalarValue, plan_datafusion_err, plan_err},
    logical_expr::{
        Expr, ScalarUDF, Volatility, create_udf, lit,
        planner::{ExprPlanner, PlannerResult, RawScalarExpr},
    },
};
use reportq_catalog::{Definition, Literal, Param, ParamType, Params, Value};
use reportq_table::{Run, conform};

/// `$name` is parsed into a call of this, which [`Binder`] replaces. DataFusion's own placeholders are typed too late.
pub(crate) const FUNCTION: &str = "reportq_parameter";
/// `x = any($list)` and `x in ($list)` become a call of this, and then `x in (…)`, which converts types as `=` does.
pub(crate) const IS_IN: &str = "reportq_is_in";

pub(crate) fn functions() -> [Arc<ScalarUDF>; 2] {
    let unbound = || Arc::new(|_: &[_]| plan_err!("a parameter was not bound"));
    [FUNCTION, IS_IN]
        .map(|name| Arc::new(create_udf(name, Vec::new(), DataType::Null, Volatility::Volatile, unbound())))
}

/// A value of the right type for each parameter, for planning without a request. `text` is for those with no example.
pub fn stand_ins(definition: &Definition, text: Option<&str>) -> Params {
    definition.params.iter().map(|(name, param)| (name.clone(), stand_in(param, text))).collect()
}

fn stand_in(param: &Param, text: Option<&str>) -> Value {
    let value = match (param.kind, param.default.iter().chain(param.choices.iter().flatten()).next()) {
        (ParamType::Text, Some(Literal::Text(example))) => Value::Text(example.clone()),
        (ParamType::Text, _) => text.map_or(Value::Null, |text| Value::Text(text.into())),
        (ParamType::Integer, _) => Value::Integer(1),
        (ParamType::Decimal, _) => Value::Decimal(1.into()),
        (ParamType::Boolean, _) => Value::Boolean(true),
        (ParamType::Date, _) => Value::Date(NaiveDate::default()),
        (ParamType::Timestamp, _) => Value::Timestamp(DateTime::UNIX_EPOCH),
    };
    if param.list { Value::List(vec![value]) } else { value }
}

#[derive(Debug)]
pub(crate) struct Binder(HashMap<String, ScalarValue>);

impl Binder {
    pub fn new(run: &Run) -> Result<Self> {
        let bind = |(name, param): (&String, &Param)| {
            let value = run.params.get(name).ok_or_else(|| plan_datafusion_err!("`${name}` has no value"))?;
            Ok((name.clone(), typed(value, param, run.timezone)?))
        };
        run.definition.params.iter().map(bind).collect::<Result<_>>().map(Self)
    }
}

impl ExprPlanner for Binder {
    fn plan_scalar(&self, call: RawScalarExpr, _: &DFSchema) -> Result<PlannerResult<RawScalarExpr>> {
        let planned = match (call.func.name(), &call.args[..]) {
            (FUNCTION, [Expr::Literal(name, _)]) => {
                name.try_as_str().flatten().and_then(|name| self.0.get(name)).cloned().map(lit)
            }
            (IS_IN, [item, Expr::Literal(ScalarValue::List(list), _)]) => Some(is_in(item, list)?),
            _ => None,
        };
        Ok(planned.map_or(PlannerResult::Original(call), PlannerResult::Planned))
    }
}

fn is_in(item: &Expr, list: &ListArray) -> Result<Expr> {
    let values = list.values();
    let values =
        (0..values.len()).map(|at| ScalarValue::try_from_array(values, at).map(lit)).collect::<Result<Vec<_>>>()?;
    Ok(match values[..] {
        _ if list.is_null(0) => lit(ScalarValue::Boolean(None)),
        [] => lit(false),
        _ => item.clone().in_list(values, false),
    })
}

fn typed(value: &Value, param: &Param, zone: Tz) -> Result<ScalarValue> {
    let items = match value {
        Value::List(items) => items,
        single => std::slice::from_ref(single),
    };
    let data_type = match param.kind {
        ParamType::Text => DataType::Utf8,
        ParamType::Integer => DataType::Int64,
        ParamType::Decimal => decimal_type(items),
        ParamType::Boolean => DataType::Boolean,
        ParamType::Date => DataType::Date32,
        ParamType::Timestamp => conform::instant(TimeUnit::Microsecond, zone),
    };
    let scalar = |item: &Value| match item {
        Value::Null => ScalarValue::try_from(&data_type),
        item => ScalarValue::try_from_string(item.to_string(), &data_type),
    };
    match value {
        Value::List(_) => Ok(ScalarValue::List(ScalarValue::new_list_nullable(
            &items.iter().map(scalar).collect::<Result<Vec<_>>>()?,
            &data_type,
        ))),
        Value::Null if param.list => Ok(ScalarValue::new_null_list(data_type, true, 1)),
        single => scalar(single),
    }
}

/// The narrowest type that holds every one of `values` exactly.
fn decimal_type(values: &[Value]) -> DataType {
    let (mut whole, mut scale) = (1, 0);
    for value in values {
        if let Value::Decimal(number) = value {
            whole = whole.max(number.digits() as i64 - number.fractional_digit_count());
            scale = scale.max(number.fractional_digit_count());
        }
    }
    match whole + scale {
        digits @ ..=38 => DataType::Decimal128(digits as u8, scale as i8),
        digits => DataType::Decimal256(digits as u8, scale as i8),
    }
}
