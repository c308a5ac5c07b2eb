//! Serves the explorer, whose files are in the crate's `explorer` folder.

use axum::{
    Router,
    http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
    routing::{MethodRouter, get},
};

/// The page may reach its own node and nothing else. With trusted types required and none
/// allowed, the browser refuses to parse any string as HTML, so a memo cannot become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'; \
                      trusted-types 'none'";

/// The route and the text of each named file.
macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/explorer/", $name), include_str!(concat!("../../explorer/", $name)))),*]
    };
}

const FILES: [(&str, &[(&str, &str)]); 3] = [
    ("image/svg+xml", embed!["icon.svg"]),
    ("text/css; charset=utf-8", embed!["base.css", "parts.css", "overview.css"]),
    (
        "text/javascript; charset=utf-8",
        embed![
            "api.js",
            "dom.js",
            "feed.js",
            "format.js",
            "main.js",
            "search.js",
            "theme.js",
            "pages/account.js",
            "pages/block.js",
            "pages/blocks.js",
            "pages/overview.js",
            "pages/transaction.js",
            "parts/blocks.js",
            "parts/common.js",
            "parts/envelope.js",
            "parts/faucet.js",
            "parts/replay.js",
            "parts/timeline.js",
            "parts/validators.js",
        ],
    ),
];

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let page = file("text/html; charset=utf-8", include_str!("../../explorer/index.html"));
    let mut router = Router::new().route("/", page);
    for (kind, files) in FILES {
        for (path, text) in files {
            router = router.route(path, file(kind, text));
        }
    }
    router
}

fn file<S: Clone + Send + Sync + 'static>(
    kind: &'static str,
    text: &'static str,
) -> MethodRouter<S> {
    let headers = [
        (CONTENT_TYPE, kind),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // An upgraded node must not be left with a mix of old and new modules.
        (CACHE_CONTROL, "no-cache"),
    ];
    get((headers, text))
}
