//! Paths that should not be there: hijacks, leaks and those of a watch.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rib::Time;

use super::Context;
use crate::paths::{BestPaths, Entry, Finding, Ground};
use crate::site::Site;
use crate::symptom::{Key, Needs, Presence, Symptom};
use crate::{Kind, Observation, Settings, Severity};

const KINDS: [Kind; 4] = [
    Kind::ForeignOrigin,
    Kind::MoreSpecific,
    Kind::Leak,
    Kind::Watch,
];
/// A path may become the best without changing, so it is asked again this often.
const BEST_INTERVAL: Duration = Duration::from_secs(2);

/// The paths that one site has of one symptom.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    pub fresh: i64,
    pub stale: i64,
    pub needs: Needs,
}

/// Brings the symptoms of some kinds in line with what a site has of them.
pub(super) fn settle(
    context: &mut Context<'_>,
    site: &Site<'_>,
    kinds: &[Kind],
    found: &BTreeMap<Key, Found>,
) {
    let has = [Needs::Nothing, Needs::Roas, Needs::Aspas].map(|needs| context.has(needs));
    let of_kinds = |(_, symptom): &(&Key, &mut Symptom)| kinds.contains(&symptom.kind);
    for (key, symptom) in context.symptoms.0.iter_mut().filter(of_kinds) {
        let Some((presence, needs)) = symptom.sites.get_mut(&site.name) else {
            continue;
        };
        let found = found.get(key).copied().unwrap_or_default();
        let is_blind = !site.condition.is_connected || !has[*needs as usize];
        if found.fresh > 0 && site.condition.is_connected {
            *presence = Presence::Heard(found.fresh.cast_unsigned());
            *needs = found.needs;
        } else if is_blind || found.stale > 0 {
            *presence = Presence::Unheard;
        } else if site.condition.tells_all()
            || site.condition.tells_changes() && *presence != Presence::Unheard
        {
            symptom.clear_at(&site.name, context.now);
        }
    }
}

fn leaker(asn: u32) -> Key {
    Key::new(Kind::Leak, format_args!("AS{asn}"))
}

fn key_of(finding: &Finding) -> Key {
    match finding {
        Finding::Route(prefix, _) => Key::new(Kind::RpkiInvalid, prefix),
        Finding::ForeignOrigin(asn) => Key::new(Kind::ForeignOrigin, format_args!("AS{asn}")),
        Finding::MoreSpecific(own, None) => Key::new(Kind::MoreSpecific, own),
        Finding::MoreSpecific(own, Some(upstream)) => Key::new(
            Kind::MoreSpecific,
            format_args!("{own} through AS{upstream}"),
        ),
        Finding::Leak {
            by, is_near: true, ..
        } => leaker(*by),
        Finding::Leak {
            by, is_near: false, ..
        } => leaker(*by).variant("distant"),
        Finding::Watch(name) => Key::new(Kind::Watch, name),
    }
}

fn needs_of(finding: &Finding, settings: &Settings) -> Needs {
    match finding {
        Finding::Leak {
            ground: Ground::Aspa,
            ..
        } => Needs::Aspas,
        Finding::Watch(name) => match settings.watches.iter().find(|watch| watch.name == *name) {
            Some(watch) if watch.filter.reads_aspa() => Needs::Aspas,
            Some(watch) if watch.filter.reads_validity() => Needs::Roas,
            _ => Needs::Nothing,
        },
        _ => Needs::Nothing,
    }
}

fn symptom_of(finding: &Finding, entry: &Entry, settings: &Settings, now: Time) -> Symptom {
    let example = entry.prefixes.first().map(|(prefix, _)| prefix.to_string());
    let example = example.unwrap_or_default();
    let (kind, severity, summary) = match *finding {
        Finding::ForeignOrigin(asn) => {
            let summary = format!(
                "{} announces our address space: {example}",
                settings.name_of(asn)
            );
            (Kind::ForeignOrigin, Severity::Critical, summary)
        }
        Finding::MoreSpecific(own, _) | Finding::Route(own, _) => {
            let summary = format!("{example} is an unexpected more specific of {own}");
            let symptom = Symptom::new(Kind::MoreSpecific, Severity::Critical, now, summary);
            return symptom.akin_to(vec![Key::new(Kind::MoreSpecific, "any")]);
        }
        Finding::Leak { by, is_near, .. } => {
            let summary = format!("{} leaks routes, such as {example}", settings.name_of(by));
            let severity = if is_near {
                Severity::Critical
            } else {
                Severity::Warning
            };
            return Symptom::new(Kind::Leak, severity, now, summary).akin_to(vec![leaker(by)]);
        }
        Finding::Watch(ref name) => {
            let summary = format!("paths match the watch {name}, such as one to {example}");
            (Kind::Watch, Severity::Warning, summary)
        }
    };
    Symptom::new(kind, severity, now, summary)
}

fn add_evidence(symptom: &mut Symptom, site: &str, entry: &Entry, now: Time) {
    for holder in &entry.holders {
        if let Some(sample) = &holder.sample {
            symptom.observe(Observation {
                prefix: Some(sample.prefix.to_string()),
                as_path: Some(sample.as_path.clone()),
                ..Observation::at(now, site, sample.text.clone()).of_peer(holder.source)
            });
        }
    }
    let evidence = &mut symptom.evidence;
    if !evidence.is_cut {
        let prefixes = entry.prefixes.iter().map(|(prefix, _)| prefix.to_string());
        evidence.add_prefixes(&Vec::from_iter(prefixes));
    }
    evidence.add_origins(&Vec::from_iter(
        entry.prefixes.iter().filter_map(|(_, origin)| *origin),
    ));
    evidence.is_cut |= entry.has_more;
}

/// When a site was last asked whether it has chosen a path with a finding, and whether it surely has not.
#[derive(Clone, Copy)]
struct Asked {
    time: Time,
    is_surely_not_best: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Offences {
    asked: HashMap<(String, Finding), Asked>,
}

impl Offences {
    pub fn look(&mut self, context: &mut Context<'_>, site: &Site<'_>) {
        let mut found = BTreeMap::<Key, Found>::new();
        for (finding, entry) in site.tallies.iter().flat_map(|tally| &tally.offences) {
            let count = entry.count();
            let needs = needs_of(finding, context.settings);
            if !context.has(needs) {
                continue;
            }
            let key = key_of(finding);
            let known = context.symptoms.0.get(&key);
            let is_known = known.is_some_and(|symptom| symptom.sites.contains_key(&site.name));
            let is_there = count.fresh > 0 && site.condition.tells_changes();
            if entry.is_new || is_there && !is_known {
                let new = || symptom_of(finding, entry, context.settings, context.now);
                let symptom = context.symptoms.raise(key.clone(), new);
                symptom
                    .sites
                    .insert(site.name.clone(), (Presence::Heard(0), needs));
                add_evidence(symptom, &site.name, entry, context.now);
            }
            let sum = found.entry(key).or_insert(Found {
                needs,
                ..Found::default()
            });
            // A path that is in two views of a router counts once.
            let is_alike_in_views = matches!(
                finding,
                Finding::ForeignOrigin(_) | Finding::MoreSpecific(..)
            );
            let fresh = count.fresh.max(0);
            sum.fresh = if is_alike_in_views {
                sum.fresh.max(fresh)
            } else {
                sum.fresh + fresh
            };
            sum.stale += count.stale.max(0);
            sum.needs = sum.needs.max(needs);
        }
        settle(context, site, &KINDS, &found);
    }

    /// Asks the routers about the symptoms of which none is known to have chosen a path, the new ones first.
    pub fn ask_for_best(
        &mut self,
        context: &mut Context<'_>,
        sites: &[Site<'_>],
        best: &mut dyn BestPaths,
    ) {
        let mut open = Vec::new();
        for site in sites {
            for (finding, entry) in site.tallies.iter().flat_map(|tally| &tally.offences) {
                let key = key_of(finding);
                let symptom = context.symptoms.0.get(&key);
                if symptom.is_some_and(|symptom| symptom.evidence.is_best != Some(true)) {
                    let place = (site.name.clone(), finding.clone());
                    let asked = self.asked.get(&place).copied();
                    open.push((asked, key, place, entry));
                }
            }
        }
        open.sort_by_key(|(asked, ..)| asked.map(|asked| asked.time));
        self.asked.clear();
        let mut verdicts = HashMap::<Key, Option<bool>>::new();
        for (mut asked, key, place, entry) in open {
            let verdict = verdicts.entry(key).or_insert(Some(false));
            let is_due =
                asked.is_none_or(|asked| entry.is_new || context.now >= asked.time + BEST_INTERVAL);
            let prefixes: Vec<_> = entry.prefixes.iter().map(|&(prefix, _)| prefix).collect();
            let can_ask = entry.count().all() > 0
                && prefixes.iter().all(|prefix| prefix.family().is_unicast());
            if is_due && can_ask && *verdict != Some(true) {
                match best.have(&place.0, &place.1, &prefixes) {
                    Some(true) => *verdict = Some(true),
                    Some(false) => {
                        let time = context.now;
                        let is_surely_not_best = !entry.has_more;
                        asked = Some(Asked {
                            time,
                            is_surely_not_best,
                        });
                    }
                    None => {}
                }
            }
            if *verdict == Some(false) && !asked.is_some_and(|asked| asked.is_surely_not_best) {
                *verdict = None;
            }
            self.asked.extend(asked.map(|asked| (place, asked)));
        }
        for (key, verdict) in verdicts {
            if let Some(symptom) = context.symptoms.0.get_mut(&key) {
                symptom.has_news |= symptom.evidence.is_best != verdict;
                symptom.evidence.is_best = verdict;
            }
        }
    }
}
