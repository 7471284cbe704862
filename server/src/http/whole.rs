//! Replies that are short enough to be made at once.

use axum::http::{HeaderValue, header};
use axum::response::Response;

pub(super) const JSON: &str = "application/json";

pub(super) fn typed(content_type: &'static str, body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(super) fn json(document: &serde_json::Value) -> Response {
    typed(JSON, format!("{document}\n"))
}
