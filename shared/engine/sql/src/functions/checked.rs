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
///
/// `a + b - c` becomes one call. Nested calls would take time in the cube of their number to plan.
pub(crate) fn checked(operator: Operator, left: Expr, right: Expr) -> Expr {
    let earlier = match &left {
        Expr::ScalarFunction(call) => {
            call.func.inner().downcast_ref::<CheckedArithmetic>().map(|it| it.operators.clone())
        }
        _ => None,
    };
    let (mut operators, mut operands) = match (earlier, left) {
        (Some(operators), Expr::ScalarFunction(call)) => (operators, call.args),
        (_, left) => (Vec::new(), vec![left]),
    };
    operators.push(operator);
    operands.push(right);
    let name = Vec::from_iter(operators.iter().map(ToString::to_string)).join(" ");
    let signature = Signature::any(operands.len(), Volatility::Immutable);
    ScalarUDF::from(CheckedArithmetic { name: format!("checked {name}"), operators, signature }).call(operands)
}

/// Applies each operator in turn, to the result so far and the next operand.
#[derive(Debug, PartialEq, Eq, Hash)]
struct CheckedArithmetic {
    /// DataFusion tells expressions apart by their names.
    name: String,
    operators: Vec<Operator>,
    signature: Signature,
}

impl ScalarUDFImpl for CheckedArithmetic {
    fn name(&self) -> &str {
        &self.name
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
        self.operators.iter().zip(&call.args[1..]).try_fold(call.args[0].clone(), |so_far, (operator, operand)| {
            let kernel = match operator {
                Operator::Plus => numeric::add,
                Operator::Minus => numeric::sub,
                _ => numeric::mul,
            };
            apply(&so_far, operand, kernel)
        })
    }
}
