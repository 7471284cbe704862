//! What each kind of sender does otherwise than the RFCs say. It is told by its sysDescr.
//!
//! Each rule was seen in the stream of the version that it names, and the random week holds it there.

/// The ways in which a sender departs from RFC 7854 and 9069.
#[derive(Clone, Copy)]
pub(super) struct Quirks {
    pub path_ids: PathIds,
    /// Its Loc-RIB has one entry for a prefix, and replaces it under a new path id without a withdrawal.
    pub has_one_best_path: bool,
    /// It sends no Loc-RIB change about a peer that is not up.
    pub drops_loc_rib_changes: bool,
    /// It puts its own routes into the first post-policy dump, and may never withdraw them there.
    pub own_routes_linger: bool,
    /// It may not withdraw a post-policy route that it sent in its first dump.
    pub drops_post_policy_withdrawals: bool,
    /// It sends no Peer Down for a neighbour that is shut down or deleted.
    pub drops_peer_down: bool,
    /// As it connects, it sends a Peer Down for each neighbour that is not up.
    pub lists_every_peer: bool,
    /// Its first dump has the routes that it keeps of a peer that is restarting, with no Peer Up.
    pub dumps_restarting_peers: bool,
    /// After a Peer Down, its later changes trickle out.
    pub lags_after_peer_down: bool,
    /// So does the dump of its Loc-RIB, unless it sends post-policy routes too.
    pub pauses_in_loc_rib_dump: bool,
    /// It writes each Loc-RIB entry with the AS width of the peer that it came from.
    pub mixes_as_widths: bool,
    /// It does not withdraw a post-policy route that a new policy refuses, and sends no counts.
    pub keeps_refused_routes: bool,
    /// It does not pass on the withdrawal of a pre-policy route that it has refused.
    pub drops_withdrawals_of_refused: bool,
    /// After a peer's graceful restart it sends only what has changed.
    pub resumes_after_restart: bool,
    /// It writes attributes as if it were sending them back to the peer.
    pub rewrites: Rewrites,
    pub end_of_rib: EndOfRib,
    /// It has no setting to monitor one unicast family and not the other.
    pub monitors_every_family: bool,
    /// Nor one to monitor the accepted routes of some peers only.
    pub monitors_every_peer: bool,
    /// It leaves out the LOCAL_PREF of an external path, and the IPv6 next hop of an IPv4 route.
    pub drops_attributes: bool,
    /// It reports a labelled route as a unicast one.
    pub drops_labels: bool,
    /// Its first dump may lack the default route of any distinguisher but the first.
    pub skips_vpn_defaults: bool,
    /// It sends pre-policy routes only for some peers, and an End-of-RIB for all.
    pub needs_soft_reconfiguration: bool,
    /// It stamps a peer that comes up, and a Loc-RIB entry, with an earlier time.
    pub has_wrong_times: bool,
    /// Its statistic 8 counts a peer's accepted paths, and of a Loc-RIB only the router's own.
    pub counts_accepted_paths: bool,
    /// By kind of table, what makes it send that.
    pub advice: &'static [&'static str; 5],
}

/// What a sender does with the path ids of a session that has add-path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathIds {
    AsNegotiated,
    /// It leaves them out, and so reports one path of a peer for each prefix.
    LeftOut,
    /// The same, but for pre-policy messages after the first dump, which it passes on as they came.
    LeftOutOfItsOwnMessages,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rewrites {
    Nothing,
    /// An internal path gets ORIGINATOR_ID and CLUSTER_LIST.
    Reflection,
    /// And an external one gets the router's AS in front.
    ReflectionAndPrepending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EndOfRib {
    Reliable,
    /// It ends every kind of table, monitored or not.
    ForEveryTable,
    /// It may come before the routes.
    Early,
}

const OUT_OF_REACH: &str = "this router cannot send it over BMP";

pub(super) const STANDARD: Quirks = Quirks {
    path_ids: PathIds::AsNegotiated,
    has_one_best_path: false,
    drops_loc_rib_changes: false,
    own_routes_linger: false,
    drops_post_policy_withdrawals: false,
    drops_peer_down: false,
    lists_every_peer: false,
    dumps_restarting_peers: false,
    lags_after_peer_down: false,
    pauses_in_loc_rib_dump: false,
    mixes_as_widths: false,
    keeps_refused_routes: false,
    drops_withdrawals_of_refused: false,
    resumes_after_restart: false,
    rewrites: Rewrites::Nothing,
    end_of_rib: EndOfRib::Reliable,
    monitors_every_family: false,
    monitors_every_peer: false,
    drops_attributes: false,
    drops_labels: false,
    skips_vpn_defaults: false,
    needs_soft_reconfiguration: false,
    has_wrong_times: false,
    counts_accepted_paths: false,
    advice: &rib::STANDARD_ADVICE,
};

/// Seen in 10.7.1.
const FRR: Quirks = Quirks {
    path_ids: PathIds::LeftOut,
    has_one_best_path: true,
    drops_loc_rib_changes: true,
    own_routes_linger: true,
    lists_every_peer: true,
    pauses_in_loc_rib_dump: true,
    drops_withdrawals_of_refused: true,
    dumps_restarting_peers: true,
    rewrites: Rewrites::Reflection,
    monitors_every_peer: true,
    drops_attributes: true,
    drops_labels: true,
    skips_vpn_defaults: true,
    needs_soft_reconfiguration: true,
    has_wrong_times: true,
    counts_accepted_paths: true,
    advice: &[
        "add `bmp monitor AFI SAFI pre-policy` and `neighbor PEER soft-reconfiguration inbound`",
        "add `bmp monitor AFI SAFI post-policy`",
        "add `bmp monitor AFI SAFI loc-rib`",
        "FRR has no `bmp monitor` line for its Adj-RIB-Out, so ask it through --upstream-vty",
        "FRR has no `bmp monitor` line for its Adj-RIB-Out, so ask it through --upstream-vty",
    ],
    ..STANDARD
};

/// Seen in 10.3.
const FRR_BEFORE_10_7: Quirks = Quirks {
    rewrites: Rewrites::ReflectionAndPrepending,
    end_of_rib: EndOfRib::ForEveryTable,
    lags_after_peer_down: true,
    mixes_as_widths: true,
    ..FRR
};

/// Seen in 8.0, whose own routes have a peer like any other, and whose Loc-RIB has no End-of-RIB.
const FRR_BEFORE_10: Quirks = Quirks {
    own_routes_linger: false,
    pauses_in_loc_rib_dump: false,
    ..FRR_BEFORE_10_7
};

/// Seen in 4.8.
const GOBGP: Quirks = Quirks {
    path_ids: PathIds::LeftOutOfItsOwnMessages,
    has_one_best_path: true,
    own_routes_linger: true,
    drops_post_policy_withdrawals: true,
    drops_peer_down: true,
    dumps_restarting_peers: true,
    monitors_every_family: true,
    monitors_every_peer: true,
    counts_accepted_paths: true,
    advice: &[
        "set `route-monitoring-policy = \"all\"`",
        "set `route-monitoring-policy = \"all\"`",
        "set `route-monitoring-policy = \"all\"`",
        OUT_OF_REACH,
        OUT_OF_REACH,
    ],
    ..STANDARD
};

/// Seen in 3.4.
const BIRD: Quirks = Quirks {
    end_of_rib: EndOfRib::Early,
    keeps_refused_routes: true,
    resumes_after_restart: true,
    monitors_every_family: true,
    monitors_every_peer: true,
    advice: &[
        "add `monitoring rib in pre_policy;`, and `import table on;` to the channels of PEER",
        "add `monitoring rib in post_policy;`",
        OUT_OF_REACH,
        OUT_OF_REACH,
        OUT_OF_REACH,
    ],
    ..STANDARD
};

const JUNOS: Quirks = Quirks {
    advice: &[
        "add `set routing-options bmp route-monitoring pre-policy`",
        "add `set routing-options bmp route-monitoring post-policy`",
        "add `set routing-options bmp route-monitoring loc-rib`",
        "add `set routing-options bmp route-monitoring rib-out pre-policy`",
        "add `set routing-options bmp route-monitoring rib-out post-policy`",
    ],
    ..STANDARD
};

/// The major and minor number at the start of a text.
fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text
        .trim_start()
        .split(|letter: char| !letter.is_ascii_digit())
        .map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

pub(super) fn quirks_of(sys_name: &str, sys_descr: &str) -> Quirks {
    if let Some(rest) = sys_descr.strip_prefix("FRRouting") {
        return match version(rest) {
            Some((10, 7..) | (11.., _)) => FRR,
            Some((..10, _)) => FRR_BEFORE_10,
            _ => FRR_BEFORE_10_7,
        };
    }
    // GoBGP gives its name and its version, of which a user may change either.
    let is_bare_version =
        sys_descr.split('.').count() == 3 && sys_descr.split('.').all(|n| n.parse::<u8>().is_ok());
    if sys_name == "GoBGP"
        || sys_descr.starts_with("GoBGP")
        || is_bare_version && sys_descr.starts_with(['3', '4'])
    {
        GOBGP
    } else if sys_descr.starts_with("BIRD") || sys_descr == "Not defined" {
        BIRD
    } else if sys_descr.starts_with("Juniper") {
        JUNOS
    } else {
        STANDARD
    }
}
