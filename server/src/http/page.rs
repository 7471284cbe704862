//! The looking glass: the files of web/, which are part of the binary.

use axum::Router;
use axum::body::Bytes;
use axum::http::header;
use axum::routing::get;

/// Nothing loads from elsewhere, and no text can become markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! files {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../../web/", $name)))),+] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "drawings.css",
    "style.css",
    "icon.svg",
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

/// Leaves out the comments that have lines to themselves, which are a fifth of the scripts. Each line keeps its number.
fn without_comments(script: &str) -> String {
    let mut is_in_block = false;
    let mut kept = String::with_capacity(script.len());
    for line in script.lines().map(str::trim_start) {
        let is_block = is_in_block || line.starts_with("/*");
        is_in_block = is_block && !line.contains("*/");
        kept += match line.split_once("*/") {
            Some((_, code)) if is_block => code,
            _ if is_block || line.starts_with("//") => "",
            _ => line,
        };
        kept.push('\n');
    }
    kept
}

pub fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, source)| {
        let (path, kind) = match name.rsplit('.').next() {
            Some("html") => ("/".into(), "text/html; charset=utf-8"),
            Some("css") => (format!("/web/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/web/{name}"), "image/svg+xml"),
            _ => (format!("/web/{name}"), "text/javascript; charset=utf-8"),
        };
        let content = if name.ends_with(".js") { Bytes::from(without_comments(source)) } else { Bytes::from(source) };
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(&path, get(move || std::future::ready((headers.clone(), content.clone()))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_code_stays_on_its_line() {
        let script = "// Why.\n/**\n * What.\n */\n  f(\"//\", /** A */ a);\n  /** B */ (b).c();\n*g() {}\n";
        assert_eq!(without_comments(script), "\n\n\n\nf(\"//\", /** A */ a);\n (b).c();\n*g() {}\n");
    }
}
