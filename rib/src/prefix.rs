//! The two versions of IP, and their prefixes.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::{Index, IndexMut};
use std::str::FromStr;

/// A version of IP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Afi {
    /// IPv4.
    Ipv4,
    /// IPv6.
    Ipv6,
}

impl Afi {
    /// Both families, in the order that replies list them.
    pub const ALL: [Afi; 2] = [Afi::Ipv4, Afi::Ipv6];

    /// The family of an address.
    pub fn of(address: IpAddr) -> Afi {
        if address.is_ipv4() {
            Afi::Ipv4
        } else {
            Afi::Ipv6
        }
    }

    /// The width of an address in bits.
    pub fn bits(self) -> u8 {
        match self {
            Afi::Ipv4 => 32,
            Afi::Ipv6 => 128,
        }
    }

    /// The name in URLs and commands.
    pub fn keyword(self) -> &'static str {
        match self {
            Afi::Ipv4 => "ipv4",
            Afi::Ipv6 => "ipv6",
        }
    }

    /// IANA's number for the family.
    pub fn code(self) -> u16 {
        self as u16 + 1
    }
}

impl fmt::Display for Afi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Afi::Ipv4 => "IPv4",
            Afi::Ipv6 => "IPv6",
        })
    }
}

/// One value for each family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerAfi<T>(pub [T; 2]);

impl<T> PerAfi<T> {
    /// Makes each family's value.
    pub fn from_fn(value: impl FnMut(Afi) -> T) -> Self {
        PerAfi(Afi::ALL.map(value))
    }
}

impl<T> Index<Afi> for PerAfi<T> {
    type Output = T;

    fn index(&self, afi: Afi) -> &T {
        &self.0[afi as usize]
    }
}

impl<T> IndexMut<Afi> for PerAfi<T> {
    fn index_mut(&mut self, afi: Afi) -> &mut T {
        &mut self.0[afi as usize]
    }
}

/// A network. Prefixes order by address, then length, so each is followed by those inside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
// Aligned as its address asks, it would take 32 bytes and not 18.
#[repr(Rust, packed(2))]
pub struct Prefix {
    afi: Afi,
    /// The address, aligned to the top bit in both families. Host bits are zero.
    bits: u128,
    length: u8,
}

fn mask(length: u8) -> u128 {
    !u128::MAX.checked_shr(length.into()).unwrap_or(0)
}

impl Prefix {
    /// The prefix with the leading `length` of `bits`, or `None` if the family's addresses are shorter.
    pub fn new(afi: Afi, bits: u128, length: u8) -> Option<Prefix> {
        (length <= afi.bits()).then(|| Prefix {
            afi,
            bits: bits & mask(length),
            length,
        })
    }

    /// For parts that came out of a `Prefix`.
    pub(crate) fn from_parts(afi: Afi, bits: u128, length: u8) -> Prefix {
        Prefix { afi, bits, length }
    }

    /// The prefix that holds the whole family.
    pub fn default_route(afi: Afi) -> Prefix {
        Prefix {
            afi,
            bits: 0,
            length: 0,
        }
    }

    /// The prefix that holds one address.
    pub fn host(address: IpAddr) -> Prefix {
        let afi = Afi::of(address);
        let bits = match address {
            IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
            IpAddr::V6(address) => address.to_bits(),
        };
        Prefix {
            afi,
            bits,
            length: afi.bits(),
        }
    }

    /// The address family.
    pub fn afi(self) -> Afi {
        self.afi
    }

    /// The address, aligned to the top bit.
    pub fn bits(self) -> u128 {
        self.bits
    }

    /// The number of leading bits that count.
    pub fn length(self) -> u8 {
        self.length
    }

    /// The first address.
    pub fn address(self) -> IpAddr {
        match self.afi {
            Afi::Ipv4 => Ipv4Addr::from_bits((self.bits >> 96) as u32).into(),
            Afi::Ipv6 => Ipv6Addr::from_bits(self.bits).into(),
        }
    }

    /// Whether `other` is this prefix or lies inside it.
    pub fn contains(self, other: Prefix) -> bool {
        self.afi == other.afi
            && self.length <= other.length
            && other.bits & mask(self.length) == self.bits
    }

    /// The covering prefix of at most `length` bits.
    pub fn shortened(self, length: u8) -> Prefix {
        let length = length.min(self.length);
        Prefix {
            bits: self.bits & mask(length),
            length,
            ..self
        }
    }

    /// The host prefix of its last address, which is the last in order of all inside it.
    pub(crate) fn last_inside(self) -> Prefix {
        let length = self.afi.bits();
        Prefix {
            bits: (self.bits | !mask(self.length)) & mask(length),
            length,
            ..self
        }
    }

    /// The next place in order, to go on from. It may be longer than an address.
    pub(crate) fn successor(self) -> Prefix {
        Prefix {
            length: self.length + 1,
            ..self
        }
    }

    /// The longest prefix that contains both.
    pub(crate) fn common(self, other: Prefix) -> Prefix {
        self.shortened(
            other
                .length
                .min((self.bits ^ other.bits).leading_zeros() as u8),
        )
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address(), self.length)
    }
}

impl fmt::Debug for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a text is no prefix.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PrefixError {
    /// The part before the slash.
    #[error("not an IPv4 or IPv6 address")]
    Address,
    /// The part after the slash.
    #[error("an {0} prefix length is a number from 0 to {max}", max = .0.bits())]
    Length(Afi),
}

/// Takes a number of up to three digits off the front, unless it has a leading zero.
#[inline(always)]
fn take_octet(text: &mut &[u8]) -> Option<u8> {
    let digit = |at: usize| {
        text.get(at)
            .map(|byte| u32::from(byte.wrapping_sub(b'0')))
            .filter(|&digit| digit < 10)
    };
    let (number, length) = match (digit(0)?, digit(1), digit(2)) {
        (ones, None, _) => (ones, 1),
        (0, ..) => return None,
        (tens, Some(ones), None) => (10 * tens + ones, 2),
        (hundreds, Some(tens), Some(ones)) => (100 * hundreds + 10 * tens + ones, 3),
    };
    *text = &text[length..];
    number.try_into().ok()
}

/// The usual form of an IPv4 prefix or address, read several times as fast as any form is.
fn plain_ipv4(mut text: &[u8]) -> Option<Prefix> {
    let mut address = u32::from(take_octet(&mut text)?);
    for _ in 0..3 {
        text = text.strip_prefix(b".")?;
        address = address << 8 | u32::from(take_octet(&mut text)?);
    }
    let mut length = 32;
    if !text.is_empty() {
        text = text.strip_prefix(b"/")?;
        length = take_octet(&mut text)?;
    }
    Prefix::new(Afi::Ipv4, u128::from(address) << 96, length).filter(|_| text.is_empty())
}

impl Prefix {
    /// As [`from_str`](Self::from_str), for bytes that may be no text.
    pub fn from_ascii(text: &[u8]) -> Result<Prefix, PrefixError> {
        plain_ipv4(text).map_or_else(|| str::from_utf8(text).unwrap_or_default().parse(), Ok)
    }
}

impl FromStr for Prefix {
    type Err = PrefixError;

    /// Reads `ADDRESS/LENGTH` and clears its host bits, or a bare address as a host prefix.
    fn from_str(text: &str) -> Result<Prefix, PrefixError> {
        let (address, length) = text
            .split_once('/')
            .map_or((text, None), |(address, length)| (address, Some(length)));
        let host = Prefix::host(address.parse().map_err(|_| PrefixError::Address)?);
        let Some(length) = length else {
            return Ok(host);
        };
        length
            .parse()
            .ok()
            .and_then(|length| Prefix::new(host.afi, host.bits, length))
            .ok_or(PrefixError::Length(host.afi))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_parser_agrees_with_the_standard_one() {
        let (mut rng, mut valid) = (fastrand::Rng::with_seed(1), 0);
        let numbers = [
            "0", "7", "24", "32", "33", "100", "255", "255", "256", "01", "1000", "", "+1", "a",
        ];
        for _ in 0..100_000 {
            let mut text = String::new();
            for separator in ["", ".", ".", ".", "/", "/"]
                .into_iter()
                .take(rng.usize(3..=6))
            {
                text += if rng.u8(..30) == 0 {
                    [":", " ", "/", ""][rng.usize(..4)]
                } else {
                    separator
                };
                text += numbers[rng.usize(..numbers.len()) / rng.usize(1..3)];
            }
            assert_eq!(Prefix::from_ascii(text.as_bytes()), text.parse(), "{text}");
            valid += usize::from(plain_ipv4(text.as_bytes()).is_some());
        }
        assert!(valid > 5000);
    }

    #[test]
    fn parsing_clears_host_bits_and_names_mistakes() {
        let parsed = |text: &str| text.parse::<Prefix>().map(|prefix| prefix.to_string());
        assert_eq!(parsed("10.1.2.3/16").unwrap(), "10.1.0.0/16");
        assert_eq!(parsed("2001:DB8::1").unwrap(), "2001:db8::1/128");
        assert_eq!(parsed("10.1.2.3/0").unwrap(), "0.0.0.0/0");
        assert_eq!(parsed("10.0.0.0/33"), Err(PrefixError::Length(Afi::Ipv4)));
        assert_eq!(parsed("10.0.0/8"), Err(PrefixError::Address));
    }
}
