//! A `[[peer]]` block of the configuration file.

use std::net::IpAddr;

use ingest::bgp::{Import, PeerConfig};

use super::values;

#[derive(clap::Parser, Clone)]
#[command(no_binary_name = true)]
pub struct Peer {
    #[arg(long, value_parser = values::address)]
    pub address: IpAddr,
    #[arg(long = "as", aliases = ["asn", "remote-as", "peer-as"], value_parser = values::asn)]
    asn: u32,
    #[arg(long, value_parser = description)]
    description: Option<String>,
    #[arg(long, value_parser = password)]
    pub password: Option<String>,
    #[arg(long)]
    pub passive: bool,
    #[arg(long, value_parser = values::count::<u64>)]
    pub max_prefixes: Option<u64>,
    #[arg(long, default_value = "all", value_parser = import)]
    import: Import,
    #[arg(long, value_parser = values::count::<u64>)]
    pub expected_routes: Option<u64>,
    #[arg(long, default_value = "179", value_parser = values::count::<u16>)]
    pub port: u16,
    #[arg(long, value_parser = values::address)]
    pub local_address: Option<IpAddr>,
    #[arg(long, default_value = "180", value_parser = hold_time)]
    hold_time: u16,
    /// The most hops between us (RFC 5082).
    #[arg(long, value_parser = hops)]
    pub ttl_security: Option<u8>,
}

fn description(text: &str) -> Result<String, &'static str> {
    let is_fine = text.len() <= 1024 && !text.contains(char::is_control);
    is_fine.then(|| text.into()).ok_or("it is one line of up to 1024 bytes, without control characters")
}

fn password(text: &str) -> Result<String, &'static str> {
    (1..=80).contains(&text.len()).then(|| text.into()).ok_or("TCP MD5 takes from 1 to 80 bytes")
}

fn import(text: &str) -> Result<Import, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "all" => Ok(Import::All),
        "internet" => Ok(Import::Internet),
        _ => Err("expected \"all\" or \"internet\""),
    }
}

fn hold_time(text: &str) -> Result<u16, &'static str> {
    let seconds = values::duration_or_zero(text).ok().and_then(|time| time.as_secs().try_into().ok());
    seconds.filter(|seconds| !matches!(seconds, 1 | 2)).ok_or("a hold time is 0, or from 3 to 65535 seconds")
}

fn hops(text: &str) -> Result<u8, &'static str> {
    if text == "true" { Ok(1) } else { values::count(text).map_err(|_| "expected the most hops, from 1 to 255") }
}

impl Peer {
    /// What the speaker needs of it.
    pub fn session(&self) -> PeerConfig {
        let Peer { address, passive, hold_time, max_prefixes, import, expected_routes, .. } = *self;
        let (asn, description) = (Some(self.asn), self.description.clone());
        PeerConfig { address, asn, description, passive, hold_time, max_prefixes, import, expected_routes }
    }

    /// Whether a connection that was made for it serves `other` too.
    pub fn has_socket_of(&self, other: &Peer) -> bool {
        let socket = |peer: &Peer| (peer.port, peer.local_address, peer.ttl_security);
        self.password == other.password && socket(self) == socket(other)
    }
}
