use std::{collections::BTreeMap, time::Duration};

use axum::{
    body::Bytes,
    extract::{FromRequest, Request as HttpRequest},
    http::{StatusCode, header::CONTENT_LENGTH},
};
use chrono_tz::Tz;
use reportq_catalog::{Deliver, InvalidField, JsonLiteral, fields};
use reportq_reports::{InlineData, Options, Request};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::ToSchema;

use crate::{
    Problem,
    view::{DeliverFields, FormatName},
};

/// Lambda takes 6 MB, and a body grows when it is quoted into the event.
pub const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;

/// A JSON object, whatever `Content-Type` says, whose mistakes are told by field.
pub(crate) struct JsonObject<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for JsonObject<T> {
    type Rejection = Problem;

    async fn from_request(request: HttpRequest, state: &S) -> Result<Self, Problem> {
        let too_large = || {
            let detail = format!("the body is over the limit of {} MiB", MAX_BODY_BYTES >> 20);
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", detail)
        };
        let declared =
            request.headers().get(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
        if declared.is_some_and(|length| length > MAX_BODY_BYTES) {
            return Err(too_large());
        }
        let body = Bytes::from_request(request, state).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            _ => Problem::invalid("body", "it could not be read to its end"),
        })?;
        // Windows tools put a byte order mark before the JSON that they save.
        parse(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body)).map(Self)
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Problem::invalid("body", "it must be a JSON object"));
    }
    let mut json = serde_json::Deserializer::from_slice(body);
    let parsed = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let (path, why) = (error.path().to_string(), error.inner().to_string());
        let missing = why.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
        let field = missing.unwrap_or(if path == "." || !error.inner().is_data() { "body" } else { &path });
        Problem::invalid(&format!("{field:.100}"), format!("{why:.400}"))
    })?;
    json.end().map_err(|why| Problem::invalid("body", why))?;
    Ok(parsed)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ReportRequest, examples(json!({ "report": "sales", "params": { "since": "2026-01-01" }, "format": "xlsx" })))]
pub(crate) struct RequestBody {
    /// The definition's name.
    report: String,
    /// `GET /definitions` has each report's schema for these.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    params: Option<BTreeMap<String, JsonLiteral>>,
    /// The default is `csv`.
    #[schema(value_type = Option<FormatName>)]
    format: Option<String>,
    /// An IANA name, in which the SQL runs. The default is `UTC`.
    timezone: Option<String>,
    /// Accept an equal run that started less than this many seconds ago. It overrides the definition's `reuse_for`.
    max_age: Option<u64>,
    /// The person behind a backend caller. Requests with different labels never share a run.
    #[schema(max_length = 256)]
    user: Option<String>,
    /// The rows of each inline table.
    #[schema(value_type = Option<HashMap<String, Vec<Object>>>)]
    data: Option<InlineData>,
    /// Which columns, in which order. `GET /definitions` lists those that can be chosen.
    #[schema(min_items = 1)]
    columns: Option<Vec<String>>,
    /// Columns to sort by, each with `-` before it for descending. Nulls come last.
    sort: Option<Vec<String>>,
    /// A BCP 47 tag, such as `de-CH`. The default is the definition's.
    locale: Option<String>,
    /// The file's name without its extension. It may hold `{report}`, `{date}` and any parameter in braces.
    #[schema(max_length = 200)]
    filename: Option<String>,
    /// From a trusted caller only: the claims to act under, in place of its own. Each is a value or a list of them.
    #[schema(value_type = Option<HashMap<String, Value>>, nullable = false)]
    #[serde(default, deserialize_with = "fields::not_null")]
    claims: Option<BTreeMap<String, JsonLiteral>>,
    /// Where the file is sent once it is made.
    #[schema(value_type = Option<Vec<DeliverFields>>)]
    deliver: Option<Vec<Deliver>>,
}

impl RequestBody {
    /// The request, with a default in place of each field that is wrong, and those fields.
    pub fn into_request(self) -> (Request, Vec<InvalidField>) {
        let mut invalid = Vec::new();
        let literals =
            |given: BTreeMap<String, JsonLiteral>| given.into_iter().map(|(name, value)| (name, value.0)).collect();
        let options = Options {
            user: fields::read(&mut invalid, "user", self.user, fields::user),
            format: fields::read(&mut invalid, "format", self.format, |name| name.parse()).unwrap_or_default(),
            timezone: fields::read(&mut invalid, "timezone", self.timezone, |name| fields::zone(&name))
                .unwrap_or(Tz::UTC),
            columns: self.columns,
            sort: self.sort.into_iter().flatten().map(Into::into).collect(),
            locale: fields::read(&mut invalid, "locale", self.locale, |tag| tag.parse()),
            filename: self.filename,
            deliver: self.deliver.unwrap_or_default(),
        };
        let request = Request {
            report: self.report,
            params: self.params.map(literals).unwrap_or_default(),
            options,
            claims: self
                .claims
                .map(|given| fields::claims(literals(given)).map_err(|why| invalid.push(why)).unwrap_or_default()),
            max_age: self.max_age.map(Duration::from_secs),
            data: self.data.unwrap_or_default(),
            ..Request::default()
        };
        (request, invalid)
    }
}
