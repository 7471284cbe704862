//! The HTTP server.

mod access;
mod body;
mod changes;
mod connection;
mod cors;
mod diff;
mod error;
mod history;
mod incidents;
mod kernel;
mod lookup;
mod openapi;
mod page;
mod router;
mod routes;
mod status;
mod table;
mod token;
mod upload;
mod whole;

use std::sync::Arc;

pub use access::{Access, read_certificates, read_tokens};
use axum::http::{HeaderMap, Method, header};
use axum::response::Response;
pub use connection::{Server, bind};
use rib::Family;

use self::error::ApiError;
use self::whole::{JSON, json, typed};
use crate::daemon::Daemon;
use crate::params::Params;
use crate::replies::Client;
use crate::settings::Settings;

type Answer = Result<Response, ApiError>;

/// The header that says whether the table of a reply is whole, in any format.
pub const VIEW_STATE: &str = "ribstream-view-state";
/// The header that says why, where the format has no place for it.
pub const VIEW_STATE_REASON: &str = "ribstream-view-state-reason";
/// The codes of its caveats, if it has any.
pub const VIEW_CAVEATS: &str = "ribstream-view-caveats";

/// One request, with parameters that its route knows.
struct Call<'a> {
    daemon: &'a Arc<Daemon>,
    settings: Arc<Settings>,
    access: &'a Arc<Access>,
    client: &'a Arc<Client>,
    method: &'a Method,
    headers: &'a HeaderMap,
    params: Params<'a>,
    /// Those for a link to its next page, if they are others.
    linked: Option<Params<'a>>,
    /// That of the path, if it has one.
    family: Family,
    /// That family alone, or under `/bgp/all` every one.
    families: query::Families,
    /// What follows `/route/`.
    target: &'a str,
}

impl<'a> Call<'a> {
    /// The parameters that a link to its next page begins with.
    fn to_link(&self) -> &Params<'a> {
        self.linked.as_ref().unwrap_or(&self.params)
    }

    /// The items of a header that is a list.
    fn header_items(&self, name: header::HeaderName) -> impl Iterator<Item = &str> {
        self.headers
            .get_all(name)
            .into_iter()
            .flat_map(|value| value.to_str().unwrap_or_default().split(','))
            .map(str::trim)
    }
}
