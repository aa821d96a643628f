use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use reportq_catalog::InvalidField;
use reportq_dynamo::StoreError;
use reportq_failure::Unavailable;
use reportq_reports::{Refusal, ScheduleError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

/// Why a request was refused, as RFC 9457 describes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub kind: Box<str>,
    #[schema(value_type = String)]
    pub title: Box<str>,
    pub status: u16,
    /// A stable name for programs to match on.
    #[schema(value_type = String)]
    pub code: Box<str>,
    pub detail: String,
    /// The part of the request at fault, such as `params.since`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// In a 400, every wrong field. `field` and `detail` repeat the first.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[schema(value_type = Vec<FieldError>)]
    pub errors: Box<[FieldError]>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FieldError {
    pub field: String,
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, code: &str, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default().into();
        Self {
            kind: "about:blank".into(),
            title,
            status: status.as_u16(),
            code: code.into(),
            detail: detail.into(),
            field: None,
            errors: Box::default(),
        }
    }

    pub(crate) fn invalid(field: &str, detail: impl std::fmt::Display) -> Self {
        Self::all_invalid(vec![InvalidField::new(field, detail)])
    }

    /// `fields` is never empty.
    pub(crate) fn all_invalid(fields: Vec<InvalidField>) -> Self {
        let errors: Box<[_]> = fields
            .into_iter()
            .map(|invalid| FieldError { detail: invalid.to_string(), field: invalid.field })
            .collect();
        let first = Self::new(StatusCode::BAD_REQUEST, "invalid_request", &errors[0].detail).at(&errors[0].field);
        Self { errors, ..first }
    }

    pub(crate) fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format!("there is no such {what}"))
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    fn at(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }
}

impl From<Unavailable> for Problem {
    fn from(cause: Unavailable) -> Self {
        tracing::error!(%cause, "a request could not be served");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", "storage did not answer; try again")
    }
}

impl From<StoreError> for Problem {
    fn from(cause: StoreError) -> Self {
        Unavailable::from(cause).into()
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(fields) => Self::all_invalid(fields),
            Refusal::UnknownReport(why) => Self::new(StatusCode::NOT_FOUND, "unknown_report", why).at("report"),
            Refusal::BrokenDefinition(why) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, "bad_definition", why).at("report")
            }
            Refusal::Forbidden(why) => Self::forbidden(why),
            Refusal::TooManyActive(_) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_active", refusal.to_string())
            }
            Refusal::TooManyRecipients(_) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_recipients", refusal.to_string())
            }
            Refusal::Unavailable(cause) => cause.into(),
        }
    }
}

impl From<ScheduleError> for Problem {
    fn from(error: ScheduleError) -> Self {
        match error {
            ScheduleError::NotFound => Self::not_found("schedule"),
            ScheduleError::TooMany(_) => {
                Self::new(StatusCode::TOO_MANY_REQUESTS, "too_many_schedules", error.to_string())
            }
            ScheduleError::Refused(refusal) => refusal.into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        // The other limits are not lifted by a short wait.
        let passes_soon = &*self.code == "too_many_active";
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS if passes_soon => Some((header::RETRY_AFTER, "5")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
