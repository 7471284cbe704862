//! A `[[peer]]` block of the configuration file.

use std::net::IpAddr;

use clap::Parser;
use ingest::bgp::{Import, PeerConfig};
use rib::{Family, PerFamily};

use super::values;

#[derive(Parser, Clone, PartialEq)]
#[command(no_binary_name = true)]
pub struct Peer {
    #[arg(long, value_parser = values::address)]
    pub address: IpAddr,
    #[arg(long = "as", visible_aliases = ["asn", "remote-as", "peer-as"], value_parser = values::asn)]
    asn: u32,
    #[arg(long, value_parser = values::line)]
    description: Option<String>,
    #[arg(long, value_parser = password)]
    pub password: Option<String>,
    #[arg(long)]
    pub passive: bool,
    #[arg(long, value_parser = values::family)]
    families: Option<Vec<Family>>,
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
    #[arg(long, default_value = "false", value_parser = hops)]
    pub ttl_security: MostHops,
}

/// The most hops between us (RFC 5082). With this name, clap leaves the `None` to the parser.
type MostHops = Option<u8>;

fn password(text: &str) -> Result<String, &'static str> {
    match text.len() {
        1..=80 => Ok(text.into()),
        _ => Err("TCP MD5 takes from 1 to 80 bytes"),
    }
}

fn import(text: &str) -> Result<Import, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "all" => Ok(Import::All),
        "internet" => Ok(Import::Internet),
        _ => Err("expected \"all\" or \"internet\""),
    }
}

fn hold_time(text: &str) -> Result<u16, &'static str> {
    let seconds = values::duration_or_zero(text)
        .ok()
        .and_then(|time| time.as_secs().try_into().ok());
    seconds
        .filter(|seconds| !matches!(seconds, 1 | 2))
        .ok_or("a hold time is 0, or from 3 to 65535 seconds")
}

fn hops(text: &str) -> Result<MostHops, &'static str> {
    match text {
        "false" => Ok(None),
        "true" => Ok(Some(1)),
        _ => values::count(text)
            .map(Some)
            .map_err(|_| "expected the most hops, from 1 to 255"),
    }
}

impl Peer {
    /// Refuses keys that contradict each other.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        if self
            .local_address
            .is_some_and(|local| local.is_ipv4() != self.address.is_ipv4())
        {
            return Err("local_address and address are of different families");
        }
        if self
            .expected_routes
            .zip(self.max_prefixes)
            .is_some_and(|(expected, most)| expected > most)
        {
            return Err("expected_routes is above max_prefixes, so the table could never be whole");
        }
        Ok(())
    }

    /// What the speaker needs of it.
    pub fn session(&self) -> PeerConfig {
        PeerConfig {
            address: self.address,
            asn: Some(self.asn),
            description: self.description.clone(),
            passive: self.passive,
            hold_time: self.hold_time,
            families: self
                .families
                .as_ref()
                .map(|named| PerFamily::from_fn(|family| named.contains(&family))),
            max_prefixes: self.max_prefixes,
            import: self.import,
            expected_routes: self.expected_routes,
        }
    }

    /// Whether a connection that was made for it serves `other` too.
    pub fn has_socket_of(&self, other: &Peer) -> bool {
        let socket = |peer: &Peer| (peer.port, peer.local_address, peer.ttl_security);
        self.password == other.password && socket(self) == socket(other)
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::settings::flags;
    use crate::settings::tests::assert_is_documented;

    #[test]
    fn every_key_has_a_row_in_the_docs_with_its_default() {
        for flag in flags::of(&Peer::command()) {
            let default = flag
                .get_default_values()
                .first()
                .map_or("", |value| value.to_str().unwrap());
            assert_is_documented(&flags::key(flag), default.trim_start_matches("false"));
        }
    }

    #[test]
    fn ttl_security_is_a_switch_or_a_number_of_hops() {
        for (value, hops) in [("false", None), ("true", Some(1)), ("3", Some(3))] {
            let peer: Peer = Peer::parse_from(["--address=::1", "--as=1", "--ttl-security", value]);
            assert_eq!(peer.ttl_security, hops);
        }
    }
}
