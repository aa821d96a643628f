use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

/// Why a report fails. `docs/api.md` explains each, and a test holds that table to this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum ErrorCode {
    SourceUnavailable,
    SecretUnavailable,
    CatalogUnavailable,
    StorageUnavailable,
    RemoteUnavailable,
    RemoteTimeout,
    Timeout,
    WorkerLost,
    SqlError,
    BadData,
    SourceMissing,
    SourceRefused,
    SecretMissing,
    RemoteRefused,
    BadDefinition,
    BadTemplate,
    BadFont,
    MissingFont,
    ValueDoesNotFit,
    TooLarge,
    OutputTooLarge,
    OutOfMemory,
    OutOfStorage,
    DataLost,
    Internal,
}

/// Who may read a failure's detail. Everyone may read its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Audience {
    Caller,
    /// It may quote a source's rows. Where a claim filters those, they may be another caller's.
    CallerOfAllRows,
    Operators,
}

impl ErrorCode {
    /// Whether another attempt may succeed.
    pub fn is_transient(self) -> bool {
        use ErrorCode::*;
        matches!(self, SourceUnavailable | SecretUnavailable | CatalogUnavailable | StorageUnavailable)
            || matches!(self, RemoteUnavailable | RemoteTimeout | Timeout | WorkerLost)
    }

    pub fn audience(self) -> Audience {
        use ErrorCode::*;
        match self {
            SecretUnavailable | StorageUnavailable | Internal => Audience::Operators,
            SourceUnavailable | SqlError | BadData | SourceMissing | SourceRefused => Audience::CallerOfAllRows,
            CatalogUnavailable | RemoteUnavailable | RemoteTimeout | Timeout | WorkerLost | SecretMissing
            | RemoteRefused | BadDefinition | BadTemplate | BadFont | MissingFont | ValueDoesNotFit | TooLarge
            | OutputTooLarge | OutOfMemory | OutOfStorage | DataLost => Audience::Caller,
        }
    }
}
