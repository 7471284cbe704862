//! The metrics of views and peers.

use rib::{
    Aspect, Catalog, Completeness, Family, Peer, PeerId, Snapshot, Snapshots, Validity, View,
};

use super::Text;

type Labels<'a> = [(&'a str, &'a str)];

/// Which series each peer has. A network of thousands would otherwise have hundreds of thousands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PeerDetail {
    All,
    /// Whether it is up, its paths, and each sign of trouble that is not 0.
    Brief,
    None,
}

impl PeerDetail {
    pub fn named(name: &str) -> Option<PeerDetail> {
        match name {
            "all" => Some(PeerDetail::All),
            "brief" => Some(PeerDetail::Brief),
            "none" => Some(PeerDetail::None),
            _ => None,
        }
    }

    pub(super) fn for_views(views: &Snapshots) -> PeerDetail {
        const MOST_IN_FULL: usize = 2000;
        let peers: usize = views.iter().map(|view| view.peer_count()).sum();
        if peers > MOST_IN_FULL {
            PeerDetail::Brief
        } else {
            PeerDetail::All
        }
    }

    /// The least value at which a peer has a series of this metric. `None` if it never has.
    fn least_shown(self, name: &str) -> Option<u64> {
        match (self, name) {
            (PeerDetail::All, _) | (PeerDetail::Brief, "peer_up" | "peer_paths") => Some(0),
            (PeerDetail::None, _)
            | (PeerDetail::Brief, "peer_state" | "peer_uptime_seconds" | "peer_updates_total") => {
                None
            }
            (PeerDetail::Brief, _) => Some(1),
        }
    }
}

enum Samples {
    ByView(fn(&mut Text, &Labels<'_>, &Snapshot)),
    ByPeer(fn(&Peer) -> u64),
    /// One sample for a session, however many of its router's views have the peer.
    BySession(fn(&Snapshot, PeerId) -> Option<u64>),
    /// This and the next have no sample for what is not known.
    WhereKnown(fn(&Snapshot, PeerId) -> Option<u64>),
    PerFamily(fn(&Snapshot, PeerId, Family) -> Option<u64>),
}

fn by_family(text: &mut Text, labels: &Labels<'_>, value: impl Fn(Family) -> Option<u64>) {
    for (family, value) in Family::ALL
        .into_iter()
        .filter_map(|family| Some((family, value(family)?)))
    {
        text.sample(&[labels, &[("afi", family.keyword())]].concat(), value);
    }
}

fn states(text: &mut Text, labels: &Labels<'_>, view: &Snapshot) {
    let is_awaited = view
        .info()
        .monitored
        .as_ref()
        .is_none_or(|source| source.is_sent)
        || View::status(view).state == Completeness::Stale;
    for state in Completeness::ALL.into_iter().filter(|_| is_awaited) {
        text.sample(
            &[labels, &[("state", state.name())]].concat(),
            u8::from(View::status(view).state == state),
        );
    }
}

fn validities(text: &mut Text, labels: &Labels<'_>, view: &Snapshot) {
    for (validity, name) in Validity::ALL
        .into_iter()
        .filter_map(|validity| Some((validity, query::spelling::validity(validity)?)))
    {
        by_family(text, &[labels, &[("state", name)]].concat(), |family| {
            family
                .is_unicast()
                .then(|| view.table(family).paths_that_are(validity))
        });
    }
}

/// A saved table has a router's peers, but not the state of their sessions.
fn is_heard_of(view: &Snapshot, peer: &Peer) -> bool {
    let is_away = view.info().monitored.is_some() && view.info().is_connected != Some(true);
    !is_away || peer.session.established > 0 || peer.session.last_reset.is_some()
}

fn uptime(view: &Snapshot, id: PeerId) -> Option<u64> {
    let session = &view.peer(id).session;
    if !session.is_established() {
        return Some(0);
    }
    Some(crate::clock::now().saturating_sub(session.since?).into())
}

use Samples::*;

static METRICS: [(&str, &str, Samples); 18] = [
    (
        "paths",
        "Paths in a view.",
        ByView(|text, labels, view| {
            by_family(text, labels, |family| {
                view.has_family(family).then(|| view.table(family).paths())
            })
        }),
    ),
    (
        "prefixes",
        "Prefixes in a view.",
        ByView(|text, labels, view| {
            by_family(text, labels, |family| {
                view.has_family(family)
                    .then(|| view.table(family).prefixes())
            })
        }),
    ),
    (
        "view_family_gap",
        "1 if a view may lack routes of a family, whatever its state.",
        ByView(|text, labels, view| {
            by_family(text, labels, |family| {
                view.has_family(family)
                    .then(|| view.gap(family).is_some().into())
            })
        }),
    ),
    (
        "view_state",
        "1 for the state that a view is in.",
        ByView(states),
    ),
    (
        "view_state_timestamp_seconds",
        "When it entered that state.",
        ByView(|text, labels, view| _ = text.sample(labels, View::status(view).since)),
    ),
    (
        "view_count_mismatches",
        "Counts in the router's statistics or summary that have differed from ours for some time.",
        ByView(|text, labels, view| _ = text.sample(labels, view.info().mismatches)),
    ),
    ("rpki_paths", "Paths by RPKI state.", ByView(validities)),
    (
        "peer_paths",
        "Paths from a peer.",
        PerFamily(Snapshot::accepted),
    ),
    (
        "peer_stale_paths",
        "Those that date from a connection that is gone.",
        PerFamily(|view, id, family| Some(view.peer(id).stale_paths(family))),
    ),
    (
        "peer_filtered_paths",
        "Paths from a peer that the import policy keeps out.",
        PerFamily(Snapshot::refused),
    ),
    (
        "peer_up",
        "1 if a peer's session is established.",
        BySession(|view, id| Some(view.peer(id).session.is_established().into())),
    ),
    (
        "peer_state",
        "The state of its session, from 1 for Idle to 6 for Established.",
        BySession(|view, id| Some(view.peer(id).session.state as u64 + 1)),
    ),
    (
        "peer_uptime_seconds",
        "How long it has been up.",
        BySession(uptime),
    ),
    (
        "peer_flaps_total",
        "How often it went down.",
        BySession(|view, id| Some(view.peer(id).session.dropped.into())),
    ),
    (
        "peer_expected_paths",
        "Its expected_routes, or 0.",
        ByPeer(|peer| peer.expected_routes.unwrap_or(0)),
    ),
    (
        "peer_updates_total",
        "UPDATEs from a peer.",
        ByPeer(|peer| peer.session.updates),
    ),
    (
        "peer_parse_errors_total",
        "Those that were malformed.",
        ByPeer(|peer| peer.session.malformed),
    ),
    (
        "peer_refused_total",
        "Announcements that the import policy refused.",
        WhereKnown(Snapshot::refusals),
    ),
];

/// The samples of one view, for the peers from `first` on that fit a piece. A peer has none below `least`.
fn piece(
    name: &'static str,
    samples: &Samples,
    view: &Snapshot,
    first: usize,
    least: u64,
) -> String {
    let mut text = Text {
        name,
        ..Text::default()
    };
    let label = view.label();
    let of_view = ("view", &*label);
    if let ByView(write) = samples {
        write(&mut text, &[of_view], view);
        return text.lines;
    }
    for (id, peer) in view.neighbors().skip(first).take(PEERS_PER_PIECE) {
        let labels = [
            of_view,
            ("peer", &peer.name()),
            ("peer_as", &peer.asn().to_string()),
        ];
        let is_shown = |value: &u64| *value >= least;
        let mut labels = Vec::from(labels);
        let value = match samples {
            ByPeer(value) => Some(value(peer)),
            WhereKnown(value) => value(view, id),
            PerFamily(value) => {
                let of_family = |family| value(view, id, family).filter(is_shown);
                by_family(&mut text, &labels, |family| {
                    peer.has_family(family).then(|| of_family(family))?
                });
                None
            }
            BySession(value) => {
                labels.extend(view.router().map(|router| ("router", router)));
                value(view, id).filter(|_| is_heard_of(view, peer))
            }
            ByView(_) => None,
        };
        if let Some(value) = value.filter(is_shown) {
            text.sample(&labels, value);
        }
    }
    text.lines
}

const PEERS_PER_PIECE: usize = 256;

/// The routing instance that a view stands for. `None` if another of the router's views does.
fn as_instance(catalog: &Catalog, view: Snapshot) -> Option<Snapshot> {
    let Some(source) = &view.info().monitored else {
        return Some(view);
    };
    let instance = catalog
        .routers()
        .get(source.router.as_str())?
        .select(&source.vrf)?;
    (instance.id() == view.id()).then(|| catalog.snapshot_of(instance, Aspect::Peers))
}

pub fn pieces(views: Snapshots, detail: PeerDetail) -> impl Iterator<Item = String> + Send {
    METRICS.iter().flat_map(move |(name, help, samples)| {
        let mut head = Text::default();
        head.metric(name, help);
        let of_view = move |view: Snapshot| {
            let (rows, least) = match detail.least_shown(name) {
                _ if matches!(samples, ByView(_)) => (1, 0),
                Some(least) => (view.peer_count(), least),
                None => (0, 0),
            };
            (0..rows)
                .step_by(PEERS_PER_PIECE)
                .map(move |first| piece(name, samples, &view, first, least))
        };
        let catalog = views.catalog().clone();
        let is_of_sessions = matches!(samples, BySession(_));
        let chosen = views.clone().into_each().filter_map(move |view| {
            if is_of_sessions {
                as_instance(&catalog, view)
            } else {
                Some(view)
            }
        });
        [head.lines].into_iter().chain(chosen.flat_map(of_view))
    })
}

/// The caveats of each view's routes, in any of its families. The views must be taken for their routes.
pub fn caveats(views: Snapshots) -> impl Iterator<Item = String> + Send {
    const NAME: &str = "view_caveat";
    let mut head = Text::default();
    head.metric(NAME, "1 for each caveat that a view has.");
    let of_view = |view: Snapshot| {
        let mut text = Text {
            name: NAME,
            ..Text::default()
        };
        for caveat in query::caveats_of_view(&view).iter() {
            text.sample(&[("view", &view.info().name), ("code", caveat.code())], 1);
        }
        text.lines
    };
    [head.lines]
        .into_iter()
        .chain(views.into_each().map(of_view))
}
