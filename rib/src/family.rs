//! The families of routes that BGP's tables hold, and what is the same for all routes of one.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::Afi;

/// An AFI and a SAFI that has a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "each has its row in `FACTS`")]
pub enum Family {
    Ipv4,
    Ipv6,
    Ipv4Vpn,
    Ipv6Vpn,
    Ipv4Labeled,
    Ipv6Labeled,
    Evpn,
}

/// What the routes of a family consist of. The numbers are IANA's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safi {
    /// A prefix.
    Unicast = 1,
    /// A prefix and labels (RFC 8277).
    Labeled = 4,
    /// A distinguisher and one of several types of route (RFC 7432).
    Evpn = 70,
    /// A distinguisher, a prefix and labels (RFC 4364, 4659).
    Vpn = 128,
}

struct Facts {
    keyword: &'static str,
    name: &'static str,
    afi: Option<Afi>,
    safi: Safi,
}

const FACTS: [Facts; Family::COUNT] = [
    Facts {
        keyword: "ipv4",
        name: "IPv4",
        afi: Some(Afi::Ipv4),
        safi: Safi::Unicast,
    },
    Facts {
        keyword: "ipv6",
        name: "IPv6",
        afi: Some(Afi::Ipv6),
        safi: Safi::Unicast,
    },
    Facts {
        keyword: "ipv4-vpn",
        name: "VPNv4",
        afi: Some(Afi::Ipv4),
        safi: Safi::Vpn,
    },
    Facts {
        keyword: "ipv6-vpn",
        name: "VPNv6",
        afi: Some(Afi::Ipv6),
        safi: Safi::Vpn,
    },
    Facts {
        keyword: "ipv4-labeled",
        name: "labelled IPv4",
        afi: Some(Afi::Ipv4),
        safi: Safi::Labeled,
    },
    Facts {
        keyword: "ipv6-labeled",
        name: "labelled IPv6",
        afi: Some(Afi::Ipv6),
        safi: Safi::Labeled,
    },
    Facts {
        keyword: "evpn",
        name: "EVPN",
        afi: None,
        safi: Safi::Evpn,
    },
];

impl Family {
    /// How many there are.
    pub const COUNT: usize = 7;
    /// Every one, in the order of their numbers.
    pub const ALL: [Family; Family::COUNT] = [
        Self::Ipv4,
        Self::Ipv6,
        Self::Ipv4Vpn,
        Self::Ipv6Vpn,
        Self::Ipv4Labeled,
        Self::Ipv6Labeled,
        Self::Evpn,
    ];
    /// The first two.
    pub const UNICAST: [Family; 2] = [Family::Ipv4, Family::Ipv6];

    /// Each but the unicast ones.
    pub fn others() -> impl Iterator<Item = Family> + Clone {
        Family::ALL
            .into_iter()
            .filter(|family| !family.is_unicast())
    }

    /// That of plain prefixes.
    #[inline(always)]
    pub fn unicast(afi: Afi) -> Family {
        Family::UNICAST[afi as usize]
    }

    /// Whether its routes are plain prefixes.
    #[inline(always)]
    pub fn is_unicast(self) -> bool {
        self <= Family::Ipv6
    }

    /// Whether each of its routes has a route distinguisher.
    pub fn has_distinguishers(self) -> bool {
        matches!(self.safi(), Safi::Vpn | Safi::Evpn)
    }

    /// The version of its prefixes. `None` for EVPN, which has both.
    pub fn afi(self) -> Option<Afi> {
        FACTS[self as usize].afi
    }

    /// Whether it can have addresses of this version.
    pub fn holds(self, afi: Afi) -> bool {
        self.afi().is_none_or(|own| own == afi)
    }

    /// The same family for prefixes of this version.
    pub fn twin_in(self, afi: Afi) -> Family {
        Family::with_codes(afi.code(), self.safi() as u8).unwrap_or(self)
    }

    /// What its routes consist of.
    pub fn safi(self) -> Safi {
        FACTS[self as usize].safi
    }

    /// The name in URLs and settings.
    pub fn keyword(self) -> &'static str {
        FACTS[self as usize].keyword
    }

    /// The one with this keyword, in any case.
    pub fn named(keyword: &str) -> Option<Family> {
        Family::ALL
            .into_iter()
            .find(|family| family.keyword().eq_ignore_ascii_case(keyword))
    }

    /// IANA's AFI and SAFI.
    pub fn codes(self) -> (u16, u8) {
        const L2VPN: u16 = 25;
        (self.afi().map_or(L2VPN, Afi::code), self.safi() as u8)
    }

    /// The one with these.
    pub fn with_codes(afi: u16, safi: u8) -> Option<Family> {
        Family::ALL
            .into_iter()
            .find(|family| family.codes() == (afi, safi))
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FACTS[*self as usize].name)
    }
}

/// One small value for each family.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerFamily<T>(pub [T; Family::COUNT]);

impl<T> PerFamily<T> {
    /// Makes each family's value.
    pub fn from_fn(mut value: impl FnMut(Family) -> T) -> Self {
        PerFamily(std::array::from_fn(|at| value(Family::ALL[at])))
    }
}

impl PerFamily<bool> {
    /// True of each.
    pub const EVERY: Self = PerFamily([true; Family::COUNT]);

    /// The families that it is true of.
    pub fn chosen(self) -> impl Iterator<Item = Family> + Clone {
        Family::ALL.into_iter().filter(move |&family| self[family])
    }
}

impl<T> Index<Family> for PerFamily<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, family: Family) -> &T {
        &self.0[family as usize]
    }
}

impl<T> IndexMut<Family> for PerFamily<T> {
    #[inline(always)]
    fn index_mut(&mut self, family: Family) -> &mut T {
        &mut self.0[family as usize]
    }
}

const OTHERS: usize = Family::COUNT - Family::UNICAST.len();

/// One large value for each family. Most tables have only unicast, so the others share one until any of them is changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sparse<T> {
    unicast: [T; 2],
    others: Others<T>,
}

#[derive(Clone, Debug)]
enum Others<T> {
    Alike(T),
    Apart(Box<[T; OTHERS]>),
}

impl<T: Default> Default for Others<T> {
    fn default() -> Self {
        Others::Alike(T::default())
    }
}

impl<T: Clone> Others<T> {
    fn values_mut(&mut self) -> &mut [T] {
        match self {
            Others::Alike(shared) => std::slice::from_mut(shared),
            Others::Apart(each) => &mut each[..],
        }
    }

    #[inline(never)]
    fn apart(&mut self) -> &mut [T] {
        if let Others::Alike(shared) = self {
            *self = Others::Apart(Box::new(std::array::from_fn(|_| shared.clone())));
        }
        self.values_mut()
    }
}

impl<T: Clone> Sparse<T> {
    /// Changes the value of every family alike.
    pub fn change_all(&mut self, change: impl FnMut(&mut T)) {
        self.unicast
            .iter_mut()
            .chain(self.others.values_mut())
            .for_each(change);
    }
}

impl<T> Index<Family> for Sparse<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, family: Family) -> &T {
        self.unicast
            .get(family as usize)
            .unwrap_or_else(|| match &self.others {
                Others::Alike(shared) => shared,
                Others::Apart(each) => &each[family as usize - Family::UNICAST.len()],
            })
    }
}

impl<T: Clone> IndexMut<Family> for Sparse<T> {
    #[inline(always)]
    fn index_mut(&mut self, family: Family) -> &mut T {
        match self.unicast.get_mut(family as usize) {
            Some(value) => value,
            None => &mut self.others.apart()[family as usize - Family::UNICAST.len()],
        }
    }
}
