//! A filter at work on one snapshot.

use std::sync::Arc;

use super::sieve::{Sieve, origin_marks};
use super::{Clause, Filter, OfAttrs, OfPath, PathFacts, Rank};
use crate::query::pattern::PatternError;
use crate::query::shortlist::Listed;
use crate::query::verdicts::PatternVerdicts;
use crate::table::{Hint, Route, Run, Slots, Stretch};
use crate::{AttrId, Attrs, Family, Part, Path, PeerId, Snapshot, Validity};

/// Paths of one peer to neighbouring prefixes, which differ in nothing but their prefix and their label.
#[derive(Clone, Copy)]
pub struct Bundle {
    pub(crate) route: Route,
    pub(crate) slots: Slots,
    /// Who announced them.
    pub peer: PeerId,
    /// Their add-path identifier.
    pub path_id: u32,
    /// Whether they date from an earlier session.
    pub is_stale: bool,
}

impl Bundle {
    /// Their attributes.
    #[inline(always)]
    pub fn attrs(&self) -> AttrId {
        self.route.attrs()
    }

    /// What the ROAs say of them.
    #[inline(always)]
    pub fn validity(&self) -> Validity {
        self.route.validity()
    }

    /// When they were announced, in seconds since 1970.
    #[inline(always)]
    pub fn updated(&self) -> u32 {
        self.route.updated()
    }

    #[inline(always)]
    fn facts(&self) -> PathFacts {
        PathFacts {
            validity: self.validity(),
            updated: self.updated(),
            is_stale: self.is_stale,
        }
    }
}

/// A filter, made ready for one snapshot.
#[derive(Clone)]
pub(in crate::query) struct BoundFilter {
    pub conditions: Filter,
    /// Whether it has any clause.
    pub is_selective: bool,
    /// The only peers whose paths can pass, in order. `None` is any.
    pub peers: Option<Vec<PeerId>>,
    pub hint: Hint,
    pub sieve: Sieve,
    /// Whether a path that the sieve lets through needs no look at its attributes.
    is_sieve_decisive: bool,
    /// The place of the first clause on attributes that has patterns. They are the last.
    patterns_at: usize,
    pub pattern_verdicts: Arc<PatternVerdicts>,
    /// How often it has asked for those.
    pattern_trials: usize,
    /// The time before which no path that passes was announced.
    since: u32,
    local_as: u32,
    /// Whether only stale paths pass.
    wants_stale: bool,
    /// The last verdict on attributes, which neighbouring prefixes often share.
    last: (AttrId, bool),
    /// What [`select`](Self::select) last found.
    pub selected: Vec<Bundle>,
    /// It is kept so that steps do not allocate.
    text: Vec<u8>,
}

impl BoundFilter {
    pub fn new(mut conditions: Filter, snapshot: &Snapshot) -> BoundFilter {
        // Sets are judged once for all their paths, which then need not be read.
        for Clause {
            condition,
            is_negated,
        } in &conditions.of_path
        {
            if let OfPath::LocalPref(numbers) = condition {
                let clause = Clause {
                    condition: numbers.clone(),
                    is_negated: *is_negated,
                };
                conditions
                    .of_attrs
                    .push(OfAttrs::LocalPrefMayPass(clause).into());
            }
        }
        // Patterns cost the most.
        conditions
            .of_attrs
            .sort_by_key(|clause| matches!(clause.condition, OfAttrs::AsPath(_)));
        let admitted = || {
            snapshot
                .peers()
                .filter(|(_, peer)| conditions.admits_peer(peer))
                .map(|(id, _)| id)
                .collect()
        };
        let required = || {
            conditions
                .of_path
                .iter()
                .filter(|clause| !clause.is_negated)
                .map(|clause| &clause.condition)
        };
        let since = |condition: &OfPath| {
            if let OfPath::ChangedSince(time) = condition {
                *time
            } else {
                0
            }
        };
        let peers: Option<Vec<PeerId>> = (!conditions.of_peer.is_empty()).then(admitted);
        let is_plain = |clause: &Clause<OfAttrs>| !matches!(clause.condition, OfAttrs::AsPath(_));
        BoundFilter {
            hint: Hint::new(
                origin_marks(&conditions, snapshot.info().local_as),
                peers.as_deref(),
            ),
            sieve: Sieve::of(&conditions),
            is_sieve_decisive: Sieve::is_decisive(&conditions),
            patterns_at: conditions.of_attrs.partition_point(is_plain),
            pattern_verdicts: Arc::default(),
            pattern_trials: 0,
            since: required().map(since).max().unwrap_or(0),
            local_as: snapshot.info().local_as,
            wants_stale: required().any(|condition| matches!(condition, OfPath::Stale)),
            is_selective: conditions.picks_paths() || !conditions.of_prefix.is_empty(),
            peers,
            conditions,
            last: (AttrId::NONE, false),
            selected: Vec::new(),
            text: Vec::new(),
        }
    }

    #[inline(always)]
    fn is_on_attributes(&self) -> bool {
        !self.conditions.of_attrs.is_empty()
    }

    /// Whether the attributes of most paths will be read to filter them.
    pub fn reads_attributes(&self) -> bool {
        self.is_on_attributes() && self.peers.is_none()
    }

    /// Whether a part, as a set of its own, gets through its sieve.
    #[inline(always)]
    pub fn sifts(&self, family: Family, part: Part, attrs: Attrs<'_>) -> bool {
        self.sieve.passes(&self.conditions, family, part, attrs)
    }

    /// Whether [`select`](Self::select) gives paths that do not pass, since it sees neither labels nor ranks.
    pub fn needs_rows(&self) -> bool {
        !self.conditions.of_vnis.is_empty() || self.conditions.rank != Rank::Any
    }

    /// Whether the cost of a path is unknown.
    pub fn has_pattern(&self) -> bool {
        self.conditions.patterns().next().is_some()
    }

    #[inline(always)]
    fn peer_passes(&self, peer: PeerId) -> bool {
        self.peers
            .as_ref()
            .is_none_or(|peers| peers.binary_search(&peer).is_ok())
    }

    #[inline(always)]
    fn route_passes(
        &mut self,
        snapshot: &Snapshot,
        (peer, attrs): (PeerId, AttrId),
        facts: PathFacts,
        family: Family,
    ) -> Result<bool, PatternError> {
        let local_pref = || {
            snapshot
                .attrs(attrs)
                .local_pref(snapshot.is_internal(snapshot.peer(peer)))
        };
        let aspa = || snapshot.aspa_of(family, peer, attrs).state();
        if !self.conditions.admits_path(facts, local_pref, aspa) {
            return Ok(false);
        }
        if !self.is_on_attributes() {
            return Ok(true);
        }
        if self.last.0 != attrs {
            self.last = (
                attrs,
                self.attributes_pass(attrs, snapshot.attrs(attrs), family)?,
            );
        }
        Ok(self.last.1)
    }

    /// Whether the path meets the conditions that do not depend on other paths.
    #[inline(always)]
    pub fn passes(&mut self, snapshot: &Snapshot, path: &Path) -> Result<bool, PatternError> {
        if !self.is_selective {
            return Ok(true);
        }
        if !self.peer_passes(path.peer) || !self.conditions.admits_prefix(path.prefix) {
            return Ok(false);
        }
        if !self.conditions.of_vnis.is_empty()
            && !self
                .conditions
                .admits_vnis(snapshot.attrs(path.attrs), path.label)
        {
            return Ok(false);
        }
        self.route_passes(
            snapshot,
            (path.peer, path.attrs),
            PathFacts::of(path),
            path.prefix.family(),
        )
    }

    /// Fills `selected` with such paths of a stretch. Returns their slots, and about how many they are.
    #[inline(always)]
    pub fn select(
        &mut self,
        snapshot: &Snapshot,
        mut stretch: Stretch<'_>,
        listed: Option<&Listed>,
    ) -> Result<(Slots, usize), PatternError> {
        let family = stretch.span().first.family();
        if !self.conditions.of_prefix.is_empty() {
            for slot in stretch.slots {
                stretch.slots.set(
                    slot,
                    self.conditions
                        .admits_prefix(stretch.keys.place(slot).prefix),
                );
            }
        }
        let mut bundles = std::mem::take(&mut self.selected);
        bundles.clear();
        if !stretch.slots.is_empty() {
            self.find_candidates(stretch, listed, &mut bundles);
        }
        if !self.is_selective {
            self.selected = bundles;
            return Ok((
                stretch.slots,
                stretch.slots.size() * stretch.columns.depth(),
            ));
        }
        let are_attributes_decided = self.is_sieve_decisive && listed.is_some_and(Listed::is_exact);
        let is_decided = are_attributes_decided && self.conditions.of_path.is_empty();
        if self.is_on_attributes() && !is_decided {
            snapshot.warm_sets(bundles.iter().map(Bundle::attrs));
            let with_neighbor =
                |bundle: &Bundle| (bundle.attrs(), snapshot.peer(bundle.peer).graded_as);
            self.pattern_verdicts
                .warm(bundles.iter().map(with_neighbor));
        }
        if !self.is_on_attributes() && self.conditions.reads_aspa() {
            snapshot.warm_sets(bundles.iter().map(Bundle::attrs));
        }
        let (mut slots, mut paths, mut kept) = (Slots::NONE, 0, 0);
        for at in 0..bundles.len() {
            let bundle = bundles[at];
            if is_decided
                || self.route_passes(
                    snapshot,
                    (bundle.peer, bundle.attrs()),
                    bundle.facts(),
                    family,
                )?
            {
                slots |= bundle.slots;
                paths += bundle.slots.size();
                bundles[kept] = bundle;
                kept += 1;
            }
        }
        bundles.truncate(kept);
        self.selected = bundles;
        Ok((slots, paths))
    }

    /// Appends the paths that may pass, as far as that can be told without reading their sets.
    #[inline(never)]
    fn find_candidates(
        &self,
        stretch: Stretch<'_>,
        listed: Option<&Listed>,
        candidates: &mut Vec<Bundle>,
    ) {
        let may_pass =
            |run: &&Run| self.peer_passes(run.peer) && !(self.wants_stale && run.stale.is_empty());
        let runs = || stretch.columns.runs.iter().filter(may_pass);
        runs().for_each(Run::warm);
        for run in runs() {
            // Most runs have nothing for a search that has a shortlist.
            let wanted = listed.map_or(u64::MAX, |listed| listed.among(run.routes()));
            if wanted == 0 {
                continue;
            }
            let has_recent = || {
                run.routes()
                    .iter()
                    .any(|route| route.updated() >= self.since)
            };
            if self.since > 0 && !has_recent() {
                continue;
            }
            let halves = [
                (stretch.slots & !run.stale, false),
                (stretch.slots & run.stale, true),
            ];
            for (half, is_stale) in halves.into_iter().filter(|(half, _)| !half.is_empty()) {
                let routes = run.routes();
                for (at, slots) in run.stretch_slots().enumerate() {
                    let slots = slots & half;
                    if wanted >> (at % 64) & 1 != 0 && !slots.is_empty() {
                        candidates.push(Bundle {
                            route: routes.get(at),
                            slots,
                            peer: run.peer,
                            path_id: run.path_id,
                            is_stale,
                        });
                    }
                }
            }
        }
        for loose in &stretch.columns.loose {
            let slots = Slots::only(loose.slot.into()) & stretch.slots;
            let is_listed = listed.is_none_or(|listed| listed.has(loose.route.attrs()));
            if self.peer_passes(loose.peer) && is_listed && !slots.is_empty() {
                let (route, peer, path_id, is_stale) =
                    (loose.route, loose.peer, loose.path_id, loose.is_stale);
                candidates.push(Bundle {
                    route,
                    slots,
                    peer,
                    path_id,
                    is_stale,
                });
            }
        }
    }

    /// Gives back the memory that one large prefix took.
    pub fn shrink(&mut self) {
        self.selected.clear();
        self.selected.shrink_to(4096);
    }

    #[inline(always)]
    fn attributes_pass(
        &mut self,
        id: AttrId,
        attrs: Attrs<'_>,
        family: Family,
    ) -> Result<bool, PatternError> {
        /// After so many, remembering them pays for its memory.
        const MOST_UNREMEMBERED: usize = 4096;
        let (plain, patterns) = self.conditions.of_attrs.split_at(self.patterns_at);
        let table = (family, self.local_as);
        let passes = plain.is_empty() || super::all_hold_for(plain, attrs, table, &mut self.text)?;
        if !passes || patterns.is_empty() {
            return Ok(passes);
        }
        self.pattern_trials += 1;
        if self.pattern_trials == MOST_UNREMEMBERED {
            self.pattern_verdicts.open();
        }
        let first_as = attrs.as_path().first().unwrap_or(0);
        self.pattern_verdicts.get(id, first_as, || {
            super::all_hold_for(patterns, attrs, table, &mut self.text)
        })
    }
}
