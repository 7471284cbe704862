//! From parameters to conditions on paths.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use rib::text::parse_asn;
use rib::{AspaState, Pattern, Rank, RouteTarget, Validity};
use rib::{
    Clause, CommunityMatch, ExtendedPattern, Family, Filter, Numbers, OfAttrs, OfPath, OfPeer,
    OfPrefix,
};

use super::apply::is_spelling_of;
use super::declared::*;
use super::negation::{Signed, unsigned};
use super::{BadParam, Params, parse_time, truth};

/// Each compiled pattern has a cache of its own.
const MOST_PATTERNS: usize = 16;

/// `N`, `FIRST-LAST`, or `FIRST-` for all from there through `highest`.
fn range(
    text: &str,
    highest: u32,
    parse: impl Fn(&str) -> Option<u32>,
) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let is_open = last.is_empty() && !first.is_empty();
    let range = parse(first.trim())?..=if is_open {
        highest
    } else {
        parse(last.trim())?
    };
    (!range.is_empty() && *range.end() <= highest).then_some(range)
}

/// A member of [`Numbers`] that is no lack of one.
pub(super) fn numbers_up_to(highest: u32) -> impl Fn(&str) -> Option<Option<RangeInclusive<u32>>> {
    move |text| range(text, highest, |number| number.parse().ok()).map(Some)
}

/// Any member.
fn numbers_or_none(
    parse: fn(&str) -> Option<u32>,
) -> impl Fn(&str) -> Option<Option<RangeInclusive<u32>>> {
    move |text| {
        if text.eq_ignore_ascii_case("none") {
            Some(None)
        } else {
            range(text, u32::MAX, parse).map(Some)
        }
    }
}

pub(super) fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok()
}

fn validity(text: &str) -> Option<Validity> {
    let is_named = |&state: &Validity| {
        query::spelling::validity(state).is_some_and(|name| is_spelling_of(name, text))
    };
    Validity::ALL.into_iter().find(is_named)
}

/// The inner `None` is the lack of one.
fn aspa_state(text: &str) -> Option<Option<AspaState>> {
    let name = |state: &Option<AspaState>| state.map_or("none", AspaState::name);
    let mut states = AspaState::ALL.map(Some).into_iter().chain([None]);
    states.find(|state| is_spelling_of(name(state), text))
}

/// The parameter that asks what a command can ask too.
fn twin_of(condition: &OfAttrs) -> Option<Param> {
    match condition {
        OfAttrs::Communities(_) => Some(COMMUNITY),
        OfAttrs::LargeCommunities(_) => Some(LARGE_COMMUNITY),
        OfAttrs::AsPath(_) => Some(AS_PATH),
        OfAttrs::ExtendedCommunities(_) => Some(ROUTE_TARGET),
        _ => None,
    }
}

impl Params<'_> {
    /// Adds their conditions to those of a command.
    pub(super) fn filter(
        &self,
        filter: &mut Filter,
        families: &[Family],
        most_pattern_bytes: usize,
    ) -> Result<(), BadParam> {
        self.check_twins(filter)?;
        let asns = |text: &str| range(text, u32::MAX, parse_asn).map(Some);
        filter
            .of_peer
            .extend(self.signed(PEER, address)?.clauses(OfPeer::Address));
        filter.of_peer.extend(
            self.signed(PEER_AS, asns)?
                .clauses(|list| OfPeer::Asn(Numbers::new(list))),
        );
        filter.of_prefix.extend(self.lengths(families)?);
        self.filter_by_attrs(&mut filter.of_attrs)?;
        let known_bytes = filter.patterns().map(Pattern::length).sum();
        filter.of_attrs.extend(
            self.patterns(known_bytes, most_pattern_bytes)?
                .clauses(OfAttrs::AsPath),
        );
        self.filter_by_path(&mut filter.of_path)?;
        filter.rank = self.rank(filter.rank)?;
        Ok(())
    }

    /// It would not be clear whether a path must have both values, or either.
    fn check_twins(&self, of_command: &Filter) -> Result<(), BadParam> {
        let twins = of_command
            .of_attrs
            .iter()
            .filter_map(|clause| twin_of(&clause.condition));
        let mut twins = twins.chain(of_command.reads_validity().then_some(RPKI));
        match twins.find(|&param| self.values(param).any(|value| !value.starts_with('!'))) {
            Some(param) => Err(param.refuse("the command has such a filter already")),
            None => Ok(()),
        }
    }

    fn lengths(&self, families: &[Family]) -> Result<Vec<Clause<OfPrefix>>, BadParam> {
        let lengths = self.signed(LENGTH, |text| numbers_up_to(128)(&text.replace('/', "")))?;
        let longest = families
            .iter()
            .map(|family| family.afi().map_or(128, rib::Afi::bits))
            .max()
            .unwrap_or(128);
        let mut ranges = lengths.wanted.iter().flatten();
        if let Some(range) = ranges.find(|range| *range.start() > longest.into()) {
            return Err(LENGTH.refuse(format_args!(
                "no prefix of {} has {} bits",
                families[0],
                range.start()
            )));
        }
        Ok(lengths
            .clauses(|list| OfPrefix::Length(Numbers::new(list)))
            .collect())
    }

    fn filter_by_attrs(&self, clauses: &mut Vec<Clause<OfAttrs>>) -> Result<(), BadParam> {
        let origins = self.signed(ORIGIN_AS, numbers_or_none(parse_asn))?;
        clauses.extend(origins.clauses(|list| OfAttrs::Origin(Numbers::new(list))));
        let neighbors = self.signed(NEIGHBOR_AS, numbers_or_none(parse_asn))?;
        clauses.extend(neighbors.clauses(|list| OfAttrs::Neighbor(Numbers::new(list))));
        let hops = self.signed(AS_PATH_LENGTH, numbers_up_to(u32::MAX))?;
        clauses.extend(hops.clauses(|list| OfAttrs::Hops(Numbers::new(list))));
        let meds = self.signed(MED, numbers_or_none(|text| text.parse().ok()))?;
        clauses.extend(meds.clauses(|list| OfAttrs::Med(Numbers::new(list))));
        let communities = self.signed(COMMUNITY, query::parse_community)?;
        clauses.extend(communities.clauses(|list| OfAttrs::Communities(CommunityMatch::Any(list))));
        let large = self.signed(LARGE_COMMUNITY, query::parse_large_community)?;
        clauses.extend(large.clauses(|list| OfAttrs::LargeCommunities(CommunityMatch::Any(list))));
        let extended = self.signed(EXTENDED_COMMUNITY, |text| {
            query::parse_extended_community(text).unwrap_or_default()
        })?;
        clauses.extend(extended.clauses(OfAttrs::ExtendedCommunities));
        let targets = self.signed(ROUTE_TARGET, |text| {
            RouteTarget::readings(text)
                .into_iter()
                .map(ExtendedPattern::from)
        })?;
        clauses.extend(targets.clauses(OfAttrs::ExtendedCommunities));
        clauses.extend(self.signed(NEXT_HOP, address)?.clauses(OfAttrs::NextHop));
        Ok(())
    }

    fn patterns(&self, known_bytes: usize, most_bytes: usize) -> Result<Signed<Pattern>, BadParam> {
        let bytes = known_bytes
            + self
                .values(AS_PATH)
                .map(|value| unsigned(value).0.len())
                .sum::<usize>();
        if bytes > most_bytes || self.values(AS_PATH).count() > MOST_PATTERNS {
            return Err(AS_PATH.refuse(format_args!(
                "the limit is {MOST_PATTERNS} patterns, and the {most_bytes} bytes of --max-pattern"
            )));
        }
        // No AS path could match, and nothing would say why.
        let is_list = |text: &&str| {
            text.contains(['@', '\n', '\r'])
                || ["_,_", "$,", ",^"].iter().any(|part| text.contains(part))
        };
        if let Some(text) = self.values(AS_PATH).find(is_list) {
            return Err(AS_PATH.refuse(format_args!(
                "{text:?}: it takes no list or file; repeat it, or join patterns with |"
            )));
        }
        let texts = self.signed(AS_PATH, |text| (!text.is_empty()).then(|| text.to_owned()))?;
        let compile = |text: &String| {
            Pattern::new(text).map_err(|error| AS_PATH.refuse(format_args!("{text:?}: {error}")))
        };
        Ok(Signed {
            wanted: texts.wanted.iter().map(compile).collect::<Result<_, _>>()?,
            excluded: texts
                .excluded
                .iter()
                .map(compile)
                .collect::<Result<_, _>>()?,
        })
    }

    fn filter_by_path(&self, clauses: &mut Vec<Clause<OfPath>>) -> Result<(), BadParam> {
        clauses.extend(self.signed(RPKI, validity)?.clauses(OfPath::Validity));
        clauses.extend(self.signed(ASPA, aspa_state)?.clauses(OfPath::Aspa));
        if let Some((is_stale, is_negated)) = self.signed_one(STALE, truth)? {
            clauses.push(Clause {
                condition: OfPath::Stale,
                is_negated: is_stale == is_negated,
            });
        }
        if let Some((time, is_negated)) = self.signed_one(CHANGED_SINCE, |text| {
            parse_time(text, crate::clock::exactly_now())
        })? {
            clauses.push(Clause {
                condition: OfPath::ChangedSince(time.seconds()),
                is_negated,
            });
        }
        let preferences = self.signed(LOCAL_PREF, numbers_or_none(|text| text.parse().ok()))?;
        clauses.extend(preferences.clauses(|list| OfPath::LocalPref(Numbers::new(list))));
        Ok(())
    }

    fn rank(&self, of_command: Rank) -> Result<Rank, BadParam> {
        match self.signed_one(BEST, truth)? {
            None => Ok(of_command),
            Some((is_best, is_negated)) if is_best != is_negated => Ok(Rank::Best),
            Some(_) if of_command == Rank::Best => {
                Err(BEST.refuse("the command asks for best paths"))
            }
            Some(_) => Ok(Rank::NotBest),
        }
    }
}
