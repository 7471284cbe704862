//! A destination as one word that reads back, which names the end of a page: `RD:PREFIX`, or `RD:[TYPE]:[FIELD]...`.

use std::fmt;
use std::str::FromStr;

use super::{Destination, Distinguisher, Esi, EvpnRoute, Mac, RouteType};
use crate::text::push_octets;
use crate::{Family, Prefix};

/// Octets in hex. As routers and hosts write them, they are in groups between colons, hyphens or dots, or in one.
fn parse_octets<const N: usize>(text: &str) -> Option<[u8; N]> {
    let groups: Vec<&str> = text.split([':', '-', '.']).collect();
    let width = Some(2 * N / groups.len())
        .filter(|width| width * groups.len() == 2 * N && width % 2 == 0)?;
    let fits = |group: &&str| {
        let has_width = group.len() == width || width == 2 && group.len() == 1;
        has_width && group.bytes().all(|digit| digit.is_ascii_hexdigit())
    };
    let digits: String = groups
        .iter()
        .all(fits)
        .then(|| groups.iter().map(|group| format!("{group:0>2}")).collect())?;
    u128::from_str_radix(&digits, 16)
        .ok()?
        .to_be_bytes()
        .last_chunk()
        .copied()
}

fn write_octets(octets: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut text = Vec::new();
    push_octets(&mut text, octets);
    write!(f, "{}", text.escape_ascii())
}

impl FromStr for Mac {
    type Err = ();

    fn from_str(text: &str) -> Result<Mac, ()> {
        parse_octets(text).map(Mac).ok_or(())
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_octets(&self.0, f)
    }
}

impl fmt::Display for Esi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_octets(&self.0, f)
    }
}

/// As FRR prints it.
impl fmt::Display for EvpnRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.route_type() as u8)?;
        self.tag().map_or(Ok(()), |tag| write!(f, ":[{tag}]"))?;
        self.esi().map_or(Ok(()), |esi| write!(f, ":[{esi}]"))?;
        self.mac()
            .map_or(Ok(()), |mac| write!(f, ":[48]:[{mac}]"))?;
        match (self.ip(), self.route_type()) {
            (Some(ip), _) => write!(f, ":[{}]:[{}]", ip.length(), ip.address()),
            (None, RouteType::AutoDiscovery) => f.write_str(":[32]:[0.0.0.0]:[0]"),
            (None, _) => Ok(()),
        }
    }
}

fn parse_evpn(text: &str) -> Option<EvpnRoute> {
    let fields: Vec<&str> = text
        .strip_prefix('[')?
        .strip_suffix(']')?
        .split("]:[")
        .collect();
    let esi = |text| parse_octets(text).map(Esi);
    Some(match fields[..] {
        ["1", tag, segment, ..] => EvpnRoute::AutoDiscovery {
            esi: esi(segment)?,
            tag: tag.parse().ok()?,
        },
        ["2", tag, "48", mac] => EvpnRoute::MacIp {
            tag: tag.parse().ok()?,
            mac: mac.parse().ok()?,
            ip: None,
        },
        ["2", tag, "48", mac, _, ip] => EvpnRoute::MacIp {
            tag: tag.parse().ok()?,
            mac: mac.parse().ok()?,
            ip: Some(ip.parse().ok()?),
        },
        ["3", tag, _, router] => EvpnRoute::Multicast {
            tag: tag.parse().ok()?,
            router: router.parse().ok()?,
        },
        ["4", segment, _, router] => EvpnRoute::Segment {
            esi: esi(segment)?,
            router: router.parse().ok()?,
        },
        ["5", tag, length, address] => EvpnRoute::IpPrefix {
            tag: tag.parse().ok()?,
            prefix: format!("{address}/{length}").parse().ok()?,
        },
        _ => return None,
    })
}

impl Destination {
    /// Reads one of this family, as it is displayed.
    pub fn parse(family: Family, text: &str) -> Option<Destination> {
        let (mut distinguisher, mut rest) = (Distinguisher::NONE, text);
        if family.has_distinguishers() {
            let (end, _) = text
                .match_indices(':')
                .nth(usize::from(!text.starts_with("0x")))?;
            distinguisher = *Distinguisher::readings(&text[..end]).first()?;
            rest = &text[end + 1..];
        }
        let Some(afi) = family.afi() else {
            return Some(Destination::of_evpn(distinguisher, parse_evpn(rest)?));
        };
        let prefix = rest
            .parse::<Prefix>()
            .ok()
            .filter(|prefix| prefix.afi() == afi)?;
        Some(Destination::new(family, distinguisher, prefix))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.family().has_distinguishers() {
            write!(f, "{}:", self.distinguisher())?;
        }
        match self.evpn() {
            Some(route) => route.fmt(f),
            None => self.ip().fmt(f),
        }
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn destinations_read_back_as_text_and_as_bytes() {
        let esi = "03:44:38:39:ff:ff:01:00:00:01";
        for (family, text) in [
            (Family::Ipv6, "2001:db8::/32".into()),
            (Family::Ipv4Labeled, "0.0.0.0/0".into()),
            (Family::Ipv4Vpn, "192.0.2.1:7:10.0.0.0/8".into()),
            (Family::Ipv6Vpn, "65000L:1:2001:db8::1/128".into()),
            (Family::Ipv6Vpn, "0x0009000000000001:::/0".into()),
            (
                Family::Evpn,
                format!("1:1:[1]:[4294967295]:[{esi}]:[32]:[0.0.0.0]:[0]"),
            ),
            (Family::Evpn, "1:1:[2]:[7]:[48]:[02:00:00:00:0a:01]".into()),
            (
                Family::Evpn,
                "1:1:[2]:[7]:[48]:[02:00:00:00:0a:01]:[32]:[0.0.0.0]".into(),
            ),
            (Family::Evpn, "1:1:[3]:[0]:[128]:[2001:db8::1]".into()),
            (Family::Evpn, format!("1:1:[4]:[{esi}]:[32]:[192.0.2.1]")),
            (Family::Evpn, "1:1:[5]:[0]:[0]:[::]".into()),
        ] {
            let (one, mut bytes) = (Destination::parse(family, &text).unwrap(), Vec::new());
            assert_eq!((one.family(), one.to_string()), (family, text));
            one.write(&mut bytes);
            assert_eq!(Destination::read(family, &mut &bytes[..]), Some(one));
            assert_eq!(
                Destination::read(family, &mut &bytes[..bytes.len() - 1]),
                None
            );
        }
    }

    #[test]
    fn a_mac_is_read_as_each_vendor_writes_it() {
        for text in [
            "02:00:00:00:0a:01",
            "02-00-00-00-0A-01",
            "0200.0000.0a01",
            "020000000a01",
            "2:0:0:0:a:1",
        ] {
            assert_eq!(text.parse(), Ok(Mac([2, 0, 0, 0, 10, 1])), "{text}");
        }
        for text in [
            "",
            "02:00:00:00:0a",
            "02:00:00:00:0a:01:02",
            "02:00:00:00:0a:+1",
            "10.1.0.1",
            "100.100.100.100",
        ] {
            assert_eq!(text.parse::<Mac>(), Err(()), "{text}");
        }
    }
}
