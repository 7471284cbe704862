//! A view at one instant.

use std::borrow::Cow;
use std::sync::Arc;

use crate::access::Access;
use crate::{
    Aspect, AttrId, Attrs, Catalog, Caveat, Caveats, ChosenView, Completeness, DEFAULT_VIEW,
    Family, Part, Path, Peer, PeerId, Reason, RibKind, RouterStatistic, Safi, Status, Time,
    Verification, Verifier, View, ViewId,
};

/// What a second view adds to the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It holds the paths that the router chose. With `own_routes`, those that no peer sent are shown too.
    LocRib { own_routes: bool },
    /// It holds the paths that the policy here refused.
    Refused,
    /// It holds the paths that the router's policy let through.
    Accepted,
    /// It holds the paths that the router sent to each peer.
    Advertised,
}

/// A view that is read beside another.
#[derive(Clone)]
pub(crate) struct Companion {
    pub role: Purpose,
    pub id: ViewId,
    pub view: View,
}

/// A view at one instant. It takes constant time to make, and no later change shows in it.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) id: ViewId,
    pub(crate) view: View,
    pub(crate) access: Access,
    /// The version of the last change to any table.
    pub(crate) taken_at: u64,
    /// The name that it was reached by, if that is not its own.
    pub(crate) alias: Option<Arc<str>>,
    /// Whether the name of a router led to it.
    pub(crate) names_router: bool,
    pub(crate) companion: Option<Box<Companion>>,
    /// The router's pre-policy view, if this is its post-policy one and it is taken for its peers.
    pub(crate) before_policy: Option<Box<View>>,
    /// The past time that it shows, if it is not of the present table.
    pub(crate) time: Option<Time>,
    /// What it was taken for.
    pub(crate) aspect: Aspect,
    pub(crate) verifier: Arc<Verifier>,
    /// The version at which that came.
    pub(crate) verified_since: u64,
}

impl Catalog {
    /// What answers a question about a view, without its paths.
    pub fn snapshot_of(&self, selection: ChosenView, aspect: Aspect) -> Snapshot {
        let (id, beside) = self.sources(&selection, aspect);
        let counts_refusals =
            aspect == Aspect::Peers && self.view(id).kind() == Some(RibKind::PostPolicy);
        let before_policy = counts_refusals
            .then(|| self.sibling(id, &[RibKind::PrePolicy]))
            .flatten();
        Snapshot {
            id,
            before_policy: before_policy.map(|before| Box::new(self.view(before).clone())),
            view: self.view(id).clone(),
            access: Access::default(),
            taken_at: self.version,
            time: self.time,
            alias: selection.alias,
            names_router: selection.names_router,
            companion: beside.map(|(role, id)| {
                Box::new(Companion {
                    role,
                    id,
                    view: self.view(id).clone(),
                })
            }),
            aspect,
            verifier: self.verifier.clone(),
            verified_since: self.verified_since,
        }
    }
}

impl Snapshot {
    /// Its view.
    pub fn id(&self) -> ViewId {
        self.id
    }

    /// Its view, and the one that is read beside it.
    pub fn views(&self) -> impl Iterator<Item = ViewId> + use<> {
        [self.id]
            .into_iter()
            .chain(self.companion.as_ref().map(|companion| companion.id))
    }

    /// The past time that it shows. Its steps may then wait for a disk or a network.
    pub fn time(&self) -> Option<Time> {
        self.time
    }

    /// Whether it is of a past time, and its paths are validated as they are read.
    pub fn is_validated_anew(&self) -> bool {
        self.access.stored.as_ref().is_some_and(|stored| {
            stored.rpki.roas.is_some() || stored.rpki.verifier.aspas.is_some()
        })
    }

    /// The name that it was reached by.
    pub fn name(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.view.info.name)
    }

    /// The name of its router, if it comes over BMP.
    pub fn router(&self) -> Option<&str> {
        self.view
            .info
            .monitored
            .as_ref()
            .map(|source| source.router.as_str())
    }

    /// The name that tells it from the views of other routers: `ROUTER` or `ROUTER/VRF`, if such a name led to it.
    pub fn label(&self) -> Cow<'_, str> {
        match (self.router().filter(|_| self.names_router), self.name()) {
            (Some(router), DEFAULT_VIEW) => router.into(),
            (Some(router), vrf) => format!("{router}/{vrf}").into(),
            (None, name) => name.into(),
        }
    }

    /// The attributes of one of its paths, during the step that found it.
    #[inline(always)]
    pub fn attrs(&self, id: AttrId) -> Attrs<'_> {
        self.access.attrs(id)
    }

    /// Their tail as a set of its own, whose AS path begins with AS 0. It spares reading the head, if they are stored.
    #[inline(always)]
    pub fn tail(&self, id: AttrId) -> Attrs<'_> {
        match self.access.pages().filter(|_| !id.is_copy()) {
            Some(pages) => Attrs::of_part(Part::Tail, pages.of(Part::Tail).get(id.tail)),
            None => Attrs::of_part(Part::Tail, self.attrs(id).part(Part::Tail)),
        }
    }

    /// What its paths are verified by.
    pub fn verifier(&self) -> &Verifier {
        &self.verifier
    }

    /// What the ASPAs say of one of its paths, during the step that found it.
    pub fn aspa(&self, path: &Path) -> Verification {
        self.aspa_of(path.prefix.family(), path.peer, path.attrs)
    }

    /// The same, given what that depends on.
    pub fn aspa_of(&self, family: Family, peer: PeerId, attrs: AttrId) -> Verification {
        let side = self.verifier.side(&self.view, self.peer(peer));
        self.verifier
            .verify(family, side, self.attrs(attrs).as_path())
    }

    /// Whether the ASPAs or the roles have changed since a version, which no change of a path tells of.
    pub fn is_verified_anew(&self, version: u64) -> bool {
        self.verified_since > version
    }

    /// How many paths one of its paths stands for. It is 1 unless its walk [only counts](crate::Cursor::count_by).
    #[inline(always)]
    pub fn paths_in(&self, path: &Path) -> u64 {
        if self.access.is_census() {
            path.path_id.into()
        } else {
            1
        }
    }

    /// The peers that a summary lists. A router's stand-ins are among them only where its Loc-RIB is asked for by name.
    pub fn neighbors(&self) -> impl Iterator<Item = (PeerId, &Peer)> {
        let lists_stand_ins = self
            .kind()
            .is_none_or(|kind| kind == RibKind::LocRib && self.alias.is_none());
        self.peers()
            .filter(move |(_, peer)| !peer.is_deleted && (lists_stand_ins || !peer.is_stand_in()))
    }

    /// Whether it stands for a router's instance as the router shows it.
    pub fn is_alias(&self) -> bool {
        self.alias.is_some()
    }

    /// The companion, if it has a say in the rows of this family.
    pub(crate) fn beside(&self, family: Family) -> Option<&Companion> {
        self.companion
            .as_deref()
            .filter(|companion| match companion.role {
                Purpose::Accepted => true,
                Purpose::Advertised => false,
                Purpose::LocRib { .. } | Purpose::Refused => {
                    companion.view.table(family).paths() > 0
                }
            })
    }

    fn companion_in(&self, is_wanted: impl Fn(Purpose) -> bool) -> Option<&View> {
        self.companion
            .as_deref()
            .filter(|companion| is_wanted(companion.role))
            .map(|companion| &companion.view)
    }

    /// The router's Loc-RIB, if it is this view or is read beside it.
    pub fn loc_rib(&self) -> Option<&View> {
        let itself = (self.kind() == Some(RibKind::LocRib)).then_some(&self.view);
        itself.or_else(|| self.companion_in(|role| matches!(role, Purpose::LocRib { .. })))
    }

    /// Whether the best paths of a family are the router's own choice, and not computed here.
    pub fn follows_loc_rib(&self, family: Family) -> bool {
        let is_empty = self.table(family).paths() == 0;
        self.loc_rib()
            .is_some_and(|loc_rib| loc_rib.table(family).paths() > 0 || is_empty)
    }

    /// Whether a router has said which of one peer's routes it accepted.
    pub fn knows_refusals_of(&self, id: PeerId, family: Family) -> bool {
        self.companion_in(|role| role == Purpose::Accepted)
            .is_some_and(|accepted| !accepted.peer(id).session.is_unreported[family])
    }

    /// The views that the rows of a family depend on.
    fn sources_of(&self, family: Family) -> impl Iterator<Item = &View> {
        let beside = self
            .companion
            .as_deref()
            .filter(|companion| match companion.role {
                // One that is not sent for this family has no say in it.
                Purpose::LocRib { .. } => companion.view.gap(family).is_none(),
                Purpose::Accepted => true,
                Purpose::Refused | Purpose::Advertised => false,
            });
        [&self.view]
            .into_iter()
            .chain(beside.map(|companion| &companion.view))
    }

    fn gap_of<'a>(&self, view: &'a View, family: Family) -> Option<&'a str> {
        // What was exchanged is asked of one peer, and refused if that peer is the gap.
        view.gap(family)
            .filter(|_| !matches!(self.aspect, Aspect::Received | Aspect::Advertised))
    }

    /// The state, time and words of the first of those views that is in the worst state.
    fn worst(&self, family: Family) -> (Completeness, u32, &str) {
        let of_view = |view| match (View::status(view), self.gap_of(view, family)) {
            (status, Some(gap)) if status.state == Completeness::Synced => {
                (Completeness::Incomplete, status.since, gap)
            }
            (status, _) => (status.state, status.since, &*status.reason.text),
        };
        let worse = |first: (Completeness, _, _), other: (Completeness, _, _)| {
            if other.0 > first.0 { other } else { first }
        };
        self.sources_of(family)
            .skip(1)
            .map(of_view)
            .fold(of_view(&self.view), worse)
    }

    /// The state of all that the rows of a family depend on. Its reason has the caveats of them all.
    pub fn status(&self, family: Family) -> Status {
        let (state, since, text) = self.worst(family);
        let gaps = self
            .sources_of(family)
            .filter_map(|view| self.gap_of(view, family))
            .map(|_| Caveat::FamilyGap);
        let of_views: Caveats = self.sources_of(family).map(View::caveats).collect();
        let has_vpn = family.safi() == Safi::Vpn;
        let relevant = of_views
            .iter()
            .filter(|&caveat| caveat != Caveat::VpnDefaultMissing || has_vpn);
        Status::new(
            state,
            since,
            Reason::doubt(Caveats::from_iter(relevant.chain(gaps)), text.to_owned()),
        )
    }

    /// That state alone.
    pub fn state(&self, family: Family) -> Completeness {
        self.worst(family).0
    }

    /// How many of a peer's paths the import policy keeps out. `None` if the router does not say. It needs [`Aspect::Peers`].
    pub fn refused(&self, id: PeerId, family: Family) -> Option<u64> {
        if self.kind().is_none() {
            let refused = self.companion_in(|role| role == Purpose::Refused);
            return Some(refused.map_or(0, |refused| refused.peer(id).paths(family)));
        }
        let session = &self.peer(id).session;
        let whole_table = |view: &View| {
            let peer = view.find_peer(id)?;
            let is_whole = peer.session.progress == Completeness::Synced
                && !peer.session.is_unreported[family];
            is_whole.then(|| peer.paths(family))
        };
        let by_tables =
            || whole_table(self.before_policy.as_ref()?)?.checked_sub(whole_table(self)?);
        by_tables().or(session.statistic(RouterStatistic::REJECTED_NOW, Some(family)))
    }

    /// How many announcements of a peer the import policy has refused. `None` if the router does not say.
    pub fn refusals(&self, id: PeerId) -> Option<u64> {
        let session = &self.peer(id).session;
        if self.kind().is_none() {
            Some(session.refused)
        } else {
            session.statistic(RouterStatistic::REJECTED, None)
        }
    }

    /// How many paths a peer has in the table. `None` if the router does not say.
    pub fn accepted(&self, id: PeerId, family: Family) -> Option<u64> {
        let peer = self.peer(id);
        let has_only_best = self.kind() == Some(RibKind::LocRib)
            && self.is_alias()
            && peer.session.is_established();
        (!has_only_best && !peer.session.is_unreported[family]).then(|| peer.paths(family))
    }

    /// How many paths were sent to a peer. `None` if the router does not say. It needs [`Aspect::Peers`].
    pub fn advertised(&self, id: PeerId, family: Family) -> Option<u64> {
        if self.kind().is_none() {
            return Some(0);
        }
        let peer = self
            .companion_in(|role| role == Purpose::Advertised)?
            .peer(id);
        (!peer.session.is_unreported[family]).then(|| peer.paths(family))
    }
}

impl std::ops::Deref for Snapshot {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}
