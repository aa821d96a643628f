//! Extractors whose refusals are problem documents.

use std::{collections::HashMap, ops::RangeInclusive, time::Duration};

use axum::{
    extract::{FromRequestParts, Path, Query},
    http::{StatusCode, header::HOST, request::Parts},
};
use reportq_reports::{Caller, Filter, Hashcode, Status};

use crate::Problem;

const DEFAULT_PAGE: u64 = 25;

/// Who is calling, and where they reached us.
pub(crate) struct Authenticated {
    pub caller: Caller,
    pub origin: String,
}

impl<S: Sync> FromRequestParts<S> for Authenticated {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let unknown = || Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", "send a valid bearer token");
        let caller = parts.extensions.get::<Caller>().cloned().ok_or_else(unknown)?;
        let header = |name: &str| parts.headers.get(name).and_then(|value| value.to_str().ok());
        let scheme = if header("x-forwarded-proto") == Some("https") { "https" } else { "http" };
        Ok(Self { caller, origin: format!("{scheme}://{}", header(HOST.as_str()).unwrap_or("localhost")) })
    }
}

pub(crate) struct Operator;

impl<S: Sync> FromRequestParts<S> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let is_operator = Authenticated::from_request_parts(parts, state).await?.caller.operator;
        is_operator.then_some(Self).ok_or_else(|| Problem::forbidden("this route is for operators"))
    }
}

pub(crate) struct HashcodeInPath(pub Hashcode);

impl<S: Send + Sync> FromRequestParts<S> for HashcodeInPath {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let hashcode = Path::<Hashcode>::from_request_parts(parts, state).await;
        hashcode.map(|Path(hashcode)| Self(hashcode)).map_err(|_| Problem::not_found("report"))
    }
}

/// An event's or a schedule's id, or a link's token.
pub(crate) struct IdInPath(pub String);

impl<S: Send + Sync> FromRequestParts<S> for IdInPath {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        match Path::<String>::from_request_parts(parts, state).await {
            Ok(Path(id)) if is_token(&id) && !id.is_empty() => Ok(Self(id)),
            _ => Err(Problem::not_found("id")),
        }
    }
}

/// The query string, and the `Prefer` header that may stand in for part of it.
pub(crate) struct QueryString {
    query: HashMap<String, String>,
    preferred_wait: Option<u64>,
}

impl<S: Sync> FromRequestParts<S> for QueryString {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let Query(query) = Query::try_from_uri(&parts.uri).map_err(|why| Problem::invalid("query", why))?;
        let preferences = parts.headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok());
        let preferred_wait = preferences.flat_map(|value| value.split([',', ';'])).find_map(|preference| {
            let (name, value) = preference.split_once('=')?;
            value.trim().trim_matches('"').parse().ok().filter(|_| name.trim().eq_ignore_ascii_case("wait"))
        });
        Ok(Self { query, preferred_wait })
    }
}

impl QueryString {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn filter(&self) -> Result<Filter, Problem> {
        // A backend whose variable is unset must not be given everyone's reports.
        if let Some(key) =
            ["user", "schedule"].into_iter().find(|key| self.query.get(*key).is_some_and(String::is_empty))
        {
            return Err(Problem::invalid(key, format!("it is empty; leave it out to list the reports of every {key}")));
        }
        let status = |name: &str| {
            let known = Status::all().find(|status| status.name().eq_ignore_ascii_case(name));
            let all = || Vec::from_iter(Status::all().map(Status::name)).join(", ");
            known.ok_or_else(|| Problem::invalid("status", format!("`{name:.40}` is not one of {}", all())))
        };
        Ok(Filter {
            report: self.text("report").map(str::to_owned),
            status: self.text("status").map(status).transpose()?,
            user: self.text("user").map(str::to_owned),
            schedule: self.text("schedule").map(str::to_owned),
        })
    }

    pub fn wait(&self) -> Result<Option<Duration>, Problem> {
        let seconds = self.number("wait", 0..=u64::MAX, "a whole number of seconds")?;
        Ok(seconds.or(self.preferred_wait).map(Duration::from_secs))
    }

    pub fn limit(&self) -> Result<usize, Problem> {
        Ok(self.number("limit", 1..=100, "a number from 1 to 100")?.unwrap_or(DEFAULT_PAGE) as usize)
    }

    pub fn cursor(&self) -> Result<Option<&str>, Problem> {
        match self.text("cursor") {
            Some(cursor) if !is_token(cursor) => {
                Err(Problem::invalid("cursor", "it must be the `next` of an earlier page"))
            }
            cursor => Ok(cursor),
        }
    }

    fn number(&self, name: &str, allowed: RangeInclusive<u64>, wanted: &str) -> Result<Option<u64>, Problem> {
        let parse = |text: &str| {
            let number = text.parse().ok().filter(|number| allowed.contains(number));
            number.ok_or_else(|| Problem::invalid(name, format!("`{text:.40}` is not {wanted}")))
        };
        self.text(name).map(parse).transpose()
    }
}

/// Has the shape of the ids and cursors that we make.
fn is_token(text: &str) -> bool {
    text.len() <= 100 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
