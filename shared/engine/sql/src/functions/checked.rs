use std::sync::Arc;

use datafusion::{
    arrow::{
        compute::kernels::numeric,
        datatypes::{DataType, Field, FieldRef},
    },
    common::Result,
    logical_expr::{
        ColumnarValue, Expr, Operator, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
        Volatility,
    },
    physical_expr_common::datum::apply,
};

/// `+`, `-` or `*` on two integers of one type, or `*` on a length of time and an integer, failing on overflow.
pub(crate) fn checked(operator: Operator, left: Expr, right: Expr) -> Expr {
    ScalarUDF::from(CheckedArithmetic { operator, signature: Signature::any(2, Volatility::Immutable) })
        .call(vec![left, right])
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CheckedArithmetic {
    operator: Operator,
    signature: Signature,
}

impl ScalarUDFImpl for CheckedArithmetic {
    fn name(&self) -> &str {
        match self.operator {
            Operator::Plus => "add",
            Operator::Minus => "subtract",
            _ => "multiply",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(types[0].clone())
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        let is_nullable = call.arg_fields.iter().any(|field| field.is_nullable());
        Ok(Arc::new(Field::new(self.name(), call.arg_fields[0].data_type().clone(), is_nullable)))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let kernel = match self.operator {
            Operator::Plus => numeric::add,
            Operator::Minus => numeric::sub,
            _ => numeric::mul,
        };
        apply(&call.args[0], &call.args[1], kernel)
    }
}
