//! A `sum` that fails where DataFusion's would wrap around.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{Array, ArrayRef, ArrowNativeTypeOp, AsArray, BooleanArray, PrimitiveArray},
        buffer::NullBuffer,
        compute::{not, nullif, prep_null_mask_filter, sum_checked},
        datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Decimal256Type, FieldRef, Int64Type},
    },
    common::{DataFusionError, Result, ScalarValue, exec_datafusion_err},
    functions_aggregate::sum::Sum,
    logical_expr::{
        Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF, Signature,
        function::{AccumulatorArgs, StateFieldsArgs},
        utils::AggregateOrderSensitivity,
    },
};

pub(super) fn sum() -> Arc<AggregateUDF> {
    Arc::new(CheckedSum(Sum::new()).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CheckedSum(Sum);

/// Gives `$accumulator` for the exact types, and leaves the rest to `$otherwise`.
macro_rules! for_exact_types {
    ($call:ident, $accumulator:ident, $otherwise:expr) => {
        match $call.return_type() {
            _ if $call.is_distinct => $otherwise,
            kind @ DataType::Int64 => Ok(Box::new($accumulator::<Int64Type>::new(kind))),
            kind @ DataType::Decimal256(..) => Ok(Box::new($accumulator::<Decimal256Type>::new(kind))),
            kind @ DataType::Decimal128(..) => Ok(Box::new($accumulator::<Decimal128Type>::new(kind))),
            _ => $otherwise,
        }
    };
}

impl AggregateUDFImpl for CheckedSum {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        self.0.return_type(types)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.0.state_fields(call)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if call.is_distinct && !call.return_type().is_floating() {
            return Ok(Box::new(DistinctTotal(self.0.accumulator(call)?)));
        }
        for_exact_types!(call, Total, self.0.accumulator(call))
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        for_exact_types!(call, Total, self.0.create_sliding_accumulator(call))
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        self.0.groups_accumulator_supported(call)
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        for_exact_types!(call, Totals, self.0.create_groups_accumulator(call))
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}

fn overflow<E>(_: E) -> DataFusionError {
    exec_datafusion_err!("a sum overflows its type; cast the values to decimal(38,0) or to double")
}

struct Total<T: ArrowPrimitiveType> {
    sum: T::Native,
    values: usize,
    data_type: DataType,
}

impl<T: ArrowPrimitiveType> Total<T> {
    fn new(data_type: &DataType) -> Self {
        Self { sum: T::Native::ZERO, values: 0, data_type: data_type.clone() }
    }
}

impl<T: ArrowPrimitiveType> std::fmt::Debug for Total<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.sum.fmt(f)
    }
}

impl<T: ArrowPrimitiveType> Accumulator for Total<T> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let values = values[0].as_primitive::<T>();
        self.sum = values.iter().flatten().try_fold(self.sum, T::Native::add_checked).map_err(overflow)?;
        self.values += values.len() - values.null_count();
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let values = values[0].as_primitive::<T>();
        self.sum = values.iter().flatten().try_fold(self.sum, T::Native::sub_checked).map_err(overflow)?;
        self.values -= values.len() - values.null_count();
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::new_primitive::<T>((self.values > 0).then_some(self.sum), &self.data_type)
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

/// DataFusion's accumulator keeps the distinct values, and they are added once more with a check.
#[derive(Debug)]
struct DistinctTotal(Box<dyn Accumulator>);

impl Accumulator for DistinctTotal {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        if let [ScalarValue::List(distinct)] = &self.0.state()?[..] {
            let values = distinct.values();
            let fits = match values.data_type() {
                DataType::Int64 => sum_checked(values.as_primitive::<Int64Type>()).map(drop),
                DataType::Decimal256(..) => sum_checked(values.as_primitive::<Decimal256Type>()).map(drop),
                _ => sum_checked(values.as_primitive::<Decimal128Type>()).map(drop),
            };
            fits.map_err(overflow)?;
        }
        self.0.evaluate()
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}

/// One sum for each group.
struct Totals<T: ArrowPrimitiveType> {
    sums: Vec<T::Native>,
    has_values: Vec<bool>,
    data_type: DataType,
}

impl<T: ArrowPrimitiveType> Totals<T> {
    fn new(data_type: &DataType) -> Self {
        Self { sums: Vec::new(), has_values: Vec::new(), data_type: data_type.clone() }
    }
}

fn filtered(values: &ArrayRef, filter: Option<&BooleanArray>) -> Result<ArrayRef> {
    let Some(filter) = filter else { return Ok(values.clone()) };
    let kept = if filter.null_count() > 0 { &prep_null_mask_filter(filter) } else { filter };
    Ok(nullif(values, &not(kept)?)?)
}

impl<T: ArrowPrimitiveType> GroupsAccumulator for Totals<T> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.sums.resize(count, T::Native::ZERO);
        self.has_values.resize(count, false);
        let values = filtered(&values[0], filter)?;
        let values = values.as_primitive::<T>();
        let (sums, has_values) = (&mut self.sums[..], &mut self.has_values[..]);
        let mut add = |group: usize, value| {
            has_values[group] = true;
            sums[group].add_checked(value).map(|sum| sums[group] = sum).map_err(overflow)
        };
        match values.nulls() {
            Some(nulls) => nulls.valid_indices().try_for_each(|row| add(groups[row], values.value(row))),
            None => groups.iter().zip(values.values()).try_for_each(|(group, value)| add(*group, *value)),
        }
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.update_batch(states, groups, None, count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let values = filtered(&values[0], filter)?;
        Ok(vec![Arc::new(values.as_primitive::<T>().clone().with_data_type(self.data_type.clone()))])
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let nulls =
            Some(NullBuffer::from(emit.take_needed(&mut self.has_values))).filter(|nulls| nulls.null_count() > 0);
        Ok(Arc::new(
            PrimitiveArray::<T>::new(emit.take_needed(&mut self.sums).into(), nulls)
                .with_data_type(self.data_type.clone()),
        ))
    }

    fn size(&self) -> usize {
        self.sums.capacity() * size_of::<T::Native>() + self.has_values.capacity()
    }
}
