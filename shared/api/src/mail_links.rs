//! The two links in a mail. A person follows them with no credentials, so they are not part of the OpenAPI document.

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    middleware::map_response,
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};
use reportq_reports::{FILE_LINKS, MailLinks, UNSUBSCRIBE_LINKS, Unsubscription};

use crate::{Problem, extract::IdInPath, privacy::keep_private};

const POLICY: &str = "default-src 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn mail_links(links: MailLinks) -> Router {
    Router::new()
        .route(&format!("{FILE_LINKS}{{token}}"), get(file))
        .route(&format!("{UNSUBSCRIBE_LINKS}{{token}}"), get(ask).post(unsubscribe))
        .with_state(links)
        .layer(map_response(keep_private))
}

async fn file(State(links): State<MailLinks>, token: IdInPath) -> Result<Redirect, Problem> {
    let gone = || Problem::new(StatusCode::NOT_FOUND, "not_found", "this link is wrong, or its file has expired");
    Ok(Redirect::to(&links.file(&token.0).await?.ok_or_else(gone)?))
}

/// Mail scanners follow links, so this changes nothing.
async fn ask(State(links): State<MailLinks>, token: IdInPath) -> Result<Response, Problem> {
    let who = find(&links, &token).await?;
    Ok(page(&who, &format!(r#"<form method="post"><button>{}</button></form>"#, escape(&who.action))))
}

async fn unsubscribe(State(links): State<MailLinks>, token: IdInPath) -> Result<Response, Problem> {
    let who = find(&links, &token).await?;
    links.unsubscribe(&who).await?;
    Ok(page(&who, &format!("<p>{}</p>", escape(&who.done))))
}

async fn find(links: &MailLinks, token: &IdInPath) -> Result<Unsubscription, Problem> {
    links.unsubscription(&token.0).await?.ok_or_else(|| Problem::not_found("link"))
}

fn page(who: &Unsubscription, markup: &str) -> Response {
    let head = r#"<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">"#;
    let html = format!(
        r#"{head}<title>{}</title><body dir="auto"><h1><bdi>{}</bdi></h1>{markup}"#,
        escape(&who.action),
        escape(&who.address)
    );
    ([(header::CONTENT_SECURITY_POLICY, POLICY), (header::REFERRER_POLICY, "no-referrer")], Html(html)).into_response()
}

/// For text between tags.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
