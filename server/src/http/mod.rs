//! The HTTP server.

mod body;
mod error;
mod params;
mod routes;

use std::sync::Arc;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use crate::daemon::Daemon;
use crate::serve::survive_accept_error;

pub async fn serve(listener: TcpListener, daemon: Arc<Daemon>) {
    let service = TowerToHyperService::new(routes::router(daemon));
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                // Vectored writes spare a copy of every chunk.
                let connection = http1::Builder::new()
                    .timer(TokioTimer::new())
                    .writev(true)
                    .serve_connection(TokioIo::new(stream), service.clone());
                // A client that hangs up is no event.
                tokio::spawn(connection);
            }
            Err(error) => survive_accept_error(error).await,
        }
    }
}
