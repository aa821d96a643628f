//! The PostgreSQL types whose binary form can be read.

use tokio_postgres::types::{self, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Boolean,
    Integer,
    Oid,
    Real,
    Double,
    Numeric,
    Text,
    /// `char(n)`, whose padding does not count in PostgreSQL.
    Padded,
    Json,
    Jsonb,
    Uuid,
    Bytes,
    Date,
    Time,
    Timestamp,
    Instant,
    Interval,
}

impl Kind {
    pub fn of(kind: &Type) -> Option<Self> {
        Some(match *kind {
            Type::BOOL => Self::Boolean,
            Type::INT2 | Type::INT4 | Type::INT8 => Self::Integer,
            Type::OID => Self::Oid,
            Type::FLOAT4 => Self::Real,
            Type::FLOAT8 => Self::Double,
            Type::NUMERIC => Self::Numeric,
            Type::TEXT | Type::VARCHAR | Type::NAME | Type::XML | Type::UNKNOWN | Type::VOID => Self::Text,
            Type::BPCHAR => Self::Padded,
            Type::JSON => Self::Json,
            Type::JSONB => Self::Jsonb,
            Type::UUID => Self::Uuid,
            Type::BYTEA => Self::Bytes,
            Type::DATE => Self::Date,
            Type::TIME => Self::Time,
            Type::TIMESTAMP => Self::Timestamp,
            Type::TIMESTAMPTZ => Self::Instant,
            Type::INTERVAL => Self::Interval,
            _ => match kind.kind() {
                types::Kind::Domain(base) => return Self::of(base),
                types::Kind::Enum(_) => Self::Text,
                _ if kind.name() == "citext" => Self::Text,
                _ => return None,
            },
        })
    }
}
