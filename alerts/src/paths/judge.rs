//! Tells the findings of a path. It runs under the table's lock, for every path of a load.

use rib::{AspaState, AspaVerdict, AttrId, Attrs, Family, Path, Peer, PeerId, Side, View};

use super::leak::Leak;
use super::plan::{Duty, Plan, Share};
use super::tally::{Count, Sample};
use super::{Finding, Source, Tally};
use crate::network::Claim;
use crate::site::SessionName;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Sender {
    source: Source,
    side: Side,
    is_router: bool,
}

/// What the roles and the ASPAs say of a set of attributes from one peer.
#[derive(Clone, Copy, Default)]
struct Relation {
    state: Option<AspaState>,
    leak: Option<Leak>,
}

pub(crate) struct Judge {
    pub plan: Plan,
    verifies: bool,
    /// Whether it judges the present table. In the past, neither the numbers of peers nor staleness are followed.
    is_live: bool,
    /// By number, each peer as it was when its first path came.
    senders: Vec<Option<Sender>>,
    /// That of the last path that came, and of the last that went. The paths of one UPDATE share it.
    last: [Option<(PeerId, AttrId, Relation)>; 2],
    text: Vec<u8>,
}

impl Judge {
    /// One for the views of a time, which is `None` for the present.
    pub fn new(plan: Plan, time: Option<rib::Time>) -> Judge {
        Judge {
            verifies: plan.verifies(),
            is_live: time.is_none(),
            plan,
            senders: Vec::new(),
            last: [None; 2],
            text: Vec::new(),
        }
    }

    /// The handles of sets may be those of others from now on.
    pub fn forget_sets(&mut self) {
        self.last = [None; 2];
    }

    /// Has the cache ready for paths that it will count soon.
    #[inline(always)]
    pub fn foresee(&self, attrs: Attrs<'_>) {
        if self.verifies
            && let Some(aspas) = &self.plan.verifier.aspas
            && let Some(asns) = attrs.as_path().sole_sequence()
        {
            aspas.foresee(asns);
        }
    }

    fn describe(&self, view: &View, id: PeerId, peer: &Peer) -> Sender {
        Sender {
            source: Source {
                id: self.is_live.then_some(id),
                name: SessionName::of(peer),
                asn: peer.asn(),
            },
            side: self.plan.verifier.side(view, peer),
            is_router: peer.is_router(),
        }
    }

    #[inline(always)]
    fn sender(&mut self, view: &View, id: PeerId) -> Sender {
        if let Some(Some(sender)) = self.senders.get(id.index()) {
            return *sender;
        }
        self.learn_sender(view, id)
    }

    #[cold]
    fn learn_sender(&mut self, view: &View, id: PeerId) -> Sender {
        let sender = self.describe(view, id, view.peer(id));
        let room = self.senders.len().max(id.index() + 1);
        self.senders.resize(room, None);
        *self.senders[id.index()].insert(sender)
    }

    /// Learns each peer that has paths already, as a census of that instant does.
    pub fn learn_senders(&mut self, view: &View) {
        for (id, _) in view.peers() {
            self.learn_sender(view, id);
        }
    }

    /// Learns that a peer may have changed. Says whether the paths that it has are still counted rightly.
    pub fn note_peer(&mut self, view: &View, id: PeerId) -> bool {
        let Some(known) = self.senders.get_mut(id.index()).and_then(Option::take) else {
            return true;
        };
        self.forget_sets();
        let has_paths = |peer: &Peer| Family::ALL.into_iter().any(|family| peer.paths(family) > 0);
        !view.find_peer(id).is_some_and(has_paths) || self.learn_sender(view, id) == known
    }

    #[inline(always)]
    fn relation(&self, side: Side, attrs: Attrs<'_>) -> Relation {
        let verifier = &*self.plan.verifier;
        let Ok(ingress) = verifier.ingress(side, attrs.as_path()) else {
            return Relation::default();
        };
        let verdict = verifier.verdict(&ingress);
        Relation {
            state: verdict.map(AspaVerdict::state),
            leak: Leak::of(verifier, &ingress, attrs, verdict),
        }
    }

    #[inline(always)]
    fn relation_of(
        &mut self,
        view: &View,
        (path, attrs): (&Path, Attrs<'_>),
        paths: i64,
    ) -> Relation {
        if !self.verifies || !path.prefix.family().is_unicast() {
            return Relation::default();
        }
        let place = usize::from(paths < 0);
        if let Some((peer, id, relation)) = &self.last[place]
            && (*peer, *id) == (path.peer, path.attrs)
        {
            return *relation;
        }
        let side = self.sender(view, path.peer).side;
        let relation = self.relation(side, attrs);
        self.last[place] = Some((path.peer, path.attrs, relation));
        relation
    }

    /// Whether a path to this prefix has only the findings of its attributes and its peer.
    #[inline(always)]
    pub fn is_plain(&self, prefix: rib::Destination) -> bool {
        self.plan.watches.is_empty() && !self.plan.settings.network.holds(prefix.ip())
    }

    #[inline(always)]
    fn count_state(&self, path: &Path, relation: Relation, paths: i64, tally: &mut Tally) {
        if let Some(state) = relation.state.filter(|_| self.is_live) {
            let count = Count::of(paths, path.is_stale);
            tally.count_state(path.peer, path.prefix.ip().afi(), state, count);
        }
    }

    /// Counts a path in with 1, or out with -1.
    #[inline(always)]
    pub fn count(
        &mut self,
        view: &View,
        (path, attrs): (&Path, Attrs<'_>),
        paths: i64,
        tally: &mut Tally,
    ) {
        let relation = self.relation_of(view, (path, attrs), paths);
        self.count_state(path, relation, paths, tally);
        if relation.leak.is_some() || !self.is_plain(path.prefix) {
            self.count_findings(view, (path, attrs), paths, relation.leak, tally);
        }
    }

    /// Counts in so many that are alike and [plain](Self::is_plain). Returns `false` if they have a finding, and are left.
    #[inline(always)]
    pub fn count_unless_leak(
        &mut self,
        view: &View,
        (path, attrs): (&Path, Attrs<'_>),
        paths: i64,
        tally: &mut Tally,
    ) -> bool {
        let relation = self.relation_of(view, (path, attrs), paths);
        if relation.leak.is_none() {
            self.count_state(path, relation, paths, tally);
        }
        relation.leak.is_none()
    }

    #[inline(never)]
    fn count_findings(
        &mut self,
        view: &View,
        (path, attrs): (&Path, Attrs<'_>),
        paths: i64,
        leak: Option<Leak>,
        tally: &mut Tally,
    ) {
        let sender = self.sender(view, path.peer);
        let family = path.prefix.family();
        let count = Count::of(paths, path.is_stale && self.is_live);
        let plan = &self.plan;
        let mut add = |finding: Finding, text: &dyn Fn() -> String| {
            let is_route = matches!(finding, Finding::Route(..));
            let entry = tally.count(finding, (sender.source, family), count);
            if paths > 0 && !is_route {
                entry.is_new |= !path.is_stale;
                entry.list(path.prefix, attrs.as_path().origin(plan.local_as));
                entry
                    .holder(sender.source, family)
                    .sample
                    .get_or_insert_with(|| {
                        let as_path = query::reply::written(|out| attrs.as_path().push_text(out));
                        Box::new(Sample {
                            prefix: path.prefix,
                            as_path: String::from_utf8_lossy(&as_path).into(),
                            text: text(),
                        })
                    });
            }
        };
        for &(place, share) in &plan.watches {
            let watch = &plan.settings.watches[place];
            if watch.family == family
                && (share == Share::All || sender.is_router)
                && watch
                    .filter
                    .admits(view, &plan.verifier, (path, attrs), &mut self.text)
            {
                add(Finding::Watch(watch.name.clone()), &|| {
                    "it matches the watch".into()
                });
            }
        }
        let is_judged = match plan.duty {
            Duty::Table | Duty::Received => true,
            Duty::OwnRoutes => sender.is_router,
            Duty::None => false,
        };
        if !is_judged || !family.is_unicast() {
            return;
        }
        let network = &plan.settings.network;
        let prefix = path.prefix.ip();
        let claim = network
            .holds(prefix)
            .then(|| network.claim(prefix, attrs.as_path(), plan.local_as));
        let route = match claim {
            _ if plan.duty == Duty::Received => None,
            Some(Claim::Expected(origin)) => Some(origin),
            // A prefix that a hijack has displaced has not vanished too.
            Some(Claim::ForeignOrigin(_)) if network.lists(prefix) => Some(None),
            _ => None,
        };
        if let Some(origin) = route {
            add(Finding::Route(prefix, origin), &String::new);
        }
        let stage = if plan.duty == Duty::Received {
            "received"
        } else {
            "accepted"
        };
        match (claim, leak) {
            (Some(Claim::ForeignOrigin(origin)), _) => {
                let text = || format!("{stage} with the origin AS{origin}");
                add(Finding::ForeignOrigin(origin), &text);
            }
            (Some(Claim::MoreSpecific(own)), _) => {
                let text = || format!("{stage}, although only {own} is listed");
                add(
                    Finding::MoreSpecific(own, attrs.as_path().upstream()),
                    &text,
                );
            }
            (_, Some(leak)) => {
                let finding = Finding::Leak {
                    by: leak.by,
                    ground: leak.ground(),
                    is_near: claim.is_some()
                        || matches!(
                            leak.role,
                            rib::Role::Customer | rib::Role::RouteServerClient | rib::Role::Peer
                        ),
                };
                add(finding, &|| leak.to_string());
            }
            (_, None) => {}
        }
    }
}
