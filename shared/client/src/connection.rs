use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use aws_credential_types::{Credentials, provider::ProvideCredentials};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use axum::body::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use tokio::sync::Mutex;
use url::Url;

use crate::DeployedStack;

/// Where to call. With both a stack and a URL, the URL is the address of that stack's API.
pub struct Endpoint {
    pub url: Option<Url>,
    pub stack: Option<String>,
    pub token: Option<String>,
}

/// A server or a stack, and how to prove who is calling.
pub struct Connection {
    http: reqwest::Client,
    base: String,
    /// Before the callers' routes, where a JWT stack is called with IAM credentials.
    prefix: &'static str,
    token: Option<String>,
    signer: Option<RequestSigner>,
}

struct RequestSigner {
    config: SdkConfig,
    /// Some providers run a program or call a service each time that they are asked.
    credentials: Mutex<Option<Credentials>>,
}

pub fn http_client() -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).user_agent("reportq");
    Ok(builder.connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_secs(60)).build()?)
}

impl Connection {
    pub async fn open(target: &Endpoint) -> Result<Self> {
        let (mut base, mut token) = (target.url.as_ref().map(ToString::to_string), target.token.clone());
        let (mut prefix, mut signer) = ("", None);
        if let Some(name) = &target.stack {
            let stack = DeployedStack::find(name).await?;
            base.get_or_insert(stack.output("ApiUrl")?.to_owned());
            match (stack.output("Auth")?, &token) {
                ("jwt", None) => prefix = "/iam",
                ("jwt", Some(_)) => {}
                _ => token = None,
            }
            signer = Some(RequestSigner { config: stack.config, credentials: Mutex::default() });
        }
        let base = base.context("give --url or --stack")?.trim_end_matches('/').to_owned();
        Ok(Self { http: http_client()?, base, prefix, token, signer })
    }

    /// Refused credentials are not a failure here: they may be renewed, and the console's page explains them.
    pub async fn confirm_it_is_reportq(&self) -> Result<()> {
        let answer = self.send(Method::GET, "/definitions", Bytes::new()).await?;
        let json: serde_json::Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let is_ours = match answer.status() {
            StatusCode::OK => json["items"].is_array() && json["caller"].is_string(),
            // API Gateway's own refusal has only a `message`.
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => json["code"].is_string() || json["message"].is_string(),
            StatusCode::SERVICE_UNAVAILABLE => json["code"].is_string(),
            _ => false,
        };
        ensure!(
            is_ours,
            "{} is not a reportq server: `GET /definitions` answered {}, and not as reportq does. Give the address \
             that `reportq serve` prints, or the stack's `ApiUrl`",
            self.base,
            answer.status()
        );
        Ok(())
    }

    pub async fn send(&self, method: Method, path: &str, body: Bytes) -> Result<Response<Bytes>> {
        // On a stack, operators' routes take a signature whatever the callers' take.
        let is_ops = path.starts_with("/ops/");
        let url = format!("{}{}{path}", self.base, if is_ops { "" } else { self.prefix });
        let mut request =
            Request::builder().method(method).uri(url).header(header::CONTENT_TYPE, "application/json").body(body)?;
        match (&self.signer, &self.token) {
            (Some(signer), token) if is_ops || token.is_none() => signer.sign(&mut request).await?,
            (_, Some(token)) => {
                let bearer = format!("Bearer {}", token.trim()).parse().context("the token cannot go in a header")?;
                request.headers_mut().insert(header::AUTHORIZATION, bearer);
            }
            _ => {}
        }
        let answer =
            self.http.execute(request.try_into()?).await.with_context(|| format!("cannot reach {}", self.base))?;
        let mut response = Response::builder().status(answer.status());
        for name in [header::CONTENT_TYPE, header::RETRY_AFTER, header::CACHE_CONTROL] {
            if let Some(value) = answer.headers().get(&name) {
                response = response.header(name, value);
            }
        }
        Ok(response.body(answer.bytes().await?)?)
    }
}

impl RequestSigner {
    async fn sign(&self, request: &mut Request<Bytes>) -> Result<()> {
        let identity = self.credentials().await?.into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(self.config.region().context("no AWS region is set")?.as_ref())
            .name("execute-api")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let (method, uri) = (request.method().as_str(), request.uri().to_string());
        let signable = SignableRequest::new(method, uri, std::iter::empty(), SignableBody::Bytes(request.body()))?;
        sign(signable, &params.into())?.into_parts().0.apply_to_request_http1x(request);
        Ok(())
    }

    async fn credentials(&self) -> Result<Credentials> {
        let mut kept = self.credentials.lock().await;
        let soon = SystemTime::now() + Duration::from_secs(60);
        if let Some(credentials) = kept.as_ref().filter(|kept| kept.expiry().is_none_or(|expiry| expiry > soon)) {
            return Ok(credentials.clone());
        }
        let provider = self.config.credentials_provider().context("no AWS credentials were found")?;
        Ok(kept.insert(provider.provide_credentials().await.context("no AWS credentials were found")?).clone())
    }
}
