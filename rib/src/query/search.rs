//! Finds the spans of a scope in a family with distinguishers, a few at a time.
//!
//! There a prefix is not the first field of the key, so what it selects lies in as many places as there are
//! distinguishers. The search skips to the next that may have something, and the walk visits the spans of each before it goes on.

use super::filter::PrefixSet;
use super::scope::{Reach, Scope};
use crate::table::{Digest, Mark, Probe, Sighting};
use crate::{
    Destination, Distinguisher, EvpnRoute, Family, Lost, Prefix, RouteType, Snapshot, Span,
};

/// A scope as a test of single keys. Where it wants a longest match, any covering prefix passes.
pub(super) struct KeyTest {
    scope: Scope,
    /// `None` if its prefixes leave nothing out.
    prefixes: Option<PrefixSet>,
    /// One for each MAC of the scope.
    mac_marks: Vec<Mark>,
    /// By length, one for each prefix that the scope selects. It is empty if it selects longer ones.
    prefix_marks: Vec<Vec<Mark>>,
}

impl KeyTest {
    pub fn new(scope: Scope) -> KeyTest {
        let mut prefix_marks = vec![Vec::new(); if scope.reach == Reach::Longer { 0 } else { 129 }];
        for prefix in scope
            .prefixes
            .iter()
            .filter(|_| scope.reach != Reach::Longer)
        {
            let shortest = if scope.reach == Reach::Exact {
                prefix.length()
            } else {
                0
            };
            for length in shortest..=prefix.length() {
                prefix_marks[usize::from(length)].push(Mark::of(prefix.shortened(length)));
            }
        }
        KeyTest {
            prefixes: scope
                .has_prefixes()
                .then(|| PrefixSet::new(scope.reach, scope.prefixes.clone())),
            mac_marks: scope.keys.macs.iter().map(Mark::of).collect(),
            prefix_marks,
            scope,
        }
    }

    /// The spans of its distinguishers, or of the whole table, the last first.
    pub fn bounds(&self) -> Vec<Span> {
        let Scope { family, keys, .. } = &self.scope;
        let mut spans: Vec<Span> = keys
            .distinguishers
            .iter()
            .map(|&one| Span::of_distinguisher(*family, one))
            .collect();
        spans.extend(spans.is_empty().then(|| Span::all(*family)));
        spans.sort_unstable_by_key(|span| span.first);
        spans.dedup();
        self.scope.finish_spans(&mut spans);
        spans
    }

    /// Whether it leaves out any key within its bounds.
    fn is_selective(&self) -> bool {
        self.picks_routes() || !self.scope.keys.route_types.is_empty()
    }

    /// Whether it leaves out any of one distinguisher and type.
    fn picks_routes(&self) -> bool {
        self.prefixes.is_some() || self.scope.keys.is_mac_only || !self.scope.keys.macs.is_empty()
    }

    /// The prefix that it seeks in every distinguisher of a VPN, with those that cover it.
    fn vpn_target(&self) -> Option<Prefix> {
        let Scope {
            family,
            reach,
            prefixes,
            keys,
            ..
        } = &self.scope;
        let &[target] = &prefixes[..] else {
            return None;
        };
        (family.afi() == Some(target.afi())
            && *reach != Reach::Longer
            && keys.distinguishers.is_empty())
        .then_some(target)
    }

    fn wants_type(&self, route_type: RouteType) -> bool {
        self.scope.keys.route_types.is_empty() || self.scope.keys.route_types.contains(&route_type)
    }

    fn selects(&self, ip: Option<Prefix>) -> bool {
        self.prefixes
            .as_ref()
            .is_none_or(|set| ip.is_some_and(|ip| set.selects(ip)))
    }
}

impl Probe for KeyTest {
    #[inline]
    fn matches(&self, prefix: Destination) -> bool {
        let Some(route) = prefix.evpn() else {
            return self.selects(Some(prefix.ip()));
        };
        let keys = &self.scope.keys;
        self.wants_type(route.route_type())
            && (keys.macs.is_empty() || route.mac().is_some_and(|mac| keys.macs.contains(&mac)))
            && (!keys.is_mac_only || matches!(route, EvpnRoute::MacIp { ip: None, .. }))
            && self.selects(route.reached())
    }

    #[inline]
    fn may_match(&self, digest: &Digest) -> bool {
        let has_any = |marks: &[Mark]| marks.iter().any(|&mark| digest.may_have(mark));
        let may_have_prefix = || {
            self.prefix_marks.is_empty()
                || digest
                    .lengths()
                    .any(|length| has_any(&self.prefix_marks[length]))
        };
        let types = &self.scope.keys.route_types;
        (self.mac_marks.is_empty() || has_any(&self.mac_marks))
            && (types.is_empty() || types.iter().any(|&one| digest.has_type(one)))
            && may_have_prefix()
    }

    #[inline]
    fn next_wanted(&self, from: Destination) -> Option<Destination> {
        let (target, ip) = (self.vpn_target()?, from.ip());
        let shared = target.common(ip);
        Some(match ip {
            _ if ip > target => Span::beside(from).last,
            _ if ip == shared => from,
            _ => from.with_ip(target.shortened(shared.length() + 1)),
        })
    }
}

struct AnyKey;

impl Probe for AnyKey {
    fn matches(&self, _: Destination) -> bool {
        true
    }

    fn may_match(&self, _: &Digest) -> bool {
        true
    }

    fn next_wanted(&self, _: Destination) -> Option<Destination> {
        None
    }
}

/// When a search stops at each distinguisher of the table, to tell of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Telling {
    Never,
    /// Otherwise the rows tell of each.
    IfScopeLeavesOut,
    Always,
}

pub(super) struct Search {
    test: KeyTest,
    /// What is left to search, the next last. None is empty.
    rest: Vec<Span>,
    /// Whether it stops at each distinguisher of the table, even at one that has nothing of the scope.
    visits_all: bool,
}

impl Search {
    /// Fills `spans` if the scope needs no search.
    pub fn begin(scope: &Scope, telling: Telling, spans: &mut Vec<Span>) -> Option<Search> {
        let test = KeyTest::new(scope.clone());
        let rest = test.bounds();
        let tells = telling == Telling::Always
            || telling == Telling::IfScopeLeavesOut && test.is_selective();
        let visits_all = tells && (scope.family != Family::Evpn || !test.picks_routes());
        if visits_all || test.is_selective() {
            return Some(Search {
                test,
                rest,
                visits_all,
            });
        }
        *spans = rest;
        None
    }

    /// From the first prefix that it has yet to search through the last.
    pub fn remaining(&self) -> Option<Span> {
        Some(self.rest.last()?.through(*self.rest.first()?))
    }

    /// Takes one short step, which may put spans into the empty `spans`. Returns the distinguisher that it has stopped at, if it visits all.
    pub fn step(
        &mut self,
        snapshot: &mut Snapshot,
        spans: &mut Vec<Span>,
    ) -> Result<Option<Distinguisher>, Lost> {
        let Some(&span) = self.rest.last() else {
            return Ok(None);
        };
        let family = self.test.scope.family;
        // Digests pass over most distinguishers without a look at their keys. They know nothing of longer prefixes.
        let uses_digests =
            !self.visits_all && (family == Family::Evpn || self.test.vpn_target().is_some());
        let sighting = snapshot.search(
            family,
            span,
            if uses_digests { &self.test } else { &AnyKey },
        )?;
        let (rest, entered) = match sighting {
            Sighting::Nothing => (span.after(span.last), None),
            Sighting::NothingBefore(first) => (Span { first, ..span }, None),
            Sighting::Found(found) if self.visits_all && !snapshot.has_paths_at(found)? => {
                (span.after(found), None)
            }
            Sighting::Found(found) if uses_digests && family == Family::Evpn => {
                (span.after(self.take_route(snapshot, found, spans)?), None)
            }
            Sighting::Found(found) => {
                let last = self.take_distinguisher(snapshot, found, spans)?;
                (
                    span.after(last),
                    self.visits_all.then(|| found.distinguisher()),
                )
            }
        };
        self.rest.pop();
        self.rest.extend(Some(rest).filter(|rest| !rest.is_empty()));
        Ok(entered)
    }

    /// Finds the spans of the distinguisher of `found`, and returns its end.
    fn take_distinguisher(
        &self,
        snapshot: &mut Snapshot,
        found: Destination,
        spans: &mut Vec<Span>,
    ) -> Result<Destination, Lost> {
        let (scope, distinguisher) = (&self.test.scope, found.distinguisher());
        if scope.family == Family::Evpn {
            let types = RouteType::ALL
                .into_iter()
                .filter(|&one| self.test.wants_type(one));
            spans.extend(types.map(|one| Span::of_route_type(distinguisher, one)));
            scope.finish_spans(spans);
        } else {
            scope.find_spans_beside(found, |prefix| snapshot.longest_match(prefix), spans)?;
        }
        Ok(Span::of_distinguisher(scope.family, distinguisher).last)
    }

    /// Finds the spans of an EVPN route and of those that go with it, and returns their end.
    fn take_route(
        &self,
        snapshot: &mut Snapshot,
        found: Destination,
        spans: &mut Vec<Span>,
    ) -> Result<Destination, Lost> {
        let span = match found.evpn().filter(|_| self.test.matches(found)) {
            None => return Ok(found),
            Some(route) if !self.test.picks_routes() => Span {
                first: found,
                ..Span::of_route_type(found.distinguisher(), route.route_type())
            },
            Some(EvpnRoute::IpPrefix { .. }) => {
                self.test.scope.find_spans_beside(
                    found,
                    |prefix| snapshot.longest_match(prefix),
                    spans,
                )?;
                return Ok(Span::beside(found).last);
            }
            Some(_) => Span::only(found),
        };
        spans.push(span);
        Ok(span.last)
    }
}
