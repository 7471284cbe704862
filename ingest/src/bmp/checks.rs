//! Holds the counts in a router's statistics, and in its summary, against the views.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use rib::{Catalog, Family, Peer, RibKind, Safi};

use super::instance::{Clue, Instance, is_link_local};
use super::statistics::{Counted, Report};
use super::subject::Subject;
use super::table::Seen;
use crate::Context;
use crate::audit::Comparison;
use crate::summary::{PeerSummary, Summary};

fn families(family: Option<Family>) -> impl Iterator<Item = Family> {
    Family::ALL
        .into_iter()
        .filter(move |&one| family.is_none_or(|family| family == one))
}

/// The line of a summary that unnumbered peers are added up in, since it names them by interface.
const UNNUMBERED: &str = "its unnumbered peers";

impl Instance {
    /// How many UPDATEs have come about a subject.
    fn updates_about(&self, catalog: &Catalog, subject: &Subject) -> u64 {
        let peers = subject
            .place()
            .map_or(&self.peers[..], |at| &self.peers[at..=at]);
        let of_view = |view| {
            peers
                .iter()
                .map(move |peer| catalog.view(view).peer(peer.id).session.updates)
        };
        self.views().flat_map(|(_, view)| of_view(view)).sum()
    }

    fn note_comparison(
        &mut self,
        context: &mut Context<'_>,
        subject: Subject,
        difference: Option<String>,
        is_loading: bool,
    ) {
        let updates = if difference.is_some() {
            self.updates_about(context.out.catalog(), &subject)
        } else {
            0
        };
        self.audit.report(
            subject,
            context.now.uptime,
            Comparison {
                difference,
                updates,
                is_loading,
            },
        );
    }

    pub fn review_differences(&mut self, context: &mut Context<'_>) {
        let mut audit = std::mem::take(&mut self.audit);
        let catalog = context.out.catalog();
        audit.review(context.now.uptime, |subject| {
            self.updates_about(catalog, subject)
        });
        self.audit = audit;
    }

    /// The lasting differences that make a view incomplete, each with its family if it leaves unicast good.
    pub fn differences_in(&self, kind: RibKind) -> impl Iterator<Item = (Option<Family>, &str)> {
        let is_its = move |subject: &Subject| match *subject {
            Subject::Table { kind: counted, .. } => counted == kind,
            Subject::Line { .. } => self.main_kind() == Some(kind),
        };
        self.audit
            .lasting()
            .filter(move |(subject, _)| is_its(subject))
            .map(|(subject, text)| (subject.other_family(), text))
    }

    /// Whether the router has no setting to leave this family out.
    pub fn monitors_always(&self, family: Family) -> bool {
        self.quirks.monitors_every_family && family.is_unicast()
    }

    /// Whether the router ends the tables of one family and never those of this one.
    pub fn is_unmonitored(&self, kind: RibKind, family: Family) -> bool {
        let has_ended = |other| {
            self.peers
                .iter()
                .any(|peer| peer.table(kind, other).has_end_of_rib())
        };
        self.seen[kind as usize][family] == Seen::Nothing
            && !self.monitors_always(family)
            && Family::ALL.into_iter().any(has_ended)
    }

    /// How many paths a report, which is flagged as about one kind of table, says that a peer's table has.
    fn expected(
        &self,
        at: usize,
        kind: RibKind,
        (flagged, report): (RibKind, &Report),
        family: Option<Family>,
    ) -> Option<RangeInclusive<u64>> {
        let figure = |counted| report.routes(counted, family);
        let exactly = |counted| figure(counted).map(|count| count..=count);
        let has_announced =
            families(family).any(|family| self.peers[at].table(kind, family).has_announced);
        let by_rfc_9972 = match kind {
            RibKind::PostPolicy => exactly(Counted::InPostPolicy),
            RibKind::PrePolicy if has_announced => exactly(Counted::InPrePolicy),
            _ => None,
        };
        if by_rfc_9972.is_some() || family.is_some() != report.is_by_family() {
            return by_rfc_9972;
        }
        let peer = &self.peers[at];
        if peer.address == Peer::ROUTER {
            let is_comparable = kind == RibKind::LocRib
                && !self.quirks.counts_accepted_paths
                && !self.loc_rib.is_partial();
            return exactly(Counted::LocRib).filter(|_| is_comparable);
        }
        match kind {
            RibKind::LocRib => None,
            RibKind::PostPolicy if self.quirks.counts_accepted_paths => exactly(Counted::LocRib)
                .or(exactly(Counted::AdjRibIn).filter(|_| report.rules_out_refusals())),
            // A peer's accepted paths are no fewer than its best, and no more than it sent.
            RibKind::PostPolicy if !report.rules_out_refusals() => {
                let sent = figure(Counted::InPrePolicy).or(figure(Counted::AdjRibIn))?;
                Some(figure(Counted::LocRib).unwrap_or(0)..=sent)
            }
            RibKind::PostPolicy => exactly(Counted::AdjRibIn),
            // These can be turned on for each peer.
            _ if !has_announced => None,
            // Huawei sends a report for each table, and counts before policy only in the one that is flagged so.
            RibKind::PrePolicy => {
                exactly(Counted::AdjRibIn).filter(|_| flagged == RibKind::PrePolicy)
            }
            RibKind::OutPrePolicy => exactly(Counted::OutPrePolicy),
            RibKind::OutPostPolicy => exactly(Counted::OutPostPolicy),
        }
    }

    pub fn compare_report(
        &mut self,
        context: &mut Context<'_>,
        at: usize,
        flagged_report @ (_, report): (RibKind, &Report),
        is_loading: bool,
    ) {
        let mut is_accounted_for = false;
        for (kind, view) in self.views() {
            for family in Family::ALL.map(Some).into_iter().chain([None]) {
                let Some(expected) = self
                    .expected(at, kind, flagged_report, family)
                    .filter(|_| self.is_sent(kind))
                else {
                    continue;
                };
                let (view, peer) = (context.out.catalog().view(view), &self.peers[at]);
                let holders = || {
                    view.peers()
                        .filter(|&(id, _)| id == peer.id || kind == RibKind::LocRib)
                };
                let held = |one| holders().map(|(_, held)| held.paths(one)).sum::<u64>();
                let ours: u64 = families(family).map(held).sum();
                // A router's total may be that of unicast alone.
                let fewest = if family.is_none() {
                    Family::UNICAST.into_iter().map(held).sum()
                } else {
                    ours
                };
                let facts = &peer.this_session;
                let is_hidden = |one: Family| match one.is_unicast() {
                    true => {
                        (facts.families[one] || peer.is_stand_in())
                            && self.is_unmonitored(kind, one)
                    }
                    false
                        if self.quirks.drops_labels
                            && one.safi() == Safi::Labeled
                            && family.is_none() =>
                    {
                        false
                    }
                    false => {
                        (facts.families[one] || family.is_some())
                            && self.seen[kind as usize][one] != Seen::Monitoring
                    }
                };
                let has_other_types =
                    facts.has_other_families && family.is_none_or(|one| one == Family::Evpn);
                let counts_more = has_other_types || families(family).any(is_hidden);
                let agrees = expected.contains(&ours)
                    || expected.contains(&fewest)
                    || counts_more && fewest < *expected.start();
                is_accounted_for |=
                    self.main_kind() == Some(kind) && family.is_none() && ours == *expected.end();
                let difference = (!agrees).then(|| {
                    let theirs = ours.clamp(*expected.start().min(expected.end()), *expected.end());
                    let family = family.map_or(String::new(), |family| format!("{family} "));
                    let owner = if peer.is_stand_in() { String::new() } else { format!(" of {}", peer.address) };
                    format!(
                        "the router's statistics count {theirs} {family}{} paths{owner}, and {ours} are here",
                        kind.name()
                    )
                });
                self.note_comparison(
                    context,
                    Subject::Table { at, kind, family },
                    difference,
                    is_loading,
                );
            }
        }
        let has_none = |counted| report.routes(counted, None) == Some(0);
        let has_no_routes = has_none(Counted::InPrePolicy)
            || has_none(Counted::AdjRibIn) && has_none(Counted::LocRib);
        self.peers[at].this_session.is_accounted_for = is_accounted_for || has_no_routes;
        self.peers[at].this_session.last_report = context.now.uptime;
    }

    /// The peers that have been missing from the router's statistics for so long that they must be gone.
    pub fn unreported_peers(&self, now: Duration, interval: Duration) -> Vec<usize> {
        let is_missing = |&at: &usize| {
            self.peers[at].is_up()
                && now > self.peers[at].this_session.last_report + interval * 3 / 2
        };
        (0..self.peers.len()).filter(is_missing).collect()
    }

    pub fn compare_summary(
        &mut self,
        context: &mut Context<'_>,
        summary: &Summary,
        is_loading: bool,
    ) {
        let mut lines =
            std::collections::BTreeMap::<String, (Vec<&PeerSummary>, Vec<usize>)>::new();
        let line_of =
            |address: Option<IpAddr>| address.filter(|&one| one.is_ipv4() || !is_link_local(one));
        let name_of =
            |address| line_of(address).map_or(UNNUMBERED.into(), |address| address.to_string());
        for (name, peer) in &summary.peers {
            lines
                .entry(name_of(name.parse().ok()))
                .or_default()
                .0
                .push(peer);
        }
        // The summary is read only for the families that are stored.
        let is_listed = |peer: &super::peer::MonitoredPeer| {
            peer.is_up() && peer.this_session.families.0.contains(&true)
        };
        for (at, peer) in self
            .peers
            .iter()
            .enumerate()
            .filter(|(_, peer)| is_listed(peer))
        {
            lines
                .entry(name_of(Some(peer.address)))
                .or_default()
                .1
                .push(at);
        }
        self.audit.retain(
            |subject| !matches!(subject, Subject::Line { name, .. } if !lines.contains_key(name)),
        );
        for (name, (theirs, ours)) in lines {
            let at = name
                .parse()
                .ok()
                .and_then(|address| self.having(Clue::Address(address)).next());
            self.audit.retain(
                |subject| !matches!(subject, Subject::Line { name: old, at: was, .. } if *old == name && *was != at),
            );
            for family in [None].into_iter().chain(Family::others().map(Some)) {
                let difference =
                    self.difference_in_line(context.out.catalog(), (&name, family), &theirs, &ours);
                self.note_comparison(
                    context,
                    Subject::Line {
                        name: name.clone(),
                        at,
                        family,
                    },
                    difference,
                    is_loading,
                );
            }
        }
    }

    fn difference_in_line(
        &self,
        catalog: &Catalog,
        (name, other_family): (&str, Option<Family>),
        theirs: &[&PeerSummary],
        ours: &[usize],
    ) -> Option<String> {
        let up = || theirs.iter().filter(|peer| peer.is_up);
        if other_family.is_none() && up().count() != ours.len() {
            return Some(format!(
                "the router's summary has {} sessions up with {name}, and BMP reports {}",
                up().count(),
                ours.len()
            ));
        }
        let view = catalog.view(self.sent_view(RibKind::PostPolicy)?);
        let is_monitored = |&family: &Family| match family.is_unicast() {
            true => !self.is_unmonitored(RibKind::PostPolicy, family),
            false => self.seen[RibKind::PostPolicy as usize][family] == Seen::Monitoring,
        };
        let compared =
            families(other_family).filter(|family| other_family.is_some() || family.is_unicast());
        compared.filter(is_monitored).find_map(|family| {
            let is_reported_so = |&one: &Family| {
                let is_unlabeled = self.quirks.drops_labels && one.safi() == Safi::Labeled && family.is_unicast();
                one == family || is_unlabeled && one.afi() == family.afi()
            };
            let parts = Family::ALL.into_iter().filter(is_reported_so);
            let counted: u64 = parts.flat_map(|one| up().map(move |peer| peer.accepted[one])).sum();
            let held: u64 = ours.iter().map(|&at| view.peer(self.peers[at].id).paths(family)).sum();
            (counted != held)
                .then(|| format!("the router's summary counts {counted} {family} paths of {name}, and {held} are here"))
        })
    }
}
