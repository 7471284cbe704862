//! Which web pages may read replies.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::{VIEW_CAVEATS, VIEW_STATE, VIEW_STATE_REASON};

pub struct Cors {
    origins: Arc<[String]>,
    pub layer: CorsLayer,
}

fn is_listed(origins: &[String], origin: &HeaderValue) -> bool {
    origins
        .iter()
        .any(|one| one == "*" || one.as_bytes().eq_ignore_ascii_case(origin.as_bytes()))
}

impl Cors {
    /// `None` without an origin, so that replies then have no CORS header at all.
    pub fn new(origins: &[String]) -> Option<Cors> {
        if origins.is_empty() {
            return None;
        }
        let origins: Arc<[String]> = origins.into();
        let listed = origins.clone();
        let layer = CorsLayer::new()
            .allow_origin(AllowOrigin::predicate(move |origin, _| {
                is_listed(&listed, origin)
            }))
            .allow_methods([Method::GET, Method::HEAD, Method::POST])
            .allow_headers([
                header::AUTHORIZATION,
                header::CONTENT_TYPE,
                header::IF_NONE_MATCH,
                HeaderName::from_static("last-event-id"),
            ])
            .expose_headers([
                header::ETAG,
                header::LINK,
                header::RETRY_AFTER,
                HeaderName::from_static(VIEW_STATE),
                HeaderName::from_static(VIEW_STATE_REASON),
                HeaderName::from_static(VIEW_CAVEATS),
            ]);
        Some(Cors { origins, layer })
    }

    /// Whether a request comes from a page that may read replies.
    pub fn allows(&self, headers: &HeaderMap) -> bool {
        headers
            .get(header::ORIGIN)
            .is_some_and(|origin| is_listed(&self.origins, origin))
    }
}
