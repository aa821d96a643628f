//! DataFusion's own functions: those that agree with PostgreSQL's, and those whose names PostgreSQL does not have.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::{DataType, Field, FieldRef},
    logical_expr::{
        ReturnFieldArgs,
        type_coercion::functions::{UDFCoercionExt, fields_with_udf},
    },
};
use reportq_table::conform;

use super::{Library, kinds_of};
use crate::{
    refusal::{Refusal, Result},
    value::{Kind, Value},
};

/// PostgreSQL gives another answer under these names, or they tell of the engine and not of the data.
const TAKEN_OUT: [&str; 15] = [
    "array_dims",
    "array_ndims",
    "array_positions",
    "array_replace",
    "array_sort",
    "arrow_field",
    "arrow_metadata",
    "cast_to_type",
    "file_row_index",
    "generate_series",
    "input_file_name",
    "position",
    "try_cast_to_type",
    "version",
    "with_metadata",
];

fn fields_of(values: &[Value]) -> Vec<FieldRef> {
    values.iter().map(|value| Arc::new(Field::new("", value.storage.clone(), true))).collect()
}

fn unfit(arguments: &[Value]) -> Refusal {
    Refusal::new(format!("the function does not take ({}); check its arguments, or add a cast", kinds_of(arguments)))
}

impl Library {
    pub(super) fn borrowed_names(&self) -> impl Iterator<Item = &str> {
        self.session.scalar_functions().keys().map(String::as_str).filter(|name| !TAKEN_OUT.contains(name))
    }

    /// Offers DataFusion's function under PostgreSQL's signature.
    pub(super) fn adopt<const N: usize>(&mut self, name: &'static str, takes: [Kind; N]) {
        self.define(name, takes, move |library, arguments| library.borrowed_call(name, arguments.into()));
    }

    /// It sees each value as the file would.
    pub(super) fn borrow(&self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let shown = |value: Value| if value.storage.is_null() { Ok(value) } else { self.for_output(value) };
        self.borrowed_call(name, arguments.into_iter().map(shown).collect::<Result<_>>()?)
    }

    pub(super) fn borrowed_call(&self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let function = self.session.scalar_functions().get(name).ok_or_else(|| unfit(&arguments))?;
        let arguments = self.coerced(arguments, &**function)?;
        let constants: Vec<_> = arguments.iter().map(Value::constant).collect();
        let returned = function.return_field_from_args(ReturnFieldArgs {
            arg_fields: &fields_of(&arguments),
            scalar_arguments: &constants,
        });
        let storage = returned.map_err(|_| unfit(&arguments))?.data_type().clone();
        let result = Value::new(function.call(arguments.into_iter().map(|argument| argument.expr).collect()), storage);
        match result.storage {
            DataType::Timestamp(unit, Some(_)) => self.store(result, &conform::instant(unit, self.timezone)),
            _ => Ok(result),
        }
    }

    /// A struct's field, in any letter case, or a map's value.
    pub fn field(&self, record: Value, key: Value) -> Result<Value> {
        let DataType::Struct(fields) = &record.storage else { return self.borrow("get_field", vec![record, key]) };
        let (wanted, names) =
            (key.constant_text().unwrap_or_default(), Vec::from_iter(fields.iter().map(|field| field.name().as_str())));
        match names
            .iter()
            .find(|name| **name == wanted)
            .or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(wanted)))
        {
            Some(name) => self.borrow("get_field", vec![record.clone(), Value::quoted(name)]),
            None => Err(Refusal::new(format!("there is no field `{wanted}`; the fields are {}", names.join(", ")))),
        }
    }

    pub(super) fn coerced(&self, arguments: Vec<Value>, function: &impl UDFCoercionExt) -> Result<Vec<Value>> {
        let fields = fields_with_udf(&fields_of(&arguments), function).map_err(|_| unfit(&arguments))?;
        arguments.into_iter().zip(fields).map(|(argument, field)| self.store(argument, field.data_type())).collect()
    }

    pub(super) fn aggregate_storage(
        &self,
        function: &datafusion::logical_expr::AggregateUDF,
        arguments: &[Value],
    ) -> Result<DataType> {
        Ok(function.return_field(&fields_of(arguments)).map_err(|_| unfit(arguments))?.data_type().clone())
    }
}
