//! A `[[peer]]` block of the configuration file.

use std::net::IpAddr;

use ingest::bgp::{Import, PeerConfig};
use rib::PerFamily;
use serde::{Deserialize, Deserializer};

use super::{de, values};

#[derive(Deserialize, Clone, PartialEq)]
pub struct Peer {
    #[serde(deserialize_with = "de::address")]
    pub address: IpAddr,
    #[serde(
        rename = "as",
        alias = "asn",
        alias = "remote_as",
        alias = "peer_as",
        deserialize_with = "de::asn"
    )]
    asn: u32,
    #[serde(default, deserialize_with = "description")]
    description: Option<String>,
    #[serde(default, deserialize_with = "password")]
    pub password: Option<String>,
    #[serde(default, deserialize_with = "de::switch")]
    pub passive: bool,
    #[serde(default, deserialize_with = "families")]
    families: Option<PerFamily<bool>>,
    #[serde(default, deserialize_with = "de::optional_count")]
    pub max_prefixes: Option<u64>,
    #[serde(default, deserialize_with = "import")]
    import: Import,
    #[serde(default, deserialize_with = "de::optional_count")]
    pub expected_routes: Option<u64>,
    #[serde(default = "default_port", deserialize_with = "de::count")]
    pub port: u16,
    #[serde(default, deserialize_with = "de::address")]
    pub local_address: Option<IpAddr>,
    #[serde(default = "default_hold_time", deserialize_with = "hold_time")]
    hold_time: u16,
    /// The most hops between us (RFC 5082).
    #[serde(default, deserialize_with = "hops")]
    pub ttl_security: Option<u8>,
}

fn default_port() -> u16 {
    179
}

fn default_hold_time() -> u16 {
    180
}

fn description<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    de::one(from, |text| {
        let is_fine = text.len() <= 1024 && !text.contains(char::is_control);
        is_fine
            .then(|| Some(text.into()))
            .ok_or("it is one line of up to 1024 bytes, without control characters")
    })
}

fn password<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    de::one(from, |text| match text.len() {
        1..=80 => Ok(Some(text.into())),
        _ => Err("TCP MD5 takes from 1 to 80 bytes"),
    })
}

fn import<'de, D: Deserializer<'de>>(from: D) -> Result<Import, D::Error> {
    de::one(from, |text| {
        match text.trim().to_ascii_lowercase().as_str() {
            "all" => Ok(Import::All),
            "internet" => Ok(Import::Internet),
            _ => Err("expected \"all\" or \"internet\""),
        }
    })
}

fn families<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PerFamily<bool>>, D::Error> {
    let named = de::families(from)?;
    if named.is_empty() {
        return Err(serde::de::Error::custom(
            "a session needs at least one family",
        ));
    }
    Ok(Some(PerFamily::from_fn(|family| named.contains(&family))))
}

fn hold_time<'de, D: Deserializer<'de>>(from: D) -> Result<u16, D::Error> {
    de::one(from, |text| {
        let seconds = values::duration_or_zero(text)
            .ok()
            .and_then(|time| time.as_secs().try_into().ok());
        seconds
            .filter(|seconds| !matches!(seconds, 1 | 2))
            .ok_or("a hold time is 0, or from 3 to 65535 seconds")
    })
}

fn hops<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u8>, D::Error> {
    de::one(from, |text| match text {
        "false" => Ok(None),
        "true" => Ok(Some(1)),
        _ => values::count(text)
            .map(Some)
            .map_err(|_| "expected the most hops, from 1 to 255"),
    })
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
        let Peer {
            address,
            passive,
            hold_time,
            families,
            max_prefixes,
            import,
            expected_routes,
            ..
        } = *self;
        let (asn, description) = (Some(self.asn), self.description.clone());
        PeerConfig {
            address,
            asn,
            description,
            passive,
            hold_time,
            families,
            max_prefixes,
            import,
            expected_routes,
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
    use super::*;
    use crate::settings::tests::assert_is_documented;

    #[test]
    fn every_key_has_a_row_in_the_docs_with_its_default() {
        for key in de::keys::<Peer>() {
            assert_is_documented(key, "");
        }
        assert_is_documented("port", &default_port().to_string());
        assert_is_documented("hold_time", &default_hold_time().to_string());
        assert_is_documented(
            "import",
            &format!("| {:?} |", Import::default()).to_lowercase(),
        );
    }

    #[test]
    fn ttl_security_is_a_switch_or_a_number_of_hops() {
        for (value, hops) in [("false", None), ("true", Some(1)), ("3", Some(3))] {
            let peer: Peer = toml::from_str(&format!(
                "address = '::1'\nas = '1'\nttl_security = '{value}'"
            ))
            .unwrap();
            assert_eq!(peer.ttl_security, hops);
        }
    }
}
