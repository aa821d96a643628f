//! Why a query is not answered.

use datafusion::{arrow::error::ArrowError, error::DataFusionError};
use reportq_table::{Located, SourceError};

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Refusal(pub Located);

impl Refusal {
    pub fn new(message: impl Into<String>) -> Self {
        Self(SourceError::sql(message).into())
    }

    /// Points at a part of the SQL, unless a smaller part has been blamed already.
    pub fn at(mut self, line: usize, written: &dyn std::fmt::Display) -> Self {
        if self.0.line.is_none() {
            let written = written.to_string();
            let dots = if written.chars().count() > QUOTED_CHARACTERS { "…" } else { "" };
            self.0.error = self.0.error.within(format_args!("`{written:.QUOTED_CHARACTERS$}{dots}`"));
        }
        self.on_line(line)
    }

    pub fn on_line(mut self, line: usize) -> Self {
        self.0.line.get_or_insert(line.max(1));
        self
    }
}

const QUOTED_CHARACTERS: usize = 80;

/// Returns a refusal with this message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::refusal::Refusal::new(format!($($message)*)))
    };
}
pub(crate) use refuse;

pub(crate) trait OrRefuse<T> {
    fn or_refuse(self, message: &str) -> Result<T>;
}

impl<T> OrRefuse<T> for Option<T> {
    #[inline]
    fn or_refuse(self, message: &str) -> Result<T> {
        self.ok_or_else(|| Refusal::new(message))
    }
}

impl From<SourceError> for Refusal {
    fn from(error: SourceError) -> Self {
        Self(error.into())
    }
}

impl From<DataFusionError> for Refusal {
    fn from(error: DataFusionError) -> Self {
        SourceError::from(error).into()
    }
}

impl From<ArrowError> for Refusal {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<Refusal> for DataFusionError {
    fn from(refusal: Refusal) -> Self {
        SourceError::from(refusal.0).into()
    }
}
