use axum::{
    http::{HeaderValue, header},
    response::Response,
};

/// An answer is one caller's, and may hold a signed link.
pub(crate) async fn keep_private(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
