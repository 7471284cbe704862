//! A daemon that is asked over HTTP or HTTPS.

use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use axum::body::Body;
use axum::http::{Method, Request, Response, StatusCode, header};
use futures_util::StreamExt;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;

use super::source::{AskError, cut, refused, tell_doubts};
use super::tls;
use crate::http::{VIEW_CAVEATS, VIEW_STATE, VIEW_STATE_REASON};
use crate::params::Params;
use crate::settings::values;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// What `--http` names.
#[derive(Clone)]
pub struct Address {
    socket: SocketAddr,
    /// With TLS, the name that its certificate must have.
    name: Option<ServerName<'static>>,
}

impl Address {
    /// Reads `https://HOST[:PORT]`, or what a daemon takes for its own address.
    pub fn parse(text: &str) -> Result<Address, String> {
        let Some(authority) = text.trim().trim_end_matches('/').strip_prefix("https://") else {
            return Ok(Address {
                socket: values::socket_address(text)?,
                name: None,
            });
        };
        let (host, port) = authority
            .rsplit_once(':')
            .filter(|(_, port)| !port.contains(']'))
            .unwrap_or((authority, "443"));
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned());
        let name = name.map_err(|_| "expected https://HOST or https://HOST:PORT")?;
        Ok(Address {
            socket: values::socket_address(&format!("{host}:{port}"))?,
            name: Some(name),
        })
    }

    /// As the Host header has it. A proxy with several sites tells them apart by their names.
    fn host(&self) -> String {
        match &self.name {
            Some(ServerName::DnsName(name)) => format!("{}:{}", name.as_ref(), self.socket.port()),
            _ => self.socket.to_string(),
        }
    }
}

pub struct Remote {
    address: Address,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    token: Option<String>,
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Result<SendRequest<Body>, String> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream))
        .await
        .map_err(|error| error.to_string())?;
    tokio::spawn(connection);
    Ok(sender)
}

impl Remote {
    pub fn new(
        address: Address,
        ca_file: Option<&Path>,
        token: Option<String>,
    ) -> anyhow::Result<Remote> {
        anyhow::ensure!(
            address.name.is_some() || ca_file.is_none(),
            "--ca-file needs --http https://HOST:PORT"
        );
        let tls = address
            .name
            .clone()
            .map(|name| anyhow::Ok((tls::connector(ca_file)?, name)))
            .transpose()?;
        Ok(Remote {
            address,
            tls,
            token,
        })
    }

    fn unreachable(&self, cause: impl ToString) -> AskError {
        AskError::Unreachable(self.address.host(), cause.to_string())
    }

    async fn connect(&self) -> Result<SendRequest<Body>, AskError> {
        let stream = TcpStream::connect(self.address.socket)
            .await
            .map_err(|error| self.unreachable(error))?;
        let _ = stream.set_nodelay(true);
        let Some((connector, name)) = &self.tls else {
            return handshake(stream)
                .await
                .map_err(|cause| self.unreachable(cause));
        };
        let insecure = |error| {
            refused(format!(
                "no TLS with {}: {}",
                self.address.host(),
                tls::explain(&error)
            ))
        };
        let stream = connector
            .connect(name.clone(), stream)
            .await
            .map_err(insecure)?;
        handshake(stream)
            .await
            .map_err(|cause| self.unreachable(cause))
    }

    async fn send(
        &self,
        target: String,
        body: Option<Vec<u8>>,
    ) -> Result<Response<Incoming>, AskError> {
        let method = if body.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let mut request = Request::builder()
            .method(method)
            .uri(target)
            .header(header::HOST, self.address.host());
        if let Some(token) = &self.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let request = request
            .body(body.map_or_else(Body::empty, Body::from))
            .map_err(refused)?;
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, self.connect());
        let mut sender = connecting
            .await
            .map_err(|_| self.unreachable("it does not answer"))??;
        let advice = if self.tls.is_none() {
            "; if it has a certificate, give --http https://HOST:PORT"
        } else {
            ""
        };
        sender
            .send_request(request)
            .await
            .map_err(|error| self.unreachable(format!("{error}{advice}")))
    }

    async fn refusal(&self, response: Response<Incoming>) -> AskError {
        const MOST_BYTES: usize = 1 << 20;
        let status = response.status();
        if status == StatusCode::UNAUTHORIZED && self.token.is_none() {
            return refused("a token is needed: give --token-file or $RIBSTREAM_TOKEN");
        }
        let body = axum::body::to_bytes(Body::new(response.into_body()), MOST_BYTES)
            .await
            .unwrap_or_default();
        let document = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
        document["error"].as_str().map_or_else(
            || self.unreachable(format!("something else answered {status}")),
            refused,
        )
    }

    /// Passes on the reply of a route as it comes. Without a body of its own, it has long lists in a form.
    pub fn ask(
        &self,
        route: &str,
        params: &Params<'_>,
        body: Option<Vec<u8>>,
        out: &mut dyn Write,
    ) -> Result<(), AskError> {
        let (in_url, form) = if body.is_some() {
            (params.clone(), Params::default())
        } else {
            params.divide()
        };
        let body = body.or((form.size() > 0).then(|| form.query().into_bytes()));
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(async {
                let response = self
                    .send(format!("{route}?{}", in_url.query()), body)
                    .await?;
                if !response.status().is_success() {
                    return Err(self.refusal(response).await);
                }
                let header = |name| {
                    response
                        .headers()
                        .get(name)
                        .and_then(|value| str::from_utf8(value.as_bytes()).ok())
                };
                if let Some((state, reason)) = header(VIEW_STATE).zip(header(VIEW_STATE_REASON)) {
                    tell_doubts(state, reason, header(VIEW_CAVEATS).unwrap_or_default());
                }
                let mut chunks = Body::new(response.into_body()).into_data_stream();
                while let Some(chunk) = chunks.next().await {
                    out.write_all(&chunk.map_err(cut)?)?;
                }
                Ok(())
            })
    }
}
