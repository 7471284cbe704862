//! The looking glass: the files of web/, which are part of the binary.

mod script;

use axum::Router;
use axum::body::Bytes;
use axum::http::header;
use axum::routing::get;

/// Nothing loads from elsewhere, and no text can become markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! web_file {
    ($name:literal) => {
        include_str!(concat!("../../../../web/", $name))
    };
}

macro_rules! modules {
    ($($name:literal),+ $(,)?) => { &[$(($name, web_file!($name))),+] };
}

const MODULES: &[(&str, &str)] = modules![
    "activity.js",
    "api.js",
    "as-panels.js",
    "bookmark.js",
    "charts.js",
    "command-screen.js",
    "communities.js",
    "compare-form.js",
    "compare-screen.js",
    "differences.js",
    "dom.js",
    "export.js",
    "families.js",
    "feed.js",
    "filters.js",
    "freshness.js",
    "graph-layout.js",
    "graph.js",
    "header.js",
    "help-screen.js",
    "history.js",
    "kernel-screen.js",
    "lanes.js",
    "list-screen.js",
    "main.js",
    "overview-screen.js",
    "pager.js",
    "part.js",
    "path-columns.js",
    "path-rows.js",
    "paths.js",
    "peers.js",
    "picker.js",
    "place.js",
    "prefix-screen.js",
    "readings.js",
    "rpki.js",
    "search.js",
    "situation-screens.js",
    "sources.js",
    "tabs.js",
    "tail.js",
    "time.js",
    "timeline.js",
    "views.js",
    "visit.js",
    "warnings.js",
    "watch.js",
    "widgets.js",
];

pub fn router() -> Router {
    const CSS: &str = "text/css; charset=utf-8";
    let files = [
        (
            "/",
            "text/html; charset=utf-8",
            Bytes::from(web_file!("index.html")),
        ),
        ("/web/style.css", CSS, web_file!("style.css").into()),
        ("/web/tables.css", CSS, web_file!("tables.css").into()),
        ("/web/drawings.css", CSS, web_file!("drawings.css").into()),
        (
            "/web/icon.svg",
            "image/svg+xml",
            web_file!("icon.svg").into(),
        ),
        (
            "/web/main.js",
            "text/javascript; charset=utf-8",
            script::joined(MODULES, "main.js").into(),
        ),
    ];
    files
        .into_iter()
        .fold(Router::new(), |router, (path, kind, content)| {
            let headers = [
                (header::CONTENT_TYPE, kind),
                (header::CONTENT_SECURITY_POLICY, POLICY),
                (header::CACHE_CONTROL, "no-cache"),
            ];
            router.route(
                path,
                get(move || std::future::ready((headers.clone(), content.clone()))),
            )
        })
}
