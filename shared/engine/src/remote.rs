//! `[remote]`: a service that the user already has makes the file.

use std::collections::BTreeMap;

use mime::Mime;
use reportq_catalog::{Format, HeaderValue as Configured, Method, Remote, Value};
use reportq_failure::{ErrorCode, Failure, causes, retry_after};
use reportq_formats::WriteError;
use reportq_reports::{Chunk, Generated, Job, Output};
use reportq_world::{RealWorld, World};
use reqwest::{
    Client, Response, StatusCode, Version,
    header::{self, HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use url::Url;

const MAX_REDIRECTS: usize = 5;

pub(crate) async fn fetch(
    remote: &Remote,
    job: &Job,
    secrets: &BTreeMap<String, String>,
    output: Output,
) -> Result<Generated, Failure> {
    let download = async {
        let mut headers = headers(remote, secrets)?;
        if let Some(tag) = job.spec.options.locale.as_ref().and_then(|locale| locale.to_string().try_into().ok()) {
            headers.entry(header::ACCEPT_LANGUAGE).or_insert(tag);
        }
        let mut response = call(remote, job, &headers).await?;
        refuse_unless_whole(&response)?;
        let content_type = text_of(&response, header::CONTENT_TYPE).unwrap_or("application/octet-stream");
        refuse_other_type(content_type, &headers, *response.url() != first_url(remote, job))?;
        let generated = Generated {
            content_type: format!("{content_type:.200}"),
            extension: extension(content_type, text_of(&response, header::CONTENT_DISPOSITION)),
            rows: None,
            warnings: Vec::new(),
        };
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            output.chunks.send(Chunk::Bytes(chunk)).await.map_err(|_| WriteError::closed().0)?;
        }
        Ok(generated)
    };
    tokio::time::timeout(remote.timeout, download).await.unwrap_or_else(|_| {
        Err(Failure::new(ErrorCode::RemoteTimeout, format!("the remote service timed out after {:?}", remote.timeout)))
    })
}

fn headers(remote: &Remote, secrets: &BTreeMap<String, String>) -> Result<HeaderMap, Failure> {
    let header = |(name, configured): (&String, &Configured)| {
        let text = match configured {
            Configured::Plain(text) => text,
            Configured::Secret { secret } => &secrets[secret],
        };
        let unusable = || {
            Failure::new(ErrorCode::BadDefinition, format!("the header `{name}` holds a character that HTTP forbids"))
        };
        let mut value = HeaderValue::from_str(text.trim()).map_err(|_| unusable())?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name).map_err(|_| unusable())?, value))
    };
    remote.headers.iter().map(header).collect()
}

/// Follows redirects itself, since the client would drop only the headers that it knows to be secret.
async fn call(remote: &Remote, job: &Job, headers: &HeaderMap) -> Result<Response, Failure> {
    let client =
        Client::builder().redirect(redirect::Policy::none()).user_agent("reportq").build().map_err(unreachable)?;
    let (mut url, mut posts, mut is_home) = (first_url(remote, job), remote.method == Method::Post, true);
    for _ in 0..=MAX_REDIRECTS {
        let request = if posts { client.post(url.clone()).json(&job.params) } else { client.get(url.clone()) };
        let request =
            request.header("idempotency-key", job.hashcode.to_string()).header(header::ACCEPT_ENCODING, "identity");
        let response =
            if is_home { request.headers(headers.clone()) } else { request }.send().await.map_err(unreachable)?;
        let location = text_of(&response, header::LOCATION).filter(|_| response.status().is_redirection());
        let Some(next) = location.and_then(|location| url.join(location).ok()) else { return Ok(response) };
        if next.scheme() != "https" && next.scheme() != url.scheme() {
            return Err(refused(format!("redirected from {} to {}", url.scheme(), next.scheme())));
        }
        posts &= matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        is_home &= next.origin() == remote.url.origin();
        url = next;
    }
    Err(refused(format!("redirected more than {MAX_REDIRECTS} times")))
}

/// A GET carries the parameters in its query, a list as a repeated name.
fn first_url(remote: &Remote, job: &Job) -> Url {
    let mut url = remote.url.clone();
    for (name, value) in job.params.iter().filter(|_| remote.method == Method::Get) {
        let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
        for item in items.iter().filter(|item| **item != Value::Null) {
            url.query_pairs_mut().append_pair(name, &item.to_string());
        }
    }
    url
}

fn refuse_unless_whole(response: &Response) -> Result<(), Failure> {
    let status = response.status();
    if status.is_server_error() || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS) {
        let pause = retry_after(text_of(response, header::RETRY_AFTER), RealWorld.now());
        let failure = Failure::new(ErrorCode::RemoteUnavailable, format!("the remote service answered {status}"));
        return Err(Failure { retry_after: pause, ..failure });
    }
    // The body of a 202, 204 or 206 is not the report. No body is quoted, since it may echo a secret header.
    if !matches!(status, StatusCode::OK | StatusCode::CREATED | StatusCode::NON_AUTHORITATIVE_INFORMATION) {
        return Err(refused(format!("answered {status}")));
    }
    let is_chunked =
        text_of(response, header::TRANSFER_ENCODING).is_some_and(|coding| coding.to_lowercase().ends_with("chunked"));
    if response.version() < Version::HTTP_2 && response.content_length().is_none() && !is_chunked {
        let why = "gave neither a length nor chunks, so a file that was cut short would pass for whole; have it send \
                   `Content-Length` or `Transfer-Encoding: chunked`";
        return Err(refused(why.into()));
    }
    match text_of(response, header::CONTENT_ENCODING) {
        Some(coding) if !coding.eq_ignore_ascii_case("identity") => {
            Err(refused(format!("answered with `Content-Encoding: {coding:.20}`, though asked for none")))
        }
        _ => Ok(()),
    }
}

/// A service whose credentials have lapsed often answers with its login page, and a 200.
fn refuse_other_type(content_type: &str, sent: &HeaderMap, was_redirected: bool) -> Result<(), Failure> {
    let given = content_type.parse().unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let what = format!("answered with `{:.100}`", given.essence_str());
    match sent.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()) {
        Some(accept) if !accepts(accept, &given) => {
            Err(refused(format!("{what}, which the `Accept` header does not allow")))
        }
        None if was_redirected && [mime::HTML.as_str(), "xhtml"].contains(&given.subtype().as_str()) => {
            Err(refused(format!(
                "redirected and then {what}, which may be a login page; if the report is HTML, add `Accept = \"text/html\"` to `headers`"
            )))
        }
        _ => Ok(()),
    }
}

/// The most exact range that matches decides, and `q=0` forbids.
fn accepts(accept: &str, given: &Mime) -> bool {
    let ranges = accept.split(',').filter_map(|range| range.trim().parse::<Mime>().ok());
    let exactness = |range: &Mime| match (range.type_(), range.subtype()) {
        (mime::STAR, _) => Some(0),
        (kind, mime::STAR) => (kind == given.type_()).then_some(1),
        _ => (range.essence_str() == given.essence_str()).then_some(2),
    };
    let best = ranges.filter_map(|range| Some((exactness(&range)?, range))).max_by_key(|(exactness, _)| *exactness);
    best.is_some_and(|(_, range)| range.get_param("q").is_none_or(|weight| weight.as_str().parse() != Ok(0.0)))
}

fn extension(content_type: &str, disposition: Option<&str>) -> String {
    let essence = |full: &str| full.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let others =
        [("application/json", "json"), ("application/xml", "xml"), ("application/zip", "zip"), ("text/plain", "txt")];
    let mut known = Format::all().map(|format| (format.content_type(), format.name())).chain(others);
    let by_type = known.find(|(known, _)| essence(known) == essence(content_type)).map(|(_, extension)| extension);
    let by_name = disposition
        .and_then(|value| Some(value.rsplit_once('.')?.1.trim_end_matches(['"', ';', ' '])))
        .filter(|extension| {
            (1..=8).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
        });
    by_name.or(by_type).unwrap_or("bin").to_ascii_lowercase()
}

fn text_of(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn refused(what: String) -> Failure {
    Failure::new(ErrorCode::RemoteRefused, format!("the remote service {what}"))
}

fn unreachable(error: reqwest::Error) -> Failure {
    Failure::new(
        ErrorCode::RemoteUnavailable,
        format!("the remote service gave no whole answer: {}", causes(&error.without_url())),
    )
}
