//! FRR's `show rpki` commands.

use std::sync::Arc;

use query::{Format, Reply, fixed, pieces};
use rib::{Afi, Prefix, Roas, Vrp};
use serde_json::json;

use crate::daemon::Daemon;
use crate::settings::RpkiSource;

const HEADING: &str = "Prefix                                   Prefix Length  Origin-AS\n";

/// What a command asks about the ROAs.
#[derive(Clone, Copy, Debug)]
pub enum Question {
    /// Those that cover a prefix, and if an AS is given only its.
    Covering(Prefix, Option<u32>),
    Table,
    Connection,
}

/// The reply, or why there is none.
pub fn answer(
    daemon: &Daemon,
    question: Question,
    format: Format,
) -> Result<Box<dyn Reply>, &'static str> {
    let roas = || daemon.rib.roas().ok_or("No ROAs are loaded; see --rpki");
    match question {
        Question::Covering(prefix, asn) => Ok(covering(&*roas()?, prefix, asn, format)),
        Question::Table => Ok(table(roas()?, format)),
        Question::Connection => connection(daemon, format),
    }
}

fn entry(vrp: &Vrp, format: Format, is_first: bool) -> String {
    let (address, length, longest, asn) = (
        vrp.prefix().address(),
        vrp.prefix().length(),
        vrp.max_length,
        vrp.asn,
    );
    match format {
        Format::Json => format!(
            "{}\n{{\"prefix\":\"{address}\",\"prefixLenMin\":{length},\"prefixLenMax\":{longest},\"asn\":{asn}}}",
            if is_first { "" } else { "," }
        ),
        _ => format!("{address:<40}   {length:3} - {longest:3}   {asn}\n"),
    }
}

fn covering(roas: &Roas, prefix: Prefix, asn: Option<u32>, format: Format) -> Box<dyn Reply> {
    let mut found: Vec<Vrp> = roas
        .covering(prefix)
        .filter(|vrp| asn.is_none_or(|asn| asn == vrp.asn))
        .copied()
        .collect();
    found.reverse();
    let (head, tail) = if format == Format::Json {
        ("{\"prefixes\":[", "]}\n")
    } else {
        (HEADING, "")
    };
    let entries = found
        .into_iter()
        .enumerate()
        .map(move |(at, vrp)| entry(&vrp, format, at == 0));
    pieces(
        [head.into()]
            .into_iter()
            .chain(entries)
            .chain([tail.into()]),
    )
}

fn table(roas: Arc<Roas>, format: Format) -> Box<dyn Reply> {
    let [ipv4, ipv6] = Afi::ALL.map(|afi| roas.count(afi));
    let (head, tail) = match format {
        Format::Json => (
            "{\"prefixes\":[".into(),
            format!("],\"ipv4PrefixCount\":{ipv4},\"ipv6PrefixCount\":{ipv6}}}\n"),
        ),
        _ => (
            format!("RPKI/RTR prefix table\n{HEADING}"),
            format!("Number of IPv4 Prefixes: {ipv4}\nNumber of IPv6 Prefixes: {ipv6}\n"),
        ),
    };
    let entries = (0..ipv4 + ipv6).map(move |at| entry(&roas.vrps()[at], format, at == 0));
    pieces([head].into_iter().chain(entries).chain([tail]))
}

fn connection(daemon: &Daemon, format: Format) -> Result<Box<dyn Reply>, &'static str> {
    let settings = daemon.settings();
    let address = match &settings.rpki {
        Some(RpkiSource::Cache(address)) if daemon.rpki.lock().is_connected => address,
        Some(RpkiSource::File(_)) => {
            return Err("The ROAs are from a file, and not from an RPKI cache server");
        }
        _ => return Err("No connection to RPKI cache server"),
    };
    let (host, port) = address.rsplit_once(':').unwrap_or((address, ""));
    let host = host.trim_matches(['[', ']']);
    Ok(fixed(match format {
        Format::Json => {
            let connection = json!({"mode": "tcp", "host": host, "port": port, "preference": 1, "state": "connected"});
            format!(
                "{:#}\n",
                json!({"connectedGroup": 1, "connections": [connection]})
            )
        }
        _ => format!("Connected to group 1\nrpki tcp cache {host} {port} pref 1 (connected)\n"),
    }))
}
