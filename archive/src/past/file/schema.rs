//! The columns of `changes` and `tables`. Their order is part of the format, and a later version may only add to its end.

use columnar::{Field, Kind};

/// What a column has one value for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    File,
    Source,
    Prefix,
    Set,
    Row,
}

macro_rules! schema {
    ($($variant:ident $name:literal $kind:ident $level:ident;)+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Name {
            $($variant,)+
        }

        impl Name {
            pub const ALL: &[Name] = &[$(Name::$variant),+];

            pub fn text(self) -> &'static str {
                [$($name),+][self as usize]
            }

            pub fn kind(self) -> Kind {
                [$(Kind::$kind),+][self as usize]
            }

            pub fn level(self) -> Level {
                [$(Level::$level),+][self as usize]
            }
        }
    };
}

schema! {
    Time "time" Time Row;
    Seq "seq" Number Row;
    Op "op" Text Row;
    Daemon "daemon" Text File;
    View "view" Text Source;
    ViewNumber "viewNumber" Number Source;
    Family "family" Text Prefix;
    Prefix "prefix" Text Prefix;
    Rd "rd" Text Prefix;
    RouteType "routeType" Number Prefix;
    EthernetTag "ethernetTag" Number Prefix;
    Mac "mac" Text Prefix;
    Ip "ip" Text Prefix;
    Esi "esi" Text Row;
    Vni "vni" Number Row;
    Labels "labels" Numbers Row;
    Peer "peer" Text Source;
    PeerNumber "peerNumber" Number Source;
    PeerAs "peerAs" Number Source;
    PathId "pathId" Number Row;
    NextHop "nextHop" Text Set;
    AsPath "asPath" Text Set;
    OriginAs "originAs" Number Set;
    Origin "origin" Text Set;
    Med "med" Number Set;
    LocalPref "localPref" Number Set;
    Communities "communities" Texts Set;
    LargeCommunities "largeCommunities" Texts Set;
    ExtendedCommunities "extendedCommunities" Texts Set;
    LastUpdate "lastUpdate" Number Row;
    LinkLocalNextHop "linkLocalNextHop" Text Set;
    AtomicAggregate "atomicAggregate" Flag Set;
    AggregatorAs "aggregatorAs" Number Set;
    AggregatorId "aggregatorId" Text Set;
    OriginatorId "originatorId" Text Set;
    ClusterList "clusterList" Texts Set;
    OnlyToCustomer "onlyToCustomer" Number Set;
    Stale "stale" Flag Row;
    RawKey "rawKey" Bytes Prefix;
    RawLabel "rawLabel" Number Row;
    RawAttributes "rawAttributes" Bytes Set;
}

pub const ANNOUNCE: &[u8] = b"announce";
pub const WITHDRAW: &[u8] = b"withdraw";

pub fn fields() -> Vec<Field> {
    let has_bounds = |name| {
        matches!(
            name,
            Name::Time | Name::Daemon | Name::View | Name::Family | Name::Prefix
        )
    };
    Name::ALL
        .iter()
        .map(|&name| Field {
            name: name.text().into(),
            kind: name.kind(),
            has_bounds: has_bounds(name),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_column_is_in_the_docs() {
        for name in super::Name::ALL {
            assert!(
                include_str!("../../../../docs/archive-format.md")
                    .contains(&format!("`{}`", name.text())),
                "{}",
                name.text()
            );
        }
    }
}
