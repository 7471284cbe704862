//! A daemon that is asked over HTTP or HTTPS.

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::{Client, Response, StatusCode, Url};

use super::error::{AskError, cut, refused, tell_doubts};
use super::tls;
use crate::http::{VIEW_CAVEATS, VIEW_STATE, VIEW_STATE_REASON};
use crate::params::Params;
use crate::settings::values;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// What `--http` names.
#[derive(Clone)]
pub struct Address(Url);

impl Address {
    /// Reads `https://HOST[:PORT]`, or what a daemon takes for its own address.
    pub fn parse(text: &str) -> Result<Address, String> {
        let url = match text.trim() {
            secure if secure.starts_with("https://") => Url::parse(secure),
            plain => Url::parse(&format!("http://{}", values::socket_address(plain)?)),
        };
        let url = url
            .ok()
            .filter(|url| url.path() == "/" && url.query().is_none() && url.username().is_empty());
        Ok(Address(
            url.ok_or("expected https://HOST or https://HOST:PORT")?,
        ))
    }

    fn has_tls(&self) -> bool {
        self.0.scheme() == "https"
    }
}

pub struct Remote {
    address: Address,
    client: Client,
    token: Option<String>,
}

/// The last of a chain of errors, which names the cause.
pub fn root_cause(error: &reqwest::Error) -> &(dyn Error + 'static) {
    std::iter::successors(Some(error as &dyn Error), |&error| error.source())
        .last()
        .unwrap_or(error)
}

impl Remote {
    pub fn new(
        address: Address,
        ca_file: Option<&Path>,
        token: Option<String>,
    ) -> anyhow::Result<Remote> {
        anyhow::ensure!(
            address.has_tls() || ca_file.is_none(),
            "--ca-file needs --http https://HOST:PORT"
        );
        // The token is for the daemon alone. Each request has a runtime of its own, which no connection outlives.
        let client = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .connect_timeout(CONNECT_TIMEOUT);
        let client = if address.has_tls() {
            client.tls_backend_preconfigured(tls::config(ca_file)?)
        } else {
            client.tls_certs_only([])
        };
        Ok(Remote {
            address,
            client: client.build()?,
            token,
        })
    }

    fn unreachable(&self, cause: impl ToString) -> AskError {
        AskError::Unreachable(self.address.0.authority().into(), cause.to_string())
    }

    fn unanswered(&self, error: &reqwest::Error) -> AskError {
        let cause = root_cause(error);
        match tls::explain(cause) {
            Some(advice) => refused(format!(
                "no TLS with {}: {advice}",
                self.address.0.authority()
            )),
            None if error.is_timeout() => self.unreachable("it does not answer"),
            None if error.is_connect() || self.address.has_tls() => self.unreachable(cause),
            None => self.unreachable(format!(
                "{cause}; if it has a certificate, give --http https://HOST:PORT"
            )),
        }
    }

    async fn refusal(&self, response: Response) -> AskError {
        const MOST_BYTES: usize = 1 << 20;
        let status = response.status();
        if status == StatusCode::UNAUTHORIZED && self.token.is_none() {
            return refused("a token is needed: give --token-file or $RIBSTREAM_TOKEN");
        }
        let body = axum::body::Body::new(reqwest::Body::from(response));
        let body = axum::body::to_bytes(body, MOST_BYTES)
            .await
            .unwrap_or_default();
        let document = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
        match document["error"].as_str() {
            Some(message) if status == StatusCode::PAYLOAD_TOO_LARGE => {
                AskError::TooLarge(message.into())
            }
            Some(message) => refused(message),
            None => self.unreachable(format!("something else answered {status}")),
        }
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
        let url = self
            .address
            .0
            .join(&format!("{route}?{}", in_url.query()))
            .map_err(refused)?;
        let mut request = match body.or((form.size() > 0).then(|| form.query().into_bytes())) {
            Some(body) => self.client.post(url).body(body),
            None => self.client.get(url),
        };
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(async {
                let mut response = request
                    .send()
                    .await
                    .map_err(|error| self.unanswered(&error))?;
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
                while let Some(chunk) = response
                    .chunk()
                    .await
                    .map_err(|error| cut(root_cause(&error)))?
                {
                    out.write_all(&chunk)?;
                }
                Ok(())
            })
    }
}
