//! Calls with `over`.

use datafusion::{
    arrow::datatypes::DataType,
    common::ScalarValue,
    logical_expr::{
        Expr, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
        expr::{NullTreatment, WindowFunction},
        ident, lit,
    },
};
use sqlparser::ast::{self, NamedWindowDefinition, NamedWindowExpr, WindowSpec, WindowType};

use super::{Binder, call::Call, key_of};
use crate::{
    library::{Collector, Primitive, Purpose, SortKey, only_forwards, without_subtracting},
    refusal::{OrRefuse, Result, refuse},
    tree::{Name, Node},
    value::{Kind, Value},
};

pub(super) struct Windows {
    named: Vec<NamedWindowDefinition>,
    /// The rows will be those of many outer rows together, so their position is only good to sort by.
    is_correlated: bool,
    position: Option<Name>,
    inputs: Vec<(Name, Expr)>,
    calls: Vec<(Name, Expr)>,
}

impl Windows {
    pub fn new(named: &[NamedWindowDefinition], is_correlated: bool) -> Self {
        Self { named: named.to_vec(), is_correlated, position: None, inputs: Vec::new(), calls: Vec::new() }
    }

    pub fn over(self, node: Node) -> Node {
        let input = node.numbered(self.position).extend(self.inputs);
        if self.calls.is_empty() { input } else { Node::Window { input: input.into(), calls: self.calls } }
    }

    /// With what it takes from the named window that it builds on. One can only build on an earlier one.
    fn resolved(spec: &WindowSpec, named: &[NamedWindowDefinition]) -> Result<WindowSpec> {
        let Some(name) = &spec.window_name else { return Ok(spec.clone()) };
        let Some(at) = named.iter().position(|known| key_of(&known.0) == key_of(name)) else {
            refuse!("there is no window `{name}`; define it with `window {name} as (…)`")
        };
        let base = match &named[at].1 {
            NamedWindowExpr::WindowSpec(base) => Self::resolved(base, &named[..at])?,
            NamedWindowExpr::NamedWindow(other) => Self::resolved(&named_spec(other), &named[..at])?,
        };
        Ok(WindowSpec {
            window_name: None,
            partition_by: [base.partition_by, spec.partition_by.clone()].concat(),
            order_by: [base.order_by, spec.order_by.clone()].concat(),
            window_frame: spec.window_frame.clone().or(base.window_frame),
        })
    }
}

fn named_spec(name: &ast::Ident) -> WindowSpec {
    WindowSpec { window_name: Some(name.clone()), partition_by: Vec::new(), order_by: Vec::new(), window_frame: None }
}

struct OverFrames<'a> {
    binder: &'a Binder<'a>,
    windows: &'a mut Windows,
    partition: Vec<Expr>,
    order: Vec<SortExpr>,
    frame: WindowFrame,
    filter: Option<Expr>,
}

impl Binder<'_> {
    pub(super) fn window(&mut self, call: &Call, over: &WindowType) -> Result<Value> {
        let advice = "a window function can only stand in the select list, `qualify` and `order by`; select it in a subquery, and use it outside";
        let mut windows = self.level().windows.take().or_refuse(advice)?;
        let arrays = self.level().arrays_to_unnest.take();
        let result = self.call_over(call, over, &mut windows);
        (self.level().windows, self.level().arrays_to_unnest) = (Some(windows), arrays);
        result
    }

    fn call_over(&mut self, call: &Call, over: &WindowType, windows: &mut Windows) -> Result<Value> {
        let spec = match over {
            WindowType::WindowSpec(spec) => Windows::resolved(spec, &windows.named)?,
            WindowType::NamedWindow(name) => Windows::resolved(&named_spec(name), &windows.named)?,
        };
        let (aggregation, filter) = self.aggregation(call)?;
        let (partition, mut keys) = (self.values(&spec.partition_by)?, self.keys_of_call(&spec.order_by)?);
        let frame = self.frame(spec.window_frame.as_ref(), &mut keys)?;
        let (partition, order) =
            (self.partition_columns(partition, &mut windows.inputs)?, self.sort_columns(&keys, &mut windows.inputs)?);
        let mut frames = OverFrames { binder: self, windows, partition, order, frame, filter };
        frames.settle_frame()?;
        match self.planner.session.window_functions().get(&call.name) {
            Some(function) => frames.navigate(function.clone().into(), call, aggregation.arguments),
            None if self.library.is_aggregate(&call.name) => self.library.aggregate(aggregation, &mut frames),
            None => refuse!("only an aggregate or a window function takes `over`; put `over` on the aggregate inside"),
        }
    }

    pub(super) fn partition_columns(&self, keys: Vec<Value>, made: &mut Vec<(Name, Expr)>) -> Result<Vec<Expr>> {
        let varying = keys.into_iter().filter(|key| key.constant().is_none());
        varying.map(|key| Ok(self.shared_column(self.library.equality_key(key)?.expr, made))).collect()
    }

    /// A frame that goes by distance brings its one key to the type of its offsets.
    fn frame(&mut self, written: Option<&ast::WindowFrame>, keys: &mut [SortKey]) -> Result<WindowFrame> {
        use ast::WindowFrameBound::{CurrentRow, Following, Preceding};
        let Some(written) = written else { return Ok(WindowFrame::new(Some(false))) };
        let bounds = [&written.start_bound, written.end_bound.as_ref().unwrap_or(&CurrentRow)];
        let rank = |bound: &_| match bound {
            Preceding(offset) => i32::from(offset.is_some()),
            CurrentRow => 2,
            Following(offset) => 3 + i32::from(offset.is_none()),
        };
        if rank(bounds[0]) > rank(bounds[1]) || rank(bounds[0]) == 4 || rank(bounds[1]) == 0 {
            refuse!("the frame ends before it starts; swap its bounds");
        }
        let offsets = bounds.iter().filter_map(|bound| {
            if let Preceding(offset) | Following(offset) = bound { offset.as_deref() } else { None }
        });
        let offsets = self.values(offsets)?;
        let (units, offsets) = match written.units {
            ast::WindowFrameUnits::Range => (WindowFrameUnits::Range, self.distances(offsets, keys)?),
            ast::WindowFrameUnits::Rows => (WindowFrameUnits::Rows, self.counts(offsets)?),
            ast::WindowFrameUnits::Groups => (WindowFrameUnits::Groups, self.counts(offsets)?),
        };
        let mut offsets = offsets.into_iter();
        let mut offset =
            |written: &Option<_>| written.as_ref().and_then(|_| offsets.next()).unwrap_or(ScalarValue::UInt64(None));
        let [start, end] = bounds.map(|bound| match bound {
            Preceding(written) => WindowFrameBound::Preceding(offset(written)),
            CurrentRow => WindowFrameBound::CurrentRow,
            Following(written) => WindowFrameBound::Following(offset(written)),
        });
        Ok(WindowFrame::new_bounds(units, start, end))
    }

    fn counts(&self, offsets: Vec<Value>) -> Result<Vec<ScalarValue>> {
        let count = |offset| {
            let count = self
                .library
                .convert(offset, Kind::Integer)?
                .constant_integer()
                .and_then(|count| u32::try_from(count).ok());
            count.map(|count| u64::from(count).into()).or_refuse(CONSTANT_OFFSET)
        };
        offsets.into_iter().map(count).collect()
    }

    fn distances(&self, offsets: Vec<Value>, keys: &mut [SortKey]) -> Result<Vec<ScalarValue>> {
        let (library, is_by_peers) = (self.library, offsets.is_empty());
        let offsets = match keys {
            _ if is_by_peers => offsets,
            [SortKey { value: key, .. }] if key.kind.is_number() || key.storage.is_null() => {
                let mut aligned = library
                    .align([vec![library.in_usual_storage(key.clone())?], offsets].concat(), Purpose::Compare)?;
                *key = aligned.remove(0);
                aligned
            }
            [SortKey { value: key, .. }]
                if key.kind.is_moment() && !offsets.iter().any(|offset| offset.kind.is_number()) =>
            {
                *key = library
                    .convert(key.clone(), if key.kind == Kind::Instant { Kind::Instant } else { Kind::Timestamp })?;
                offsets.into_iter().map(|offset| library.convert(offset, Kind::Interval)).collect::<Result<_>>()?
            }
            _ => refuse!(
                "`range` with an offset needs one key in `order by`: a number with a number, or a date with an interval"
            ),
        };
        let is_negative = |offset: &ScalarValue| offset.to_string().contains('-');
        let constant = |offset: Value| {
            offset
                .constant()
                .filter(|offset| !offset.is_null() && !is_negative(offset))
                .cloned()
                .or_refuse(CONSTANT_OFFSET)
        };
        offsets.into_iter().map(constant).collect()
    }
}

/// The starts of the names of the aggregates that can drop a row which has left the frame.
const SLIDING: [&str; 11] =
    ["array_agg", "corr", "count", "covar", "max", "median", "min", "regr_", "stddev", "sum", "var"];
const CONSTANT_OFFSET: &str = "a frame's offset must be a constant or a parameter, of zero or more";

impl OverFrames<'_> {
    /// With no order, all rows are peers. `rows` then counts them as they came.
    fn settle_frame(&mut self) -> Result<()> {
        match self.frame.units {
            _ if !self.order.is_empty() => {}
            WindowFrameUnits::Rows => self.follow_input(),
            _ if self.frame.free_range() => self.frame = WindowFrame::new(None),
            _ => refuse!("a frame with an offset needs an `order by` that varies between rows"),
        }
        Ok(())
    }

    fn position_column(&mut self) -> Expr {
        ident(self.windows.position.get_or_insert_with(|| self.binder.names.fresh()).clone())
    }

    fn follow_input(&mut self) {
        if self.order.is_empty() {
            self.order = vec![self.position_column().sort(true, false)];
        }
    }

    fn add(
        &mut self,
        function: WindowFunctionDefinition,
        arguments: Vec<Expr>,
        change: impl FnOnce(&mut WindowFunction),
    ) -> Expr {
        let mut call = WindowFunction::new(function, arguments);
        (call.params.partition_by, call.params.order_by, call.params.window_frame) =
            (self.partition.clone(), self.order.clone(), self.frame.clone());
        change(&mut call);
        self.binder.shared_column(call.into(), &mut self.windows.calls)
    }

    /// A function that ranks rows, or takes a value from another row.
    fn navigate(&mut self, function: WindowFunctionDefinition, call: &Call, arguments: Vec<Value>) -> Result<Value> {
        let (library, name) = (self.binder.library, call.name.as_str());
        if call.function.filter.is_some() || call.is_distinct || !call.order.is_empty() {
            refuse!("only an aggregate takes `filter`, `distinct` or its own `order by`");
        } else if name == "row_number"
            && arguments.is_empty()
            && self.order.is_empty()
            && self.partition.is_empty()
            && !self.windows.is_correlated
        {
            return Ok(Value::new(self.position_column(), DataType::Int64));
        } else if !name.ends_with("rank") && name != "cume_dist" {
            self.follow_input();
        }
        if !name.ends_with("_value") {
            self.frame = WindowFrame::new((!self.order.is_empty()).then_some(false));
        }
        let count = |value: &Value, least: i64| {
            let count = library
                .convert(value.clone(), Kind::Integer)?
                .constant_integer()
                .filter(|count| (least..=i32::MAX.into()).contains(count));
            count
                .map(lit)
                .or_refuse("the count must be a constant or a parameter, and above zero except for `lag` and `lead`")
        };
        let ranked =
            |rank: Expr| library.store(Value::new(rank, DataType::UInt64).of_kind(Kind::Integer), &DataType::Int64);
        match (name, &arguments[..]) {
            ("row_number" | "rank" | "dense_rank", []) => ranked(self.add(function, Vec::new(), |_| {})),
            ("percent_rank" | "cume_dist", []) => {
                Ok(Value::new(self.add(function, Vec::new(), |_| {}), DataType::Float64))
            }
            ("ntile", [buckets]) => ranked(self.add(function, vec![count(buckets, 1)?], |_| {})),
            ("first_value" | "last_value" | "lag" | "lead", [value]) => Ok(self.pick(&function, value, None, call)),
            ("nth_value", [value, nth]) => Ok(self.pick(&function, value, Some(count(nth, 1)?), call)),
            ("lag" | "lead", [value, offset]) => {
                Ok(self.pick(&function, value, Some(count(offset, -i64::from(i32::MAX))?), call))
            }
            // The default is for a row that is not there, and not for one whose value is null.
            ("lag" | "lead", [value, offset, default]) => {
                let offset = Some(count(offset, -i64::from(i32::MAX))?);
                let found = self.pick(&function, value, offset.clone(), call);
                let witness = if call.ignores_nulls {
                    found.clone()
                } else {
                    self.pick(&function, &Value::condition(value.expr.clone().is_null()), offset, call)
                };
                library.case(vec![witness.expr.is_null()], vec![default.clone(), found])
            }
            _ => refuse!("the function does not take {} values", arguments.len()),
        }
    }

    fn pick(&mut self, function: &WindowFunctionDefinition, value: &Value, count: Option<Expr>, call: &Call) -> Value {
        if value.storage.is_null() {
            return Value::null();
        }
        let arguments = std::iter::once(self.binder.shared_column(value.expr.clone(), &mut self.windows.inputs))
            .chain(count)
            .collect();
        value.picked(self.add(function.clone(), arguments, |picked| {
            picked.params.null_treatment = call.ignores_nulls.then_some(NullTreatment::IgnoreNulls)
        }))
    }
}

impl Collector for OverFrames<'_> {
    fn collect(&mut self, primitive: Primitive) -> Result<Expr> {
        let is_sliding = !self.frame.is_ever_expanding();
        if primitive.is_distinct && (is_sliding || primitive.function.name() != "count") {
            refuse!(
                "over a window, `distinct` works only for `count` from the start of the partition; group in a subquery instead"
            );
        }
        if is_sliding && !SLIDING.iter().any(|start| primitive.function.name().starts_with(start)) {
            refuse!("this aggregate needs a frame that starts at `unbounded preceding`");
        }
        let (arguments, filter) = self.binder.as_columns(&primitive, self.filter.as_ref(), &mut self.windows.inputs)?;
        let takes_floats = primitive.arguments.iter().all(|argument| argument.storage == DataType::Float64);
        let function =
            if is_sliding && takes_floats { without_subtracting(primitive.function) } else { primitive.function };
        Ok(self.add(only_forwards(function).into(), arguments, |call| {
            (call.params.filter, call.params.distinct) = (filter.map(Box::new), primitive.is_distinct)
        }))
    }

    fn position(&mut self) -> Option<Value> {
        self.follow_input();
        None
    }
}
