//! Which certificates a client trusts.

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{WebPkiServerVerifier, verify_server_name};
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::http::read_certificates;

/// The usual checks, and one case more: a daemon whose own certificate is among those that are trusted.
///
/// `openssl req -x509` marks what it makes as an authority, and the usual checks take no authority for a server.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

/// That is checked after its dates.
fn is_authority_as_server(error: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(other)) = error else {
        return false;
    };
    other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(own, chain, name, ocsp, now) {
            Err(error) if is_authority_as_server(&error) && self.trusted.contains(own) => {
                verify_server_name(&ParsedCertificate::try_from(own)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            Err(error) if is_authority_as_server(&error) => {
                Err(CertificateError::UnknownIssuer.into())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

/// One that trusts the certificates in a file, or else those of the system.
pub fn config(ca_file: Option<&Path>) -> Result<ClientConfig> {
    let trusted = ca_file.map_or_else(
        || Ok(rustls_native_certs::load_native_certs().certs),
        read_certificates,
    )?;
    let provider = Arc::new(aws_lc_rs::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    ensure!(
        !roots.is_empty(),
        "no certificate is trusted; give --ca-file a PEM file that has one"
    );
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
    let verifier = Verifier {
        usual: usual.context("cannot use the trusted certificates")?,
        trusted,
    };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// Why a handshake failed, and what may help. `None` for an error that is not of TLS.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    if let Some(wrapped) = error.downcast_ref::<io::Error>() {
        return explain(wrapped.get_ref()?);
    }
    Some(match error.downcast_ref()? {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "its certificate is not trusted; give that, or its issuer's, with --ca-file".into()
        }
        Error::InvalidMessage(_) => "it does not speak TLS; leave out https://".into(),
        other => other.to_string(),
    })
}
