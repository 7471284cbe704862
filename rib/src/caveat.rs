//! The ways in which a reply may differ from what its source has. Programs match their codes, so those never change.

use std::fmt;

macro_rules! caveats {
    ($($name:ident $code:literal $meaning:literal,)*) => {
        /// One doubt about a table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Caveat {
            $(#[doc = $meaning] $name,)*
        }

        impl Caveat {
            /// Every caveat, in the order that replies list them.
            pub const ALL: &[Caveat] = &[$(Caveat::$name,)*];

            /// Its name in replies and metrics.
            pub fn code(self) -> &'static str {
                [$($code,)*][self as usize]
            }

            /// What it warns of, where no more is to be said.
            pub fn meaning(self) -> &'static str {
                [$($meaning,)*][self as usize]
            }
        }
    };
}

caveats! {
    Loading "loading" "the source has not sent its whole table yet",
    FilesLoading "files-loading" "its files are being read",
    SourceAway "source-away" "the source is not connected, or cannot be read",
    StaleRoutes "stale-routes" "some routes date from an earlier connection or session, or are being checked",
    ChangesHeldBack "changes-held-back" "the router is holding back changes",
    InputSkipped "input-skipped" "a message or a part of a file could not be read",
    LimitReached "limit-reached" "routes or peers were lost to a limit",
    CountsDiffer "counts-differ" "the router's own counts differ from ours",
    TableNotSent "table-not-sent" "the router does not send this table",
    FamilyGap "family-gap" "routes of this family may be missing",
    AddPathCollapsed "add-path-collapsed" "the router reports only one of a peer's paths for each prefix",
    SessionsAlike "sessions-alike" "two sessions cannot be told apart",
    WithdrawalsMissing "withdrawals-missing" "the source may not have reported some withdrawals",
    RefusedRoutesKept "refused-routes-kept"
        "a route that the router's policy refuses may not be withdrawn, and then stays here until its session or BMP restarts",
    PeerDownLate "peer-down-late"
        "a neighbor that is shut down or deleted, and a route that a new policy refuses, show only in the router's next statistics",
    EndInferred "end-inferred" "the source has not marked the end of its table, which is only taken to be whole",
    MalformedWithdrawn "malformed-withdrawn" "routes with a malformed attribute were taken as withdrawn",
    VpnDefaultMissing "vpn-default-missing" "the default route of a VPN may be missing until it changes",
    AttributesLeftOut "attributes-left-out"
        "the router does not report the LOCAL_PREF of external paths, nor the IPv6 next hop of an IPv4 route",
    BeforePolicy "before-policy" "routes are as they came, before the router's policy and without its own routes",
    BestPathsGuessed "best-paths-guessed" "best paths are our guess",
    BestPathsOnly "best-paths-only" "these are only the router's best paths",
    OwnRoutesUnknown "own-routes-unknown" "the router's own routes may be missing or out of date",
    OwnRoutesBestOnly "own-routes-best-only" "a route of the router's own shows only while it is the best",
    LocRibPartial "loc-rib-partial" "the router's Loc-RIB may lack prefixes, whose best paths are then our guess",
    BestPeerUnknown "best-peer-unknown" "it cannot be told which peer some best paths are from",
    FromArchive "from-archive" "this is from the archive",
    ArchiveGap "archive-gap" "the archive lacks changes of this time",
    DumpUnsettled "dump-unsettled" "this is from a dump that was still being written, so some paths may be as they were a little later",
    RpkiOfNow "rpki-of-now" "RPKI states are by the ROAs of now, not of then, and so are ASPA states by the ASPAs and roles",
    Uncoded "uncoded" "this was archived without codes, so only the reason has its doubts",
    NotCounted "not-counted" "the watch has no count",
    DeletionsUnreported "deletions-unreported" "zebra does not report that a kernel route was deleted",
    HopChangesUnreported "hop-changes-unreported"
        "without `fpm use-next-hop-groups`, zebra does not report that a hop has gone or returned with its link",
    NextHopsMissing "next-hops-missing" "zebra has not sent the next-hop group of some routes",
    NamespacesLeftOut "namespaces-left-out"
        "zebra's VRFs are network namespaces, which FPM does not name, so only the routes of the first that it sent are here",
    TablesUnknown "tables-unknown" "FPM does not say which tables there are, or which are VRFs",
    RolesUnknown "roles-unknown" "the role of some neighbors is not known, so their paths have no ASPA state",
}

impl Caveat {
    /// The one with this code.
    pub fn with_code(code: &str) -> Option<Caveat> {
        Caveat::ALL
            .iter()
            .copied()
            .find(|caveat| caveat.code() == code)
    }

    /// Whether a prefix that a synced view lacks may be in the router's table all the same.
    pub fn may_hide_prefixes(self) -> bool {
        use Caveat::*;
        matches!(
            self,
            MalformedWithdrawn | VpnDefaultMissing | BeforePolicy | OwnRoutesUnknown | Uncoded
        )
    }
}

/// A set of caveats. As text it is their codes, with commas between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Caveats(u64);

const _: () = assert!(Caveat::ALL.len() <= u64::BITS as usize);

impl Caveats {
    /// Whether it has this one.
    pub fn contains(self, caveat: Caveat) -> bool {
        self.0 & Caveats::from(caveat).0 != 0
    }

    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Each in turn.
    pub fn iter(self) -> impl Iterator<Item = Caveat> {
        Caveat::ALL
            .iter()
            .copied()
            .filter(move |&caveat| self.contains(caveat))
    }

    /// The code of each.
    pub fn codes(self) -> Vec<&'static str> {
        self.iter().map(Caveat::code).collect()
    }
}

impl From<Caveat> for Caveats {
    fn from(caveat: Caveat) -> Caveats {
        Caveats(1 << caveat as u32)
    }
}

impl<T: Into<Caveats>> std::ops::BitOr<T> for Caveats {
    type Output = Caveats;

    fn bitor(self, other: T) -> Caveats {
        Caveats(self.0 | other.into().0)
    }
}

impl<T: Into<Caveats>> FromIterator<T> for Caveats {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Caveats {
        items
            .into_iter()
            .fold(Caveats::default(), |all, item| all | item)
    }
}

impl fmt::Display for Caveats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.codes().join(", "))
    }
}
