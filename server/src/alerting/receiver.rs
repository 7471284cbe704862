//! One place that incidents are sent to. Its URL and its headers may be secrets, so no error repeats them.

use std::sync::Arc;
use std::time::Duration;

use alerts::{Evidence, Incident, Kind, Observation, Severity};
use anyhow::{Context, Result, ensure};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;

use super::spelling::Speller;
use crate::client::remote::root_cause;
use crate::client::tls;
use crate::clock::exactly_now;
use crate::settings::AlertsBlock;

const TIMEOUT: Duration = Duration::from_secs(10);
const ALERTS_PATH: &str = "/api/v2/alerts";

/// What a receiver takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// Many alerts at once, and those that last again and again.
    Alertmanager,
    /// One incident, when it begins and when it ends.
    Webhook,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("it does not answer within {} s", TIMEOUT.as_secs())]
    Silent,
    #[error("{0}")]
    Unreachable(String),
    #[error("it answers {0}")]
    Refused(StatusCode),
}

impl Failure {
    /// Whether it is the message that was refused, so that it would only hold up the next.
    pub fn is_final(&self) -> bool {
        let of_message = [
            StatusCode::BAD_REQUEST,
            StatusCode::PAYLOAD_TOO_LARGE,
            StatusCode::UNPROCESSABLE_ENTITY,
        ];
        matches!(self, Failure::Refused(status) if of_message.contains(status))
    }
}

#[derive(Clone)]
pub struct Receiver {
    /// What logs and metrics call it.
    pub name: String,
    pub protocol: Protocol,
    url: Url,
    headers: HeaderMap,
    client: Client,
}

fn client_for(url: &Url, block: &AlertsBlock) -> Result<Client> {
    // A redirect would carry the headers to another host.
    let builder = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(TIMEOUT);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: std::net::IpAddr| address.is_loopback());
    let builder = if is_local {
        builder.no_proxy()
    } else {
        builder
    };
    let builder = match url.scheme() {
        "https" => builder.tls_backend_preconfigured(tls::config(block.ca_file.as_deref())?),
        _ => builder.tls_certs_only([]),
    };
    Ok(builder.build()?)
}

impl Receiver {
    /// Those of the settings.
    pub fn all_of(block: &AlertsBlock) -> Result<Vec<Receiver>> {
        let new = |name: String, protocol, url: Url, headers: &[_]| {
            let mut headers = HeaderMap::from_iter(headers.iter().cloned());
            headers
                .entry(CONTENT_TYPE)
                .or_insert(HeaderValue::from_static("application/json"));
            let client = client_for(&url, block).with_context(|| format!("[alerts]: {name}"))?;
            anyhow::Ok(Receiver {
                name,
                protocol,
                url,
                headers,
                client,
            })
        };
        let mut receivers = Vec::new();
        for (base, number) in block.alertmanager.iter().zip(1..) {
            let name = match number {
                1 => "alertmanager".into(),
                _ => format!("alertmanager-{number}"),
            };
            let mut url = base.clone();
            let folder = base
                .path()
                .trim_end_matches('/')
                .trim_end_matches(ALERTS_PATH);
            url.set_path(&format!("{folder}{ALERTS_PATH}"));
            receivers.push(new(
                name,
                Protocol::Alertmanager,
                url,
                &block.alertmanager_headers,
            )?);
        }
        if let Some(url) = block.webhook.clone() {
            receivers.push(new(
                "webhook".into(),
                Protocol::Webhook,
                url,
                &block.webhook_headers,
            )?);
        }
        Ok(receivers)
    }

    /// How many incidents one message takes.
    pub fn batch_size(&self) -> usize {
        match self.protocol {
            Protocol::Alertmanager => 64,
            Protocol::Webhook => 1,
        }
    }

    pub async fn send(
        &self,
        speller: &Speller,
        incidents: &[Arc<Incident>],
    ) -> Result<(), Failure> {
        let now = exactly_now();
        let body: String = match self.protocol {
            Protocol::Alertmanager => {
                Value::from_iter(incidents.iter().map(|one| speller.alert(one, now))).to_string()
            }
            Protocol::Webhook => incidents
                .iter()
                .map(|one| speller.json(one).to_string())
                .collect(),
        };
        let request = self
            .client
            .post(self.url.clone())
            .headers(self.headers.clone())
            .body(body);
        match request.send().await.map_err(reqwest::Error::without_url) {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(Failure::Refused(response.status())),
            Err(error) if error.is_timeout() => Err(Failure::Silent),
            Err(error) => Err(Failure::Unreachable(root_cause(&error).to_string())),
        }
    }
}

fn test_page() -> Incident {
    let now = exactly_now();
    let observation = Observation {
        time: now,
        router: rib::DEFAULT_VIEW.into(),
        text: "check-config --test-page was run".into(),
        ..Observation::default()
    };
    Incident {
        id: format!("{}-test", now.seconds()),
        kind: Kind::Watch,
        subject: "test page".into(),
        severity: Severity::Critical,
        summary: "this is a test page from ribstream".into(),
        start: now,
        // Alertmanager waits half a minute before it pages, and then ends this by itself.
        end: Some(now + Duration::from_secs(120)),
        recurrences: 0,
        paths: None,
        evidence: Evidence {
            routers: vec![observation.router.clone()],
            observations: vec![observation],
            ..Evidence::default()
        },
    }
}

/// Sends each receiver a made-up incident, and says how that went.
pub fn send_test_page(block: &AlertsBlock, out: &mut dyn std::io::Write) -> Result<()> {
    let receivers = Receiver::all_of(block)?;
    ensure!(
        !receivers.is_empty(),
        "there is nobody to page: give [alerts] an alertmanager or a webhook"
    );
    let speller = Speller {
        base_url: block.external_url.as_ref().map(ToString::to_string),
        has_archive: false,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let mut failures = 0;
    for receiver in receivers {
        let page = test_page();
        let ends = match receiver.protocol {
            Protocol::Alertmanager => vec![page.end],
            Protocol::Webhook => vec![None, Some(page.start)],
        };
        let send = |end| {
            runtime.block_on(async {
                receiver
                    .send(
                        &speller,
                        &[Arc::new(Incident {
                            end,
                            ..page.clone()
                        })],
                    )
                    .await
            })
        };
        match ends.into_iter().try_for_each(send) {
            Ok(()) => writeln!(out, "{}: took the test page", receiver.name)?,
            Err(failure) => {
                failures += 1;
                writeln!(out, "{}: {failure}", receiver.name)?;
            }
        }
    }
    ensure!(failures == 0, "the test page did not reach every receiver");
    Ok(())
}
