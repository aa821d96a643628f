//! `->` and `->>`, which reach into nested values that are held as JSON text.

use std::{collections::HashMap, sync::Arc};

use datafusion::{
    arrow::{
        array::{Array, AsArray, StringArray},
        compute::cast,
        datatypes::DataType,
    },
    common::{Result, exec_datafusion_err},
    logical_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility},
};
use serde_json::value::RawValue;

pub(super) fn member(json: Expr, key: Expr, as_text: bool) -> Expr {
    ScalarUDF::from(Member { as_text, signature: Signature::any(2, Volatility::Immutable) }).call(vec![json, key])
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Member {
    as_text: bool,
    signature: Signature,
}

impl Member {
    fn read(&self, json: &str, key: &str) -> serde_json::Result<Option<String>> {
        let value = match json.trim_start().as_bytes().first() {
            Some(b'{') => serde_json::from_str::<HashMap<String, &RawValue>>(json)?.remove(key),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(json)?;
                let index = key
                    .parse()
                    .ok()
                    .and_then(|index: isize| if index < 0 { items.len() } else { 0 }.checked_add_signed(index));
                index.and_then(|index| items.get(index).copied())
            }
            _ => serde_json::from_str::<&RawValue>(json).map(|_| None)?,
        };
        match value.map(RawValue::get) {
            Some(text) if self.as_text && (text == "null" || text.starts_with('"')) => serde_json::from_str(text),
            other => Ok(other.map(str::to_owned)),
        }
    }
}

impl ScalarUDFImpl for Member {
    fn name(&self) -> &str {
        if self.as_text { "json_member_text" } else { "json_member" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let as_text =
            |at: usize| -> Result<_> { Ok(cast(&call.args[at].to_array(call.number_rows)?, &DataType::Utf8)?) };
        let (documents, keys) = (as_text(0)?, as_text(1)?);
        let members =
            documents.as_string::<i32>().iter().zip(keys.as_string::<i32>()).map(|(json, key)| match json.zip(key) {
                Some((json, key)) => {
                    self.read(json, key).map_err(|error| exec_datafusion_err!("`{json:.60}` is not JSON: {error}"))
                }
                None => Ok(None),
            });
        Ok(ColumnarValue::Array(Arc::new(members.collect::<Result<StringArray>>()?) as Arc<dyn Array>))
    }
}
