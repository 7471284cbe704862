//! The block `[alerts]` of the configuration file, and all that the rules of alerts are told.

use std::path::PathBuf;
use std::time::Duration;

use alerts::{Network, Timing};
use clap::Parser;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rib::Roles;

use super::network::Neighbor;
use super::{Settings, values};

#[derive(Parser, Clone, PartialEq)]
#[command(no_binary_name = true)]
pub struct AlertsBlock {
    #[arg(long, value_parser = url)]
    pub alertmanager: Vec<Url>,
    #[arg(long, value_parser = header)]
    pub alertmanager_headers: Vec<(HeaderName, HeaderValue)>,
    #[arg(long, value_parser = url)]
    pub webhook: Option<Url>,
    #[arg(long, value_parser = header)]
    pub webhook_headers: Vec<(HeaderName, HeaderValue)>,
    #[arg(long)]
    pub ca_file: Option<PathBuf>,
    #[arg(long, value_parser = external_url)]
    pub external_url: Option<Url>,
    #[arg(long, default_value = "1h", value_parser = values::duration)]
    pub retry_time: Duration,
    #[arg(long, default_value = "5s", value_parser = values::duration_or_zero)]
    end_after: Duration,
    #[arg(long, default_value = "15m", value_parser = values::duration_or_zero)]
    flap_time: Duration,
    #[arg(long, default_value = "5s", value_parser = values::duration_or_zero)]
    router_gone_after: Duration,
    #[arg(long, default_value = "5m", value_parser = values::duration)]
    restart_time: Duration,
    #[arg(long, default_value = "1m", value_parser = values::duration_or_zero)]
    settle_time: Duration,
    #[arg(long, default_value = "7d", value_parser = values::age)]
    retire_after: Duration,
    #[arg(long, default_value = "25", value_parser = percent)]
    shrink_percent: u8,
}

impl Default for AlertsBlock {
    fn default() -> AlertsBlock {
        AlertsBlock::parse_from([""; 0])
    }
}

fn url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("expected a URL that begins with http:// or https://")
}

/// Every incident shows it.
fn external_url(text: &str) -> Result<Url, &'static str> {
    let is_plain =
        |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    Some(url(text)?)
        .filter(is_plain)
        .ok_or("it is shown to all, so it takes no user, password or query")
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    const EXPECTED: &str =
        "expected one line with a name and a value, as in \"Authorization: Bearer TOKEN\"";
    let (name, value) = text.split_once(':').ok_or(EXPECTED)?;
    let name = name.trim().parse().or(Err(EXPECTED))?;
    let mut value: HeaderValue = value.trim().parse().or(Err(EXPECTED))?;
    value.set_sensitive(true);
    Ok((name, value))
}

fn percent(text: &str) -> Result<u8, &'static str> {
    let number = text.trim().trim_end_matches('%').trim().parse().ok();
    number
        .filter(|number| (1..=100).contains(number))
        .ok_or("expected a whole number from 1 to 100")
}

impl AlertsBlock {
    /// Refuses what could never be sent.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        if self.webhook.is_none() && !self.webhook_headers.is_empty() {
            return Err("webhook_headers needs webhook");
        }
        if self.alertmanager.is_empty() && !self.alertmanager_headers.is_empty() {
            return Err("alertmanager_headers needs alertmanager");
        }
        Ok(())
    }
}

/// The blocks that say what is the operator's, and what to do when that goes wrong.
#[derive(Clone, Default, PartialEq)]
pub struct Alerting {
    /// Whether the file has any of them, or a watch that alerts.
    pub is_on: bool,
    pub network: Network,
    pub neighbors: Vec<Neighbor>,
    pub block: AlertsBlock,
}

impl Settings {
    /// The roles as they are configured.
    pub fn roles(&self) -> Roles {
        let rules: Vec<_> = self.alerting.neighbors.iter().map(Neighbor::rule).collect();
        Roles::new(self.alerting.network.asns(), &rules)
    }

    /// Whether another has the same rules of alerts.
    pub fn has_rules_of(&self, other: &Settings) -> bool {
        self.alerting == other.alerting && self.watches == other.watches
    }

    pub fn rules_of_alerts(&self) -> alerts::Settings {
        let Alerting {
            network,
            neighbors,
            block,
            ..
        } = &self.alerting;
        let named = |neighbor: &Neighbor| neighbor.asn.zip(neighbor.name.clone());
        alerts::Settings {
            network: network.clone(),
            names: neighbors.iter().filter_map(named).collect(),
            watches: self
                .watches
                .iter()
                .filter_map(super::Watch::of_alerts)
                .collect(),
            shrink_percent: block.shrink_percent,
            timing: Timing {
                end_after: block.end_after,
                flap_time: block.flap_time,
                router_gone_after: block.router_gone_after,
                restart_time: block.restart_time,
                settle_time: block.settle_time,
                retire_after: block.retire_after,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::super::network::{AllowBlock, NetworkBlock};
    use super::*;
    use crate::settings::flags;
    use crate::settings::tests::assert_is_documented;

    #[test]
    fn every_key_has_a_row_in_the_docs_with_its_default() {
        for command in [
            AlertsBlock::command(),
            NetworkBlock::command(),
            Neighbor::command(),
            AllowBlock::command(),
        ] {
            for flag in flags::of(&command) {
                let default = flag.get_default_values().first();
                assert_is_documented(
                    &flags::key(flag),
                    default.map_or("", |value| value.to_str().unwrap()),
                );
            }
        }
    }
}
