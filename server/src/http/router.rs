//! Takes a request to the handler of its route.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use query::Families;
use rib::Family;
use tokio::runtime::Handle;

use super::error::ApiError;
use super::routes::{Class, Handler, ROUTES, Route};
use super::upload::{self, Upload};
use super::{Access, Answer, Call, changes, diff, history, incidents, kernel, lookup, page, table};
use crate::daemon::Daemon;
use crate::params::*;
use crate::replies::{Busy, Client};
use crate::settings::Limits;

/// Who asks. The connection adds it to each request.
#[derive(Clone)]
pub struct Caller {
    pub daemon: Arc<Daemon>,
    pub access: Arc<Access>,
    pub client: Arc<Client>,
}

/// Which route made a response.
#[derive(Clone, Copy)]
pub struct RouteName(pub &'static str);

impl Handler {
    async fn answer(self, call: &Call<'_>, body: Body) -> Answer {
        match self {
            Handler::Table(style) => table::list(call, style).await,
            Handler::Route => table::route(call).await,
            Handler::Lookup => lookup::answer(call, body).await,
            Handler::Changes => changes::answer(call),
            Handler::History => history::list(call).await,
            Handler::TableOfAll => table::list_all(call).await,
            Handler::Sessions => history::sessions(call),
            Handler::Incidents => incidents::list(call).await,
            Handler::Diff => diff::answer(call).await,
            Handler::KernelTable => kernel::list(call).await,
            Handler::Show => table::show(call).await,
            Handler::Description => Ok(super::json(&super::openapi::document())),
            Handler::Plain(answer) => answer(call),
            Handler::Waiting(answer) => tokio::task::block_in_place(|| answer(call)),
        }
    }
}

/// Long lists take a while to read and sort. Meanwhile, another thread serves the sockets of this one.
async fn off_the_sockets<T>(work: impl Future<Output = T>) -> T {
    let mut work = Box::pin(work);
    std::future::poll_fn(|context| tokio::task::block_in_place(|| work.as_mut().poll(context)))
        .await
}

fn check_size(params: &Params<'_>, limits: &Limits) -> Result<(), ApiError> {
    let most = limits.max_command;
    if params.size() < most {
        return Ok(());
    }
    let cause = format!(
        "the query is too long: --max-command is {most} bytes; a long list can be the body of a POST"
    );
    Err(ApiError(StatusCode::URI_TOO_LONG, cause))
}

impl Route {
    /// Whether its `{afi}` may be this family.
    pub fn takes(&self, family: Family) -> bool {
        family.is_unicast() || !self.path.starts_with("/kernel")
    }

    /// What its `{*target}` is.
    pub fn target(&self) -> &'static str {
        if self.path.contains("/locate/") {
            "MAC or address"
        } else {
            "address or prefix"
        }
    }

    /// Whether it takes nothing but a POST.
    pub fn is_post(&self) -> bool {
        matches!(self.handler, Handler::Lookup)
    }

    /// Whether it takes a POST too, whose body has long lists for its filters.
    pub fn takes_lists(&self) -> bool {
        let is_list = |param: &Param| {
            [PREFIX.name, ORIGIN_AS.name].contains(&param.name)
                && matches!(param.kind, Kind::List(_))
        };
        !self.is_post() && self.params.iter().copied().flatten().any(is_list)
    }

    async fn answer(&'static self, request: Request) -> Answer {
        let (mut parts, body) = request.into_parts();
        let segments = RawPathParams::from_request_parts(&mut parts, &())
            .await
            .map_err(|error| ApiError::bad_request(error.body_text()))?;
        let segment = |wanted| {
            segments
                .iter()
                .find(|(name, _)| *name == wanted)
                .map(|(_, value)| value)
        };
        let named = |name| Family::named(name).filter(|&family| self.takes(family));
        let family = segment("afi").map_or(Some(Family::Ipv4), named);
        let (
            Some(family),
            Some(Caller {
                daemon,
                access,
                client,
            }),
        ) = (family, parts.extensions.get())
        else {
            return Err(no_route(&parts.uri));
        };
        let settings = daemon.settings();
        if self.class != Class::Open {
            access.check_token(&parts.headers)?;
        }
        if client.is_extra && self.class == Class::Heavy {
            return Err(Busy::connections(&settings.limits).into());
        }
        let params = Params::parse(parts.uri.query().unwrap_or_default(), self.params)?;
        check_size(&params, &settings.limits)?;
        let families = if self.path.starts_with("/bgp/all") {
            Families::Every
        } else {
            Families::Bare(family)
        };
        let method = &parts.method;
        let headers = &parts.headers;
        let target = segment("target").unwrap_or_default();
        let mut call = Call {
            daemon,
            settings,
            access,
            client,
            method,
            headers,
            params,
            linked: None,
            family,
            families,
            target,
        };
        if method != Method::POST || self.is_post() {
            call.params.check_without_body()?;
            return self.handler.answer(&call, body).await;
        }
        let Upload { bytes, share } =
            upload::read_lists(&daemon.replies, &call.settings.limits, body).await?;
        let Posted { all, linked } = call.params.with_body(&bytes, self.params)?;
        drop(bytes);
        check_size(&linked, &call.settings.limits)?;
        call.params = all;
        call.linked = Some(linked);
        let mut response = self.handler.answer(&call, Body::empty()).await?;
        response.extensions_mut().insert(Arc::new(share));
        Ok(response)
    }

    /// Where a request is answered if it is about the past, since that waits for a disk or a network.
    fn past_runtime(&self, request: &Request) -> Option<Handle> {
        let past = request.extensions().get::<Caller>()?.daemon.past.get()?;
        let is_time = |name: &str| {
            [AT, AGAINST_AT, FROM, UNTIL]
                .iter()
                .any(|param| param.name == name)
        };
        let has_time = || {
            form_urlencoded::parse(request.uri().query()?.as_bytes())
                .find(|(name, _)| is_time(name))
        };
        (matches!(self.handler, Handler::History | Handler::Sessions) || has_time().is_some())
            .then(|| past.runtime.clone())
    }

    /// Waits for a place among the replies about the past, and holds that until the reply has ended.
    async fn answer_about_past(&'static self, request: Request, runtime: Handle) -> Answer {
        const LONGEST_WAIT: Duration = Duration::from_secs(10);
        let Some(Caller {
            daemon,
            access,
            client,
        }) = request.extensions().get().cloned()
        else {
            return Err(no_route(request.uri()));
        };
        access.check_token(request.headers())?;
        let places = daemon.settings().limits.max_past_replies;
        let turn = tokio::time::timeout(
            LONGEST_WAIT,
            daemon.replies.of_the_past.take(client.address, places),
        )
        .await;
        let turn = turn.map_err(|_| {
            let cause = format!("no place came free among the {places} replies about the past of --max-past-replies, of which one client gets three quarters; try again shortly");
            ApiError(StatusCode::SERVICE_UNAVAILABLE, cause)
        })?;
        // A client that leaves drops this future, and with it the sender.
        let (_is_awaited, has_left) = tokio::sync::oneshot::channel::<()>();
        let answer = async move {
            let mut response = tokio::select! {
                answer = self.answer(request) => answer?,
                _ = has_left => return Err(query::ReplyError::Stopped.into()),
            };
            response.extensions_mut().insert(Arc::new(turn));
            Ok(response)
        };
        let answering = runtime.spawn_blocking(|| Handle::current().block_on(answer));
        answering
            .await
            .unwrap_or_else(|_| Err(query::ReplyError::Stopped.into()))
    }

    async fn respond(&'static self, request: Request) -> Response {
        let answer = match self.past_runtime(&request) {
            None if request.method() == Method::POST && self.takes_lists() => {
                off_the_sockets(self.answer(request)).await
            }
            None => self.answer(request).await,
            Some(runtime) => self.answer_about_past(request, runtime).await,
        };
        let mut response = answer.into_response();
        response.extensions_mut().insert(RouteName(self.path));
        response
    }
}

fn no_route(uri: &Uri) -> ApiError {
    let paths = ROUTES
        .iter()
        .map(|route| route.path.replace("*target", route.target()))
        .collect::<Vec<_>>()
        .join(", ");
    let others = Family::others()
        .map(Family::keyword)
        .collect::<Vec<_>>()
        .join(", ");
    ApiError(
        StatusCode::NOT_FOUND,
        format!(
            "there is nothing at {}; the routes are {paths}, where {{afi}} is ipv4 or ipv6, and under /bgp also {others}",
            uri.path()
        ),
    )
}

pub fn router() -> Router {
    let add = |router: Router, route: &'static Route| {
        let method = match (route.is_post(), route.takes_lists()) {
            (true, _) => MethodFilter::POST,
            (false, true) => MethodFilter::GET.or(MethodFilter::POST),
            (false, false) => MethodFilter::GET,
        };
        router.route(
            route.path,
            on(method, move |request| route.respond(request)),
        )
    };
    ROUTES
        .iter()
        .fold(page::router(), add)
        .fallback(|uri: Uri| async move { no_route(&uri) })
        .method_not_allowed_fallback(|method: Method| async move {
            let cause = format!("{method} is not allowed here; a bulk lookup takes POST, a route with filters GET or POST, and all else GET");
            ApiError(StatusCode::METHOD_NOT_ALLOWED, cause)
        })
        // Without a state, axum would make each handler into a service anew for every request.
        .with_state(())
}
