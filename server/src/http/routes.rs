//! The routes, each of which only turns a URL into a request.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use render::{Families, Format, PeerChoice, Reply, Request, Style, Subject};
use rib::{Afi, Filter, Prefix, Scope};

use super::body;
use super::error::{ApiError, JSON};
use super::params::Params;
use crate::command;
use crate::daemon::Daemon;

type Shared = State<Arc<Daemon>>;
type Segments<T> = Result<Path<T>, PathRejection>;
type Answer = Result<Response, ApiError>;

const ROUTES: &str = "/bgp/{afi}, /bgp/{afi}/detail, /bgp/{afi}/route/{address or prefix}, /bgp/{afi}/statistics, \
    /bgp/summary, /bgp/neighbors, /bgp/views, /show?cmd=, /healthz and /readyz, where {afi} is ipv4 or ipv6";

pub fn router(daemon: Arc<Daemon>) -> Router {
    let whole = Families::Bare(Afi::Ipv4);
    Router::new()
        .route("/bgp/{afi}", get(|daemon, afi, uri| table(daemon, afi, uri, Style::Plain)))
        .route("/bgp/{afi}/detail", get(|daemon, afi, uri| table(daemon, afi, uri, Style::Detail)))
        .route("/bgp/{afi}/route/{*target}", get(route))
        .route("/bgp/{afi}/statistics", get(statistics))
        .route(
            "/bgp/summary",
            get(|daemon, uri| async move { ask(daemon, &uri, Families::Both, Subject::Summary(PeerChoice::All)) }),
        )
        .route(
            "/bgp/neighbors",
            get(move |daemon, uri| async move { ask(daemon, &uri, whole, Subject::Neighbors(None)) }),
        )
        .route("/bgp/views", get(views))
        .route("/show", get(show))
        .route("/healthz", get(|uri| async move { status(&uri, "ok") }))
        .route("/readyz", get(ready))
        .fallback(|uri: Uri| async move { no_route(&uri) })
        .method_not_allowed_fallback(|method: Method| async move {
            ApiError(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("{method} is not allowed here; the table can only be read"),
            )
        })
        .with_state(daemon)
}

fn no_route(uri: &Uri) -> ApiError {
    ApiError(StatusCode::NOT_FOUND, format!("there is nothing at {}; the routes are {ROUTES}", uri.path()))
}

fn family(name: &str, uri: &Uri) -> Result<Afi, ApiError> {
    Afi::ALL.into_iter().find(|afi| afi.keyword().eq_ignore_ascii_case(name)).ok_or_else(|| no_route(uri))
}

fn streamed(reply: Box<dyn Reply>, format: Format) -> Answer {
    let content_type = match format {
        Format::Json => JSON,
        Format::Text => "text/plain; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, content_type)], body::stream(reply)?).into_response())
}

fn ask(daemon: Shared, uri: &Uri, families: Families, subject: Subject) -> Answer {
    let views = Params::parse(uri.query(), &["view"])?.views()?;
    streamed(daemon.respond(&Request { views, families, subject, format: Format::Json })?, Format::Json)
}

async fn table(daemon: Shared, afi: Segments<String>, uri: Uri, style: Style) -> Answer {
    ask(
        daemon,
        &uri,
        Families::Bare(family(&afi?, &uri)?),
        Subject::Routes { within: None, filter: Filter::default(), style },
    )
}

async fn route(daemon: Shared, segments: Segments<(String, String)>, uri: Uri) -> Answer {
    let Path((afi, target)) = segments?;
    let (afi, target) = (family(&afi, &uri)?, target.trim());
    let prefix: Prefix = target.parse().map_err(|error| ApiError::bad_request(format!("{target:?}: {error}")))?;
    if prefix.afi() != afi {
        return Err(ApiError::bad_request(format!(
            "{target} is {}; ask /bgp/{}/route/",
            prefix.afi(),
            prefix.afi().keyword()
        )));
    }
    let scope = if target.contains('/') { Scope::Exact(prefix) } else { Scope::Longest(prefix) };
    ask(daemon, &uri, Families::Bare(afi), Subject::Route { scope, best_only: false })
}

async fn statistics(daemon: Shared, afi: Segments<String>, uri: Uri) -> Answer {
    ask(daemon, &uri, Families::Named(family(&afi?, &uri)?), Subject::Statistics)
}

async fn views(daemon: Shared, uri: Uri) -> Answer {
    Params::parse(uri.query(), &[])?;
    ask(daemon, &uri, Families::Both, Subject::Views)
}

async fn show(daemon: Shared, uri: Uri) -> Answer {
    let params = Params::parse(uri.query(), &["cmd"])?;
    let line = params.one("cmd")?.filter(|line| !line.is_empty());
    let line = line.ok_or_else(|| ApiError::bad_request("cmd: give a command, as in /show?cmd=show+bgp+summary"))?;
    match command::execute(&daemon, line) {
        Ok((reply, format)) => streamed(reply, format),
        Err(failure) => Err(ApiError(
            if failure.not_found { StatusCode::NOT_FOUND } else { StatusCode::BAD_REQUEST },
            failure.message,
        )),
    }
}

fn status(uri: &Uri, status: &str) -> Answer {
    Params::parse(uri.query(), &[])?;
    Ok(([(header::CONTENT_TYPE, JSON)], format!("{{\"status\":\"{status}\"}}\n")).into_response())
}

async fn ready(daemon: Shared, uri: Uri) -> Answer {
    if daemon.is_ready() {
        status(&uri, "ready")
    } else {
        Err(ApiError(StatusCode::SERVICE_UNAVAILABLE, "the table is still loading".into()))
    }
}
