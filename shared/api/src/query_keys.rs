//! Refuses a query key that its route does not take. A misspelt filter would otherwise list everything.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use axum::{
    extract::{MatchedPath, Query, Request, State},
    http::Method,
};
use reportq_catalog::did_you_mean;
use reportq_reports::Caller;
use utoipa::openapi::{OpenApi, RefOr, path::ParameterIn};

use crate::Problem;

/// The keys of each route, as its OpenAPI description lists them.
pub(crate) struct QueryKeys(HashMap<(Method, String), Vec<String>>);

impl QueryKeys {
    pub fn of(document: &OpenApi) -> Self {
        let mut routes = HashMap::new();
        for (path, item) in &document.paths.paths {
            let methods = [(Method::GET, &item.get), (Method::HEAD, &item.get), (Method::POST, &item.post)];
            for (method, operation) in
                methods.into_iter().chain([(Method::PUT, &item.put), (Method::DELETE, &item.delete)])
            {
                let Some(operation) = operation else { continue };
                let in_query = operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
                    RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query => Some(parameter.name.clone()),
                    _ => None,
                });
                routes.insert((method, path.clone()), in_query.collect());
            }
        }
        Self(routes)
    }
}

pub(crate) async fn refuse_unknown(State(keys): State<Arc<QueryKeys>>, request: Request) -> Result<Request, Problem> {
    let path = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let known = keys.0.get(&(request.method().clone(), path.to_owned()));
    // With no caller, or no such route, another refusal comes first.
    let Some(known) = known.filter(|_| request.extensions().get::<Caller>().is_some()) else { return Ok(request) };
    let Query(pairs) =
        Query::<Vec<(String, String)>>::try_from_uri(request.uri()).map_err(|why| Problem::invalid("query", why))?;
    let mut seen = BTreeSet::new();
    for (key, _) in &pairs {
        if !known.contains(key) {
            let takes = if known.is_empty() { "no query".into() } else { format!("only {}", known.join(", ")) };
            let detail = format!("this route takes {takes}{}", did_you_mean(key, known));
            return Err(Problem::invalid(&format!("{key:.100}"), detail));
        }
        if !seen.insert(key) {
            return Err(Problem::invalid(key, "it is given twice"));
        }
    }
    Ok(request)
}
