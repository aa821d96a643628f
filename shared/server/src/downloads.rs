//! Honours the signed links, as S3 does on a stack.

use axum::{
    Router,
    body::Body,
    extract::{Path, Query, State, rejection::QueryRejection},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{StatusCode, header};
use reportq_api::Problem;
use reportq_local::{DirFiles, Links, SignedLink};
use reportq_reports::Download;
use tokio_util::io::ReaderStream;

pub fn router(files: DirFiles) -> Router {
    Router::new().route("/files/{*key}", get(download)).with_state(files)
}

async fn download(
    State(files): State<DirFiles>,
    Path(key): Path<String>,
    link: Result<Query<SignedLink>, QueryRejection>,
) -> Result<Response, Problem> {
    let link = match (link, &files.links) {
        (Ok(Query(link)), Links::Signed(signer)) if signer.allows(&key, &link) => link,
        _ => return Err(Problem::forbidden("this link is wrong or has expired; get the report again for a new one")),
    };
    let gone = |_| Problem::new(StatusCode::NOT_FOUND, "not_found", "the file has been removed");
    let file = tokio::fs::File::open(files.root.join(key)).await.map_err(gone)?;
    // An attachment, and sandboxed besides: a report's HTML must never run in the console's origin.
    let headers = [
        (header::CONTENT_TYPE, link.content_type),
        (header::CONTENT_LENGTH, file.metadata().await.map_err(gone)?.len().to_string()),
        (header::CONTENT_DISPOSITION, Download::disposition(&link.name)),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".into()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (header::CACHE_CONTROL, "no-store".into()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, 256 << 10))).into_response())
}
