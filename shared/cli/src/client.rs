//! Calls the API, in this process or over HTTP, so that every command works alike against every target.

mod download;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use axum::{
    Extension, Router,
    body::{Body, Bytes},
};
pub use download::{Destination, download};
use http::{Method, Request, Response, StatusCode};
use reportq_api::{Problem, view::Page};
use reportq_client::Connection;
use reportq_local::Node;
use serde::de::DeserializeOwned;
use tower::ServiceExt;

use crate::{args::Target, local};

const READ_TRIES: u32 = 6;

pub enum Client {
    Local { node: Arc<Node>, router: Router },
    Remote(Box<Connection>),
}

impl Client {
    pub async fn open(target: &Target, purpose: local::Use) -> Result<Self> {
        if !target.is_local() {
            return Ok(Self::Remote(Connection::open(&target.endpoint()).await?.into()));
        }
        let node = local::open(&target.folders, purpose).await?;
        let router = reportq_api::router(reportq_api::all_routes(&node.lifecycle));
        Ok(Self::Local { router: router.layer(Extension(local::caller(&target.claims))), node })
    }

    pub fn node(&self) -> Option<&Node> {
        if let Self::Local { node, .. } = self { Some(node) } else { None }
    }

    pub async fn close(&self) {
        if let Some(node) = self.node() {
            node.close().await;
        }
    }

    /// A read is safe to repeat, so a short outage does not end a long wait.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let mut tries = 1;
        loop {
            let answer = self.send(Method::GET, path, Bytes::new()).await;
            let is_transient = |status: StatusCode| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            if tries == READ_TRIES || answer.as_ref().is_ok_and(|answer| !is_transient(answer.status())) {
                return decode(answer?);
            }
            tokio::time::sleep(Duration::from_millis(100 << tries)).await;
            tries += 1;
        }
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: String) -> Result<T> {
        decode(self.send(Method::POST, path, body.into()).await?)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        accepted(self.send(Method::DELETE, path, Bytes::new()).await?).map(drop)
    }

    /// Up to `limit` items of a list whose path ends in `?` or `&`.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, limit: usize) -> Result<Page<T>> {
        let mut all = Page { items: Vec::new(), next: Some(String::new()) };
        while let Some(cursor) = all.next.as_ref().filter(|_| all.items.len() < limit) {
            let page: Page<T> =
                self.get(&format!("{path}limit={}&cursor={cursor}", (limit - all.items.len()).min(100))).await?;
            all.items.extend(page.items);
            all.next = page.next;
        }
        Ok(all)
    }

    /// The items of such a list, up to the first that is not `wanted`.
    pub async fn list_while<T: DeserializeOwned>(&self, path: &str, wanted: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        let (mut all, mut next) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = next {
            let page: Page<T> = self.get(&format!("{path}limit=100&cursor={cursor}")).await?;
            next = page.next.filter(|_| page.items.iter().all(&wanted));
            all.extend(page.items.into_iter().take_while(&wanted));
        }
        Ok(all)
    }

    async fn send(&self, method: Method, path: &str, body: Bytes) -> Result<Response<Bytes>> {
        match self {
            Self::Remote(remote) => remote.send(method, path, body).await,
            Self::Local { router, .. } => {
                let request = Request::builder().method(method).uri(path).body(Body::from(body))?;
                let (head, body) = router.clone().oneshot(request).await?.into_parts();
                Ok(Response::from_parts(head, axum::body::to_bytes(body, usize::MAX).await?))
            }
        }
    }
}

fn accepted(answer: Response<Bytes>) -> Result<Bytes> {
    let (status, body) = (answer.status(), answer.into_body());
    match serde_json::from_slice::<Problem>(&body) {
        _ if status.is_success() => Ok(body),
        Ok(problem) if status == StatusCode::UNAUTHORIZED => {
            Err(anyhow!("{}, with --token or REPORTQ_TOKEN", problem.detail))
        }
        Ok(problem) if problem.errors.len() > 1 => {
            Err(anyhow!(Vec::from_iter(problem.errors.into_iter().map(|error| error.detail)).join("\n")))
        }
        Ok(problem) => Err(anyhow!(problem.detail)),
        Err(_) => Err(anyhow!("the server answered {status}: {:.300}", String::from_utf8_lossy(&body))),
    }
}

fn decode<T: DeserializeOwned>(answer: Response<Bytes>) -> Result<T> {
    serde_json::from_slice(&accepted(answer)?).context("the answer is not reportq's")
}
