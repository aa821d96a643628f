//! The web console's files, built into the binary.

use axum::{
    Router,
    http::header,
    routing::{MethodRouter, get},
};
use include_dir::{Dir, DirEntry, include_dir};

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml";

/// Nothing inline and nothing from another host. Trusted Types with no policy make the browser refuse to parse any
/// string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

static FOLDERS: [(&str, &str, Dir); 2] = [
    ("css", CSS, include_dir!("$CARGO_MANIFEST_DIR/console/css")),
    ("js", SCRIPT, include_dir!("$CARGO_MANIFEST_DIR/console/js")),
];

/// The page at `/` and its files under `/console/`. They hold no data, so they need no token.
pub fn router() -> Router {
    let mut router = Router::new()
        .route("/", serve(HTML, include_bytes!("../console/index.html")))
        .route("/console/icon.svg", serve(SVG, include_bytes!("../console/icon.svg")));
    for (name, content_type, folder) in &FOLDERS {
        for file in folder.find("**/*").into_iter().flatten().filter_map(DirEntry::as_file) {
            let path = format!("/console/{name}/{}", file.path().display());
            router = router.route(&path, serve(content_type, file.contents()));
        }
    }
    router
}

fn serve(content_type: &'static str, content: &'static [u8]) -> MethodRouter {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        // The names carry no version, and the next binary may listen at the same address.
        (header::CACHE_CONTROL, "no-cache"),
    ];
    get((headers, content))
}
