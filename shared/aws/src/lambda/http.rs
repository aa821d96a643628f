use axum::{Router, http::header::AUTHORIZATION, response::IntoResponse};
use lambda_http::{Request, RequestExt, request::RequestContext, service_fn};
use reportq_api::Problem;
use reportq_reports::Caller;
use tower::ServiceExt;

use super::Error;
use crate::identity::Access;

/// On a JWT stack, operators and trusted callers reach the callers' routes under this prefix, with their IAM credentials.
const IAM_PREFIX: &str = "/iam/";

pub async fn serve_http(router: Router) -> Result<(), Error> {
    let (access, router) = (&Access::from_env()?, &router);
    lambda_http::run(service_fn(|mut request: Request| async move {
        match caller_of(&request, access) {
            Ok(Some(caller)) => _ = request.extensions_mut().insert(caller),
            Ok(None) => {}
            Err(why) => return Ok(Problem::forbidden(why).into_response()),
        }
        let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
        if let Some(rest) = target.strip_prefix(IAM_PREFIX) {
            *request.uri_mut() = format!("/{rest}").parse()?;
        }
        Ok::<_, Error>(router.clone().oneshot(request).await?)
    }))
    .await
}

fn caller_of(request: &Request, access: &Access) -> Result<Option<Caller>, &'static str> {
    let Some(RequestContext::ApiGatewayV2(context)) = request.request_context_ref() else { return Ok(None) };
    // With two such headers, nothing tells which of them the gateway verified.
    let authorization = match Vec::from_iter(request.headers().get_all(AUTHORIZATION))[..] {
        [only] => only.to_str().unwrap_or_default(),
        _ => "",
    };
    context.authorizer.as_ref().map_or(Ok(None), |authorizer| access.caller(authorizer, authorization))
}
