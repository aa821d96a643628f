//! Every function and operator, and the choice among those of one name.

mod aggregate;
mod align;
mod arithmetic;
mod array;
mod borrowed;
mod cast;
mod choice;
mod compare;
mod datetime;
mod json;
mod lists;
mod matching;
mod math;
mod series;
mod storage;
mod text;

use std::{
    cell::{Cell, OnceCell},
    collections::BTreeMap,
    sync::Arc,
};

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use datafusion::execution::SessionState;
use reportq_table::Run;

pub(crate) use self::{
    aggregate::{Aggregation, Collector, Primitive, only_forwards, without_subtracting},
    align::Purpose,
    cast::{SHOWN_PLACES, Size, Target},
    compare::{SortKey, all, any},
    series::SetColumn,
};
use crate::{
    data::{calendar::Zone, collation::Collation},
    kernel::{self, RowFunction},
    refusal::{Refusal, Result},
    value::{Kind, Places, Show, Value},
};

/// In a signature: any value, as it is.
const ANY: Kind = Kind::Unknown;
/// From this cost on, a conversion is one that PostgreSQL lacks. A file's column has its type by chance, so functions
/// allow these. Operators do not.
const LENIENT: u32 = 20;

/// DataFusion's names, and PostgreSQL's second names, for functions that are defined here.
const ALIASES: [(&str, &str); 25] = [
    ("ceiling", "ceil"),
    ("char_length", "length"),
    ("character_length", "length"),
    ("covar", "covar_samp"),
    ("current_timestamp", "now"),
    ("date_format", "to_char"),
    ("datepart", "date_part"),
    ("datetrunc", "date_trunc"),
    ("every", "bool_and"),
    ("ifnull", "coalesce"),
    ("instr", "strpos"),
    ("log10", "log"),
    ("mean", "avg"),
    ("nvl", "coalesce"),
    ("pow", "power"),
    ("quantile_cont", "percentile_cont"),
    ("signum", "sign"),
    ("stddev", "stddev_samp"),
    ("substring", "substr"),
    ("today", "current_date"),
    ("trim", "btrim"),
    ("var", "var_samp"),
    ("var_population", "var_pop"),
    ("var_sample", "var_samp"),
    ("variance", "var_samp"),
];

type Build = Box<dyn Fn(&Library, Vec<Value>) -> Result<Value> + Send + Sync>;

struct Overload {
    /// `None` for one or more values of any type.
    takes: Option<Vec<Kind>>,
    build: Build,
}

pub(crate) struct Library {
    timezone: Tz,
    zone: Zone,
    collation: Arc<Collation>,
    now: DateTime<Utc>,
    overloads: BTreeMap<&'static str, Vec<Overload>>,
    session: Arc<SessionState>,
    /// A type as which the query reads text somewhere, so that `007` and `7` may become one value.
    pub parses_text_as: Cell<Option<Kind>>,
    for_rules: OnceCell<Box<Library>>,
}

impl Library {
    pub fn new(session: Arc<SessionState>, run: &Run) -> Self {
        Self::with(session, run.timezone, Collation::of(run.locale.as_ref()), run.now)
    }

    /// The library for access rules. It ignores the request's time zone and locale, so that no caller can change what
    /// a rule lets through.
    pub fn for_rules(&self) -> &Self {
        self.for_rules.get_or_init(|| Self::with(self.session.clone(), Tz::UTC, Collation::of(None), self.now).into())
    }

    fn with(session: Arc<SessionState>, timezone: Tz, collation: Arc<Collation>, now: DateTime<Utc>) -> Self {
        let mut library = Self {
            timezone,
            zone: Zone::Named(timezone),
            collation,
            now,
            overloads: BTreeMap::new(),
            session,
            parses_text_as: Cell::new(None),
            for_rules: OnceCell::new(),
        };
        let parts = [
            arithmetic::register,
            array::register,
            choice::register,
            datetime::register,
            json::register,
            matching::register,
            math::register,
            series::register,
            text::register,
        ];
        parts.into_iter().for_each(|register| register(&mut library));
        library
    }

    pub fn canonical(name: &str) -> &str {
        ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, canonical)| canonical)
    }

    /// Every function that a query can call by name.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.overloads.keys().copied().filter(|name| is_a_word(name));
        let aliases = ALIASES.iter().map(|(alias, _)| *alias);
        own.chain(aliases).chain(Self::set_function_names()).chain(self.aggregate_names()).chain(self.borrowed_names())
    }

    pub fn has_function(&self, name: &str) -> bool {
        (is_a_word(name) && self.overloads.contains_key(name)) || self.borrowed_names().any(|known| known == name)
    }

    pub fn has_operator(&self, symbol: &str) -> bool {
        !is_a_word(symbol) && self.overloads.contains_key(symbol)
    }

    /// Defines a function by what it gives for one row. It gives null for a null, unless it takes an `Option`.
    fn add<Types, F: RowFunction<Types> + Clone>(&mut self, name: &'static str, row: F) {
        let build = move |library: &Self, arguments| library.apply(name, arguments, row.clone());
        self.overloads
            .entry(name)
            .or_default()
            .push(Overload { takes: Some(F::TAKES.to_vec()), build: Box::new(build) });
    }

    /// Defines a function by the expression that it stands for.
    fn define<const N: usize>(
        &mut self,
        name: &'static str,
        takes: [Kind; N],
        build: impl Fn(&Self, [Value; N]) -> Result<Value> + Send + Sync + 'static,
    ) {
        let build = move |library: &Self, arguments: Vec<Value>| {
            build(library, arguments.try_into().expect("the overload was chosen by its number of arguments"))
        };
        self.overloads.entry(name).or_default().push(Overload { takes: Some(takes.to_vec()), build: Box::new(build) });
    }

    fn define_variadic(
        &mut self,
        name: &'static str,
        build: impl Fn(&Self, Vec<Value>) -> Result<Value> + Send + Sync + 'static,
    ) {
        self.overloads.entry(name).or_default().push(Overload { takes: None, build: Box::new(build) });
    }

    /// Calls `row` for each row, with the arguments converted to what it takes.
    pub fn apply<Types, F: RowFunction<Types>>(
        &self,
        name: &str,
        arguments: impl Into<Vec<Value>>,
        row: F,
    ) -> Result<Value> {
        let arguments = self.converted(arguments.into(), F::TAKES)?;
        let show = align::joint_show(arguments.iter().filter(|argument| argument.kind == F::RETURNS));
        let result = kernel::map(&format!("{name}{:?}", F::TAKES), arguments, F::RETURNS.storage(self.timezone), row);
        Ok(match F::RETURNS {
            Kind::Numeric => result.shown(Show::Float).with_places(Places::Unknown),
            _ => result.shown(show),
        })
    }

    fn converted(&self, arguments: Vec<Value>, kinds: &[Kind]) -> Result<Vec<Value>> {
        let convert =
            |(argument, kind): (_, &Kind)| if *kind == ANY { Ok(argument) } else { self.convert(argument, *kind) };
        arguments.into_iter().zip(kinds).map(convert).collect()
    }

    pub fn call(&self, name: &str, arguments: impl Into<Vec<Value>>) -> Result<Value> {
        let arguments = arguments.into();
        let Some(overloads) = self.overloads.get(name) else { return self.borrow(name, arguments) };
        let costed = overloads.iter().filter_map(|overload| Some((overload.cost(name, &arguments)?, overload)));
        match costed.min_by_key(|(cost, _)| *cost) {
            Some((_, Overload { takes: Some(kinds), build })) => build(self, self.converted(arguments, kinds)?),
            Some((_, Overload { takes: None, build })) => build(self, arguments),
            None => Err(misfit(name, overloads, &arguments)),
        }
    }
}

impl Overload {
    fn cost(&self, name: &str, arguments: &[Value]) -> Option<u32> {
        let Some(takes) = &self.takes else { return (!arguments.is_empty()).then_some(u32::MAX) };
        let is_operator = !name.contains(char::is_alphabetic);
        let cost = |(argument, to): (&Value, &Kind)| match argument.kind {
            // A quoted operand is first taken to have the type of the other.
            Kind::Unknown if is_operator && arguments.iter().any(|other| other.kind == *to) => Some(0),
            _ => conversion_cost(argument, *to).filter(|cost| !is_operator || *cost < LENIENT),
        };
        (takes.len() == arguments.len()).then(|| arguments.iter().zip(takes).map(cost).sum())?
    }
}

/// `None` where a cast must be written. The order of the costs gives PostgreSQL's choice of overload.
fn conversion_cost(value: &Value, to: Kind) -> Option<u32> {
    use Kind::*;
    Some(match (value.kind, to) {
        (from, to) if from == to => 0,
        (_, ANY) | (Unknown, Text) => 1,
        (Unknown, _) | (Integer, Float) | (Date | Timestamp, Instant) | (Json, Jsonb) | (Jsonb, Json) => 2,
        (Integer, Numeric) | (Date, Timestamp) | (Time, Interval) => 3,
        (Numeric, Float) => 4,
        (Numeric, Integer) if value.scale() == 0 => 8,
        (Text, Jsonb) => 10,
        (Text, Json) => 11,
        (Text, Timestamp) => LENIENT,
        (Integer | Numeric | Float | Boolean | Date | Json | Jsonb, Text) => LENIENT + 1,
        _ => return None,
    })
}

/// The names of operators and of helpers are not words, so a query cannot call them.
fn is_a_word(name: &str) -> bool {
    name.chars().all(|symbol| symbol.is_ascii_alphanumeric() || symbol == '_')
}

fn kinds_of(values: &[Value]) -> String {
    values.iter().map(|value| value.kind.to_string()).collect::<Vec<_>>().join(", ")
}

fn misfit(name: &str, overloads: &[Overload], arguments: &[Value]) -> Refusal {
    let given = kinds_of(arguments);
    if !name.contains(char::is_alphabetic) {
        let given = given.replace(", ", " and ");
        return Refusal::new(format!(
            "there is no `{name}` for {given}; cast to the type that you mean, as in `x::numeric`"
        ));
    }
    let named = |kind: &Kind| if *kind == ANY { "any value".to_owned() } else { kind.to_string() };
    let signatures = || overloads.iter().filter_map(|overload| overload.takes.as_ref());
    let has_count = signatures().any(|takes| takes.len() == arguments.len());
    let listed = signatures().filter(|takes| !has_count || takes.len() == arguments.len());
    let listed: Vec<_> =
        listed.take(4).map(|takes| format!("({})", takes.iter().map(named).collect::<Vec<_>>().join(", "))).collect();
    let takes = if listed.is_empty() { "one value or more".to_owned() } else { listed.join(" or ") };
    let advice = if has_count { "; add a cast, as in `x::integer`" } else { "" };
    Refusal::new(format!("the function takes {takes}, and is given ({given}){advice}"))
}
