//! Counts of what a feed sent that could not be taken as it was.

use std::collections::BTreeMap;
use std::fmt;

use rib::{Afi, Family};

/// An AFI and a SAFI, stored here or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AfiSafi(pub u16, pub u8);

impl AfiSafi {
    /// The family as the table knows it, if it is one that is stored.
    pub fn stored(self) -> Option<Family> {
        Family::with_codes(self.0, self.1)
    }

    /// The version of its prefixes, if it is unicast.
    pub fn unicast(self) -> Option<Afi> {
        self.stored().filter(|family| family.is_unicast())?.afi()
    }

    /// That of a family that is stored.
    pub fn of(family: Family) -> AfiSafi {
        let (afi, safi) = family.codes();
        AfiSafi(afi, safi)
    }

    /// As MP_REACH and most capabilities have it.
    pub(crate) fn to_bytes(self) -> [u8; 3] {
        let [high, low] = self.0.to_be_bytes();
        [high, low, self.1]
    }
}

impl fmt::Display for AfiSafi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ip = if self.0 == 1 { 4 } else { 6 };
        match *self {
            AfiSafi(1 | 2, 1) => write!(f, "IPv{ip} unicast"),
            AfiSafi(1 | 2, 2) => write!(f, "IPv{ip} multicast"),
            AfiSafi(1 | 2, 4) => write!(f, "labelled IPv{ip}"),
            AfiSafi(1 | 2, 128) => write!(f, "VPNv{ip}"),
            AfiSafi(1 | 2, 133) => write!(f, "IPv{ip} flowspec"),
            AfiSafi(25, 70) => f.write_str("EVPN"),
            AfiSafi(16388, 71) => f.write_str("BGP-LS"),
            AfiSafi(family, safi) => write!(f, "AFI {family} SAFI {safi}"),
        }
    }
}

/// What was skipped, mended or read in another way than its sender declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// Messages and records with routes of other families, or EVPN routes of other types.
    pub other_families: BTreeMap<AfiSafi, u64>,
    /// Messages and records that had path ids where none were declared, or the reverse.
    pub guessed_path_ids: u64,
    /// AS paths whose numbers had the other width.
    pub guessed_as_width: u64,
    /// Attributes that were repeated or malformed, and that a route can do without (RFC 7606).
    pub dropped_attributes: u64,
}

impl Notes {
    pub(crate) fn add(&mut self, other: &Notes) {
        for (family, count) in &other.other_families {
            *self.other_families.entry(*family).or_default() += count;
        }
        self.guessed_path_ids += other.guessed_path_ids;
        self.guessed_as_width += other.guessed_as_width;
        self.dropped_attributes += other.dropped_attributes;
    }

    pub(crate) fn skip(&mut self, family: Option<AfiSafi>) {
        if let Some(family) = family {
            *self.other_families.entry(family).or_default() += 1;
        }
    }
}
