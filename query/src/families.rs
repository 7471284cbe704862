//! Which families a request is about.

use rib::{Afi, Family, View};

/// Which families a request is about, and whether the reply names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Families {
    /// One family's document alone.
    Bare(Family),
    /// One family's document under its name.
    Named(Family),
    /// Those of one version of IP that the view has, each under its name.
    Of(Afi),
    /// IPv4 and IPv6 unicast, each under its name.
    Unicast,
    /// All that it has, each under its name.
    Every,
}

impl Families {
    /// Each that it may be about, in FRR's order.
    pub fn list(self) -> &'static [Family] {
        use Family::*;
        const ORDER: &[Family; Family::COUNT] =
            &[Ipv4, Ipv4Vpn, Ipv4Labeled, Ipv6, Ipv6Vpn, Ipv6Labeled, Evpn];
        let found = match self {
            Families::Bare(family) | Families::Named(family) => {
                ORDER.chunks(1).find(|one| one[0] == family)
            }
            Families::Of(afi) => ORDER
                .chunk_by(|a, b| a.afi() == b.afi())
                .find(|some| some[0].afi() == Some(afi)),
            Families::Unicast => Some(&Family::UNICAST[..]),
            Families::Every => None,
        };
        found.unwrap_or(ORDER)
    }

    /// Those that it is about in one view.
    pub fn in_view(self, view: &View) -> Vec<Family> {
        let list = self.list();
        list.iter()
            .copied()
            .filter(|&family| list.len() == 1 || view.has_family(family))
            .collect()
    }
}
