//! From the listener to single requests.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderValue, Method, Request, Response, StatusCode, Uri, Version, header};
use axum::response::IntoResponse;
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::RwLock;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Notify;
use tower::{Layer, ServiceExt};

use super::Access;
use super::body::Metered;
use super::cors::Cors;
use super::router::{self, Caller, RouteName};
use crate::accept::survive_accept_error;
use crate::daemon::{Daemon, Phase};
use crate::replies::{Client, Permit};
use crate::settings::Limits;

/// How long a connection beyond the limit may take to ask.
const EXTRA_PATIENCE: Duration = Duration::from_secs(2);
/// While newcomers wait, the extra places turn over at about one in this time, however many there are.
const TURNOVER: Duration = Duration::from_millis(2);
/// Even then, a connection has this long to ask.
const SHORTEST_TURN: Duration = Duration::from_millis(10);

/// How long a client may go on sending a body that was refused.
const LINGER: Duration = Duration::from_secs(5);

/// How a connection must end.
enum Closing {
    Plain,
    /// Its last request had a body, of which more may come. To close now would send a reset, in place of the refusal.
    Lingering,
    /// A reply was cut that has no chunks to show it, as in HTTP/1.0. Only a reset tells its client.
    Reset,
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// `None` if it has none.
fn without_trailing_slash(uri: &Uri) -> Option<Uri> {
    let path = Some(uri.path().strip_suffix('/')?.trim_end_matches('/'))
        .filter(|path| !path.is_empty())?;
    uri.query()
        .map_or(path.into(), |query| format!("{path}?{query}"))
        .parse()
        .ok()
}

pub struct Server {
    daemon: Arc<Daemon>,
    access: RwLock<Arc<Access>>,
    router: Router,
    /// Tells the connections beyond the limit that a newcomer waits for a place.
    crowded: Notify,
}

impl Server {
    pub fn new(daemon: Arc<Daemon>, access: Access) -> Arc<Server> {
        Arc::new(Server {
            daemon,
            access: RwLock::new(Arc::new(access)),
            router: router::router(),
            crowded: Notify::new(),
        })
    }

    pub fn set_access(&self, access: Access) {
        let access = Arc::new(access);
        std::mem::replace(&mut *self.access.write(), access.clone()).hand_over(access);
    }

    /// Accepts connections until the daemon stops.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut stop = self.daemon.stop_signal();
        tokio::select! {
            () = stop.reached(Phase::Draining) => {}
            () = self.accept_for_ever(listener) => {}
        }
    }

    /// Each connection gets its place before the next is accepted, so a crowd waits in the kernel and takes no file.
    async fn accept_for_ever(self: Arc<Self>, listener: TcpListener) {
        loop {
            let (stream, address) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    survive_accept_error(error).await;
                    continue;
                }
            };
            let (permit, is_extra) = self.wait_for_place().await;
            let server = self.clone();
            tokio::spawn(async move {
                server.connect(stream, address, is_extra).await;
                drop(permit);
            });
        }
    }

    /// The newcomer may be a health check, so it is not refused. Connections beyond the limit make room for it.
    async fn wait_for_place(&self) -> (Permit, bool) {
        let connections = &self.daemon.replies.http_connections;
        loop {
            let Limits {
                max_connections,
                extra_connections,
                ..
            } = self.daemon.settings().limits;
            if let Some(place) = connections.admit(max_connections, extra_connections) {
                return place;
            }
            self.crowded.notify_waiters();
            tokio::time::sleep(TURNOVER).await;
        }
    }

    /// Waits until a connection beyond the limit has had its turn, and a newcomer needs its place.
    async fn displaced(&self, limits: &Limits) {
        tokio::time::sleep(SHORTEST_TURN.max(TURNOVER * limits.extra_connections as u32)).await;
        self.crowded.notified().await;
    }

    async fn connect(&self, mut stream: TcpStream, address: SocketAddr, is_extra: bool) {
        let limits = self.daemon.settings().limits.clone();
        let _ = stream.set_nodelay(true);
        // The watch sees only long replies. This ends a client that has stopped reading short ones.
        let _ = socket2::SockRef::from(&stream)
            .set_tcp_user_timeout(Some(limits.stall_timeout + Duration::from_secs(5)));
        let client = Client::at(address, is_extra);
        let patience = if is_extra {
            EXTRA_PATIENCE.min(limits.header_timeout)
        } else {
            limits.header_timeout
        };
        let tls = self.access.read().tls.clone();
        let conversation = async {
            let closing = match tls {
                None => self.converse(&mut stream, client, patience).await,
                Some(tls) => match tokio::time::timeout(patience, tls.accept(&mut stream)).await {
                    Ok(Ok(stream)) => self.converse(stream, client, patience).await,
                    _ => Closing::Plain,
                },
            };
            if matches!(closing, Closing::Lingering) && stream.shutdown().await.is_ok() {
                let _ = tokio::time::timeout(
                    LINGER,
                    tokio::io::copy(&mut stream, &mut tokio::io::sink()),
                )
                .await;
            }
            closing
        };
        let closing = tokio::select! {
            biased;
            closing = conversation => closing,
            () = self.displaced(&limits), if is_extra => Closing::Reset,
        };
        if matches!(closing, Closing::Reset) {
            let _ = socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO));
        }
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        client: Arc<Client>,
        patience: Duration,
    ) -> Closing {
        let mut stop = self.daemon.stop_signal();
        let mut builder = http1::Builder::new();
        // Vectored writes spare a copy of every chunk.
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
            .writev(true)
            .keep_alive(!client.is_extra);
        // It bounds the headers. A query string may be three times as long before it is decoded.
        builder.max_buf_size((32 << 10) + 3 * self.daemon.settings().limits.max_command);
        let has_no_chunks = AtomicBool::new(false);
        let has_body = AtomicBool::new(false);
        let service = service_fn(|request: Request<Incoming>| {
            has_body.store(!request.body().is_end_stream(), Ordering::Relaxed);
            has_no_chunks.store(request.version() < Version::HTTP_11, Ordering::Relaxed);
            self.answer(request, &client)
        });
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        let mut awaited = Phase::Draining;
        // A client that hangs up is no event. Dropping the connection leaves out the last chunk, which clients report.
        let is_cut = loop {
            tokio::select! {
                biased;
                ended = &mut connection => break ended.is_err_and(|error| error.is_user()),
                _ = client.aborted() => break true,
                () = stop.reached(awaited) => {}
            }
            if std::mem::replace(&mut awaited, Phase::Cutting) == Phase::Cutting {
                break true;
            }
            connection.as_mut().graceful_shutdown();
        };
        match is_cut {
            true if has_no_chunks.load(Ordering::Relaxed) => Closing::Reset,
            false if has_body.load(Ordering::Relaxed) => Closing::Lingering,
            _ => Closing::Plain,
        }
    }

    async fn route(
        &self,
        mut request: Request<Incoming>,
        caller: Caller,
    ) -> Result<Response<Body>, Infallible> {
        if let Err(refusal) = caller.access.check_host(request.headers()) {
            return Ok(refusal.into_response());
        }
        if let Some(uri) = without_trailing_slash(request.uri()) {
            *request.uri_mut() = uri;
        }
        request.extensions_mut().insert(caller);
        self.router.clone().oneshot(request).await
    }

    async fn route_with_cors(
        &self,
        request: Request<Incoming>,
        caller: Caller,
        cors: &Cors,
    ) -> Result<Response<Body>, Infallible> {
        // The layer would answer any OPTIONS itself, before the Host check and whatever the origin.
        let is_preflight = request.method() == Method::OPTIONS;
        if is_preflight
            && !(caller.access.check_host(request.headers()).is_ok()
                && cors.allows(request.headers()))
        {
            return self.route(request, caller).await;
        }
        let routes = tower::service_fn(|request| self.route(request, caller.clone()));
        let mut response = cors.layer.layer(routes).oneshot(request).await?;
        if is_preflight {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        Ok(response)
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        client: &Arc<Client>,
    ) -> Result<Response<Metered>, Infallible> {
        let started = Instant::now();
        let access = self.access.read().clone();
        let caller = Caller {
            daemon: self.daemon.clone(),
            access: access.clone(),
            client: client.clone(),
        };
        let mut response = match &access.cors {
            // Boxed, or its size would slow every request.
            Some(cors) => Box::pin(self.route_with_cors(request, caller, cors)).await?,
            None => self.route(request, caller).await?,
        };
        response.headers_mut().insert(
            header::X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        );
        let (route, status) = (
            response
                .extensions()
                .get()
                .map_or("other", |&RouteName(name)| name),
            response.status().as_u16(),
        );
        let _lists = response.extensions_mut().remove();
        let _turn = response.extensions_mut().remove();
        Ok(response.map(|body| Metered {
            body,
            daemon: self.daemon.clone(),
            route,
            status,
            started,
            bytes: 0,
            _lists,
            _turn,
        }))
    }
}
