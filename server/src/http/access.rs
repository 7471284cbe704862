//! Who may ask: tokens, TLS, the Host header and CORS.

use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use axum::http::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::cors::Cors;
use super::error::ApiError;
use crate::settings::Settings;

pub struct Access {
    tokens: Vec<String>,
    pub tls: Option<TlsAcceptor>,
    /// The names that a Host header may have besides those of loopback. `None` takes any.
    hosts: Option<Vec<String>>,
    pub(super) cors: Option<Cors>,
    /// What a reload has replaced it with.
    successor: OnceLock<Arc<Access>>,
}

/// The tokens of a file, then that of the environment.
pub fn read_tokens(file: Option<&Path>) -> Result<Vec<String>> {
    let mut tokens = Vec::new();
    if let Some(path) = file {
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read tokens from {}", path.display()))?;
        for (line, number) in text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(str::trim)
            .zip(1..)
        {
            if !line.is_empty() && !line.starts_with('#') {
                ensure!(
                    line.bytes().all(|byte| byte.is_ascii_graphic()),
                    "{}, line {number}: a token is ASCII without spaces",
                    path.display()
                );
                tokens.push(line.into());
            }
        }
        ensure!(!tokens.is_empty(), "{} holds no token", path.display());
    }
    if let Some(token) = std::env::var_os("RIBSTREAM_TOKEN") {
        // An empty one is most likely a secret that failed to arrive, which must not open the table.
        let token = token.to_string_lossy().trim().to_owned();
        ensure!(
            !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "$RIBSTREAM_TOKEN is empty, or not ASCII without spaces"
        );
        tokens.push(token);
    }
    Ok(tokens)
}

/// One or more.
pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.with_context(|| format!("cannot read a certificate from {}", path.display()))?;
    ensure!(
        !all.is_empty(),
        "{} holds no PEM certificate",
        path.display()
    );
    Ok(all)
}

fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let chain = read_certificates(certificate)?;
    let secret = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read a private key from {}", key.display()))?;
    let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    let config = builder
        .with_no_client_auth()
        .with_single_cert(chain, secret);
    Ok(Arc::new(config.with_context(|| {
        format!(
            "cannot use {} with the key {}",
            certificate.display(),
            key.display()
        )
    })?)
    .into())
}

fn is_loopback_name(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost")
        || name
            .parse()
            .is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}

/// A Host header without its port and brackets.
fn host_name(host: &str) -> &str {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(host, |(name, _)| name);
    name.trim_start_matches('[').trim_end_matches([']', '.'])
}

impl Access {
    pub fn load(settings: &Settings) -> Result<Access> {
        let (tokens, address) = (read_tokens(settings.token_file.as_deref())?, settings.http);
        let is_guarded = !tokens.is_empty() || settings.public;
        ensure!(
            is_guarded || address.ip().to_canonical().is_loopback(),
            "HTTP on {address} would show the table to the network: give --token-file or $RIBSTREAM_TOKEN, or say --public"
        );
        let tls = settings
            .tls_cert
            .as_deref()
            .zip(settings.tls_key.as_deref())
            .map(|(certificate, key)| acceptor(certificate, key))
            .transpose()?;
        Ok(Access {
            tokens,
            tls,
            hosts: (!is_guarded).then(|| settings.allow_host.clone()),
            cors: Cors::new(&settings.cors_origin),
            successor: OnceLock::new(),
        })
    }

    pub(super) fn hand_over(&self, successor: Arc<Access>) {
        let _ = self.successor.set(successor);
    }

    /// The rules that hold now, for a reply that outlasts a reload.
    pub(super) fn latest(&self) -> &Access {
        std::iter::successors(Some(self), |access| access.successor.get().map(Arc::as_ref))
            .last()
            .unwrap_or(self)
    }

    /// Keeps out a web page whose own name has been pointed at loopback.
    pub(super) fn check_host(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let (Some(allowed), Some(host)) = (&self.hosts, headers.get(header::HOST)) else {
            return Ok(());
        };
        let name = host_name(host.to_str().unwrap_or_default());
        if is_loopback_name(name)
            || allowed
                .iter()
                .any(|one| host_name(one).eq_ignore_ascii_case(name))
        {
            return Ok(());
        }
        Err(ApiError(
            StatusCode::FORBIDDEN,
            format!(
                "the Host {name:?} is not loopback; allow it with --allow-host, or set a token"
            ),
        ))
    }

    pub(super) fn check_token(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let given = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim().as_bytes());
        let is_known = |given: &[u8]| {
            self.tokens
                .iter()
                .fold(subtle::Choice::from(0), |found, token| {
                    found | token.as_bytes().ct_eq(given)
                })
        };
        let cause = match given {
            _ if self.tokens.is_empty() => return Ok(()),
            Some(given) if is_known(given).into() => return Ok(()),
            Some(_) => "the token is wrong",
            None => "a token is needed, in the header Authorization: Bearer TOKEN",
        };
        Err(ApiError(StatusCode::UNAUTHORIZED, cause.into()))
    }
}
