//! Own prefixes that have vanished, or are RPKI-invalid.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rib::{Prefix, Roas, Validity};
use serde::{Deserialize, Serialize};

use super::offences::{Found, settle};
use super::{Context, sessions};
use crate::paths::{Entry, Finding, Source};
use crate::site::{Condition, Site};
use crate::stored::Text;
use crate::symptom::{Key, Needs, Place, Presence, Symptom};
use crate::{Kind, Observation, Severity};

/// What a router has of an own prefix that it has had.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    Present,
    Unheard,
    Missing,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
struct Seen {
    state: State,
    /// The peers that last had it.
    #[serde(skip)]
    sources: Vec<Source>,
}

/// All but the routes that the last look at a site depended on.
#[derive(Clone)]
struct Basis {
    condition: Condition,
    roas: Option<Arc<Roas>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Prefixes {
    seen: BTreeMap<String, BTreeMap<Text<Prefix>, Seen>>,
    #[serde(skip)]
    bases: HashMap<String, Basis>,
}

fn routes<'a>(site: &'a Site<'_>) -> impl Iterator<Item = (Prefix, Option<u32>, &'a Entry)> {
    let route = |(finding, entry)| match finding {
        &Finding::Route(prefix, origin) => Some((prefix, origin, entry)),
        _ => None,
    };
    site.tallies
        .iter()
        .flat_map(|tally| &tally.routes)
        .filter_map(route)
}

fn find_invalid(context: &mut Context<'_>, site: &Site<'_>) {
    let mut found = BTreeMap::<Key, Found>::new();
    for (prefix, origin, entry) in routes(site) {
        let Some((roas, origin)) = context.rpki.roas.as_ref().zip(origin) else {
            continue;
        };
        if roas.validate_origin(prefix, Some(origin)) != Validity::Invalid {
            continue;
        }
        let key = Key::new(Kind::RpkiInvalid, prefix);
        let count = entry.count();
        let sum = found.entry(key.clone()).or_default();
        sum.fresh += count.fresh;
        sum.stale += count.stale;
        sum.needs = Needs::Roas;
        if count.fresh <= 0 || !site.condition.tells_changes() {
            continue;
        }
        let now = context.now;
        let symptom = context.symptoms.raise(key, || {
            let summary = format!("our prefix {prefix} is RPKI-invalid with the origin AS{origin}");
            let symptom = Symptom::new(Kind::RpkiInvalid, Severity::Critical, now, summary);
            symptom.akin_to(vec![Key::new(Kind::RpkiInvalid, "any")])
        });
        if symptom
            .sites
            .insert(site.name.clone(), (Presence::Heard(0), Needs::Roas))
            .is_some()
        {
            continue;
        }
        let allowed = |vrp: &rib::Vrp| format!("AS{} up to /{}", vrp.asn, vrp.max_length);
        let allowed: Vec<String> = roas.covering(prefix).take(3).map(allowed).collect();
        let text = format!(
            "its origin is AS{origin}, and its ROAs allow {}",
            allowed.join(", ")
        );
        symptom.evidence.add_origins(&[origin]);
        for holder in &entry.holders {
            symptom.observe(Observation {
                prefix: Some(prefix.to_string()),
                ..Observation::at(now, &site.name, text.clone()).of_peer(holder.source)
            });
        }
    }
    settle(context, site, &[Kind::RpkiInvalid], &found);
}

fn raise_vanished(context: &mut Context<'_>, site: &Site<'_>, prefix: Prefix, sources: &[Source]) {
    let now = context.now;
    let is_copy = |source: &Source| {
        let is_inside = source.asn == site.peers.info().local_as
            || context.settings.network.asns().contains(&source.asn);
        is_inside && source.name.peer().is_some()
    };
    let site = site.name.as_str();
    let symptom = context
        .symptoms
        .raise(Key::new(Kind::Vanished, prefix), || {
            let summary = format!("our prefix {prefix} has vanished, first from {site}");
            let symptom = Symptom::new(Kind::Vanished, Severity::Critical, now, summary);
            Symptom {
                causes: vec![Key::new(Kind::RpkiInvalid, prefix)],
                ..symptom
                    .doubted()
                    .akin_to(vec![Key::new(Kind::Vanished, "any")])
            }
        });
    // An internal copy goes with its original. But another router's own way to it has gone for a cause of its own.
    if matches!(symptom.place, Place::Explained(_)) && !sources.iter().all(is_copy) {
        symptom.causes.truncate(1);
        symptom.since = now;
        *symptom = symptom.clone().doubted();
    }
    symptom
        .sites
        .insert(site.into(), (Presence::Heard(0), Needs::Nothing));
    let observation = Observation {
        prefix: Some(prefix.to_string()),
        ..Observation::at(now, site, format!("{prefix} has vanished"))
    };
    if sources.is_empty() {
        symptom.observe(observation.clone());
    }
    for &source in sources {
        symptom.observe(observation.clone().of_peer(source));
        let cause = sessions::key_of(site, source.name);
        if !symptom.causes.contains(&cause) {
            symptom.causes.push(cause);
        }
    }
}

fn clear_vanished(context: &mut Context<'_>, site: &str, prefix: Prefix) {
    if let Some(symptom) = context
        .symptoms
        .0
        .get_mut(&Key::new(Kind::Vanished, prefix))
    {
        symptom.clear_at(site, context.now);
    }
}

impl Prefixes {
    pub fn restart(&mut self, site: &str) {
        self.bases.remove(site);
        let all = self
            .seen
            .get_mut(site)
            .into_iter()
            .flat_map(BTreeMap::values_mut);
        for seen in all.filter(|seen| seen.state == State::Present) {
            seen.state = State::Unheard;
        }
    }

    pub fn forget_site(&mut self, site: &str) {
        self.seen.remove(site);
        self.bases.remove(site);
    }

    /// Forgets the prefixes that are no longer ours.
    pub fn reload(&mut self, context: &mut Context<'_>) {
        self.bases.clear();
        for (site, seen) in &mut self.seen {
            let network = &context.settings.network;
            for (Text(prefix), _) in seen.extract_if(.., |&Text(prefix), _| !network.lists(prefix))
            {
                clear_vanished(context, site, prefix);
            }
        }
    }

    /// Whether any router has had a prefix.
    pub fn has_seen(&self, prefix: Prefix) -> bool {
        self.seen
            .values()
            .any(|seen| seen.contains_key(&Text(prefix)))
    }

    fn find_vanished(&mut self, context: &mut Context<'_>, site: &Site<'_>) {
        let mut present = HashMap::<Prefix, (Vec<Source>, bool)>::new();
        for (prefix, _, entry) in routes(site) {
            for holder in entry.holders.iter().filter(|holder| holder.count.all() > 0) {
                let (sources, is_fresh) = present.entry(prefix).or_default();
                sources.push(holder.source);
                *is_fresh |= holder.count.fresh > 0;
            }
        }
        let condition = site.condition;
        let all = self.seen.entry(site.name.clone()).or_default();
        for (&Text(prefix), seen) in all.iter_mut() {
            let is_blind = !condition.is_connected || condition.has_gap[prefix.afi()];
            match (present.remove(&prefix), seen.state) {
                (Some((sources, true)), state) if condition.is_connected => {
                    if state == State::Missing {
                        clear_vanished(context, &site.name, prefix);
                    }
                    let state = State::Present;
                    *seen = Seen { state, sources };
                }
                (_, State::Missing) => {}
                (Some(_), _) => seen.state = State::Unheard,
                (None, _) if is_blind => seen.state = State::Unheard,
                (None, state)
                    if condition.tells_all()
                        || state == State::Present && condition.tells_changes() =>
                {
                    seen.state = State::Missing;
                    raise_vanished(context, site, prefix, &seen.sources);
                }
                (None, _) => {}
            }
        }
        for (prefix, (sources, is_fresh)) in present {
            if is_fresh && context.settings.network.lists(prefix) {
                let state = State::Present;
                all.insert(Text(prefix), Seen { state, sources });
                context.has_learned = true;
            }
        }
    }

    pub fn look(&mut self, context: &mut Context<'_>, site: &Site<'_>) {
        let address = |roas: &Option<Arc<Roas>>| roas.as_ref().map(Arc::as_ptr);
        let is_as_before = |basis: &Basis| {
            basis.condition == site.condition && address(&basis.roas) == address(&context.rpki.roas)
        };
        let has_news = site.tallies.iter().any(|tally| tally.has_route_news);
        if !has_news && self.bases.get(&site.name).is_some_and(is_as_before) {
            return;
        }
        let basis = Basis {
            condition: site.condition,
            roas: context.rpki.roas.clone(),
        };
        self.bases.insert(site.name.clone(), basis);
        find_invalid(context, site);
        self.find_vanished(context, site);
    }

    /// A prefix that went with its session has until the table is whole again to come back.
    pub fn note_loading(context: &mut Context<'_>, sites: &[Site<'_>]) {
        let is_loading =
            |site: &&Site<'_>| site.condition.is_connected && !site.condition.tells_all();
        let loading: Vec<&String> = sites
            .iter()
            .filter(is_loading)
            .map(|site| &site.name)
            .collect();
        for symptom in context
            .symptoms
            .0
            .values_mut()
            .filter(|symptom| symptom.kind == Kind::Vanished)
        {
            symptom.may_pass = loading.iter().any(|&site| symptom.sites.contains_key(site));
        }
    }
}
