//! Makes a DataFusion expression from a function over arrays.

mod rows;

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use datafusion::{
    arrow::{
        array::{ArrayRef, Datum, Scalar, UInt32Array, new_empty_array, new_null_array},
        compute::take,
        datatypes::{DataType, Field, FieldRef},
    },
    common::{
        ScalarValue,
        tree_node::{TreeNode, TreeNodeRecursion},
    },
    logical_expr::{
        ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
    },
};

pub(crate) use self::rows::{Argument, Item, Outcome, RowFunction};
use crate::{refusal::Result, value::Value};

/// DataFusion plans nested calls in the cube of their depth, so a deeper chain becomes one call.
const MAX_NESTING: usize = 8;

/// The arguments of one call. A constant is an array of one row.
pub(crate) struct Batch<'a> {
    pub arrays: &'a [ArrayRef],
    pub rows: usize,
}

impl Batch<'_> {
    #[inline]
    pub fn read<A: Argument>(&self, argument: usize, row: usize) -> Result<Option<A::Borrowed<'_>>> {
        A::read(&self.arrays[argument], self.index(argument, row))
    }

    #[inline]
    pub fn index(&self, argument: usize, row: usize) -> usize {
        if self.arrays[argument].len() == 1 { 0 } else { row }
    }

    /// With a constant repeated for each row.
    pub fn full(&self, argument: usize) -> Result<ArrayRef> {
        let array = &self.arrays[argument];
        if array.len() == self.rows {
            return Ok(array.clone());
        }
        Ok(take(array, &UInt32Array::from_value(0, self.rows), None)?)
    }

    pub fn datum(&self, argument: usize) -> Box<dyn Datum> {
        let array = self.arrays[argument].clone();
        if array.len() == self.rows { Box::new(array) } else { Box::new(Scalar::new(array)) }
    }
}

type Run = Arc<dyn Fn(&Batch) -> Result<ArrayRef> + Send + Sync>;

/// `name` must tell `run` apart from every other function of these types. Constants are computed at once.
pub(crate) fn call(
    name: &str,
    arguments: Vec<Value>,
    storage: DataType,
    run: impl Fn(&Batch) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Value {
    let mut value = deferred(name, arguments, storage, run);
    // A constant that fails may stand in a branch that is never taken.
    if let Some(Ok(constant)) = compute(&value.expr) {
        value.expr = lit(constant);
    }
    value
}

/// A call that is left for the query to compute, even from constants.
pub(crate) fn deferred(
    name: &str,
    arguments: Vec<Value>,
    storage: DataType,
    run: impl Fn(&Batch) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Value {
    let (arguments, takes) = arguments.into_iter().map(|argument| (argument.expr, argument.storage)).unzip();
    Value::new(Kernel::new(name.to_owned(), takes, storage.clone(), Arc::new(run)).applied_to(arguments), storage)
}

/// A strict function of each row's values.
pub(crate) fn map<Types, F: RowFunction<Types>>(name: &str, arguments: Vec<Value>, storage: DataType, row: F) -> Value {
    let target = storage.clone();
    call(name, arguments, storage, move |batch| row.run(batch, &target)).of_kind(F::RETURNS)
}

/// The error of a call whose arguments are all constants.
pub(crate) fn refuse_failed_constant(value: Value) -> Result<Value> {
    compute(&value.expr).transpose()?;
    Ok(value)
}

fn compute(expr: &Expr) -> Option<Result<ScalarValue>> {
    let (kernel, arguments) = kernel_of(expr)?;
    let constants = arguments.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>()?;
    let run = || {
        let arrays = constants.iter().map(|constant| constant.to_array()).collect::<Result<Vec<_>, _>>()?;
        Ok(ScalarValue::try_from_array(&(kernel.run)(&Batch { arrays: &arrays, rows: 1 })?, 0)?)
    };
    Some(run())
}

fn kernel_of(expr: &Expr) -> Option<(&Kernel, &[Expr])> {
    let Expr::ScalarFunction(call) = expr else { return None };
    Some((call.func.inner().downcast_ref()?, &call.args))
}

/// Tells the calls that have no line yet where they were written.
pub(crate) fn locate(expr: &Expr, line: usize) {
    let _ = expr.apply(|part| {
        let is_known = kernel_of(part).is_some_and(|(kernel, _)| kernel.line.set(line).is_err());
        Ok(if is_known { TreeNodeRecursion::Jump } else { TreeNodeRecursion::Continue })
    });
}

/// Whether some row could make it fail.
pub(crate) fn may_fail(expr: &Expr) -> bool {
    expr.exists(|part| Ok(kernel_of(part).is_some())).unwrap_or(true)
}

struct Kernel {
    name: String,
    takes: Vec<DataType>,
    returns: DataType,
    run: Run,
    line: OnceLock<usize>,
    signature: Signature,
}

impl Kernel {
    fn new(name: String, takes: Vec<DataType>, returns: DataType, run: Run) -> Self {
        Self {
            name,
            takes,
            returns,
            run,
            line: OnceLock::new(),
            signature: Signature::variadic_any(Volatility::Immutable),
        }
    }

    fn applied_to(self, mut arguments: Vec<Expr>) -> Expr {
        let nested =
            std::iter::successors(arguments.first().and_then(kernel_of), |(_, inner)| kernel_of(inner.first()?));
        if nested.take(MAX_NESTING).count() < MAX_NESTING {
            return ScalarUDF::from(self).call(arguments);
        }
        let Expr::ScalarFunction(mut first) = arguments.remove(0) else { unreachable!("it is a kernel's call") };
        let inner: &Self = first.func.inner().downcast_ref().expect("it is a kernel's call");
        let (name, count) = (format!("{} {}", inner.name, self.name), first.args.len());
        let takes = [&inner.takes, &self.takes[1..]].concat();
        let (run_inner, run_outer) = (inner.run.clone(), self.run);
        let run = move |batch: &Batch| {
            let so_far = run_inner(&Batch { arrays: &batch.arrays[..count], rows: batch.rows })?;
            run_outer(&Batch { arrays: &[&[so_far], &batch.arrays[count..]].concat(), rows: batch.rows })
        };
        first.args.append(&mut arguments);
        ScalarUDF::from(Self::new(name, takes, self.returns, Arc::new(run))).call(first.args)
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::common::Result<DataType> {
        Ok(self.returns.clone())
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> datafusion::common::Result<FieldRef> {
        Ok(Arc::new(Field::new("", self.returns.clone(), true)))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion::common::Result<ColumnarValue> {
        if call.number_rows == 0 {
            return Ok(new_empty_array(&self.returns).into());
        }
        let is_constant = call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        // The optimizer tries a filter on nulls of no type, to learn whether it drops them.
        let typed = |(argument, storage): (&ColumnarValue, _)| match argument.data_type() {
            DataType::Null => Ok(new_null_array(storage, 1)),
            _ => argument.to_array(1),
        };
        let arrays = call.args.iter().zip(&self.takes).map(typed).collect::<Result<Vec<_>, _>>()?;
        let batch = Batch { arrays: &arrays, rows: if is_constant { 1 } else { call.number_rows } };
        let result = (self.run)(&batch).map_err(|refusal| match self.line.get() {
            Some(line) => refusal.on_line(*line),
            None => refusal,
        })?;
        Ok(if is_constant { ScalarValue::try_from_array(&result, 0)?.into() } else { result.into() })
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.returns) == (&other.name, &other.returns)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
