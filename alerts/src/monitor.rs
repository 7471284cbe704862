//! The rules with all that they remember, and the incidents so far. Saving it lets both outlive a restart.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use rib::{Prefix, Rpki, Time};
use serde::{Deserialize, Serialize};

use crate::ledger::Ledger;
use crate::paths::BestPaths;
use crate::rules::{Context, Offences, Peaks, Prefixes, Routers, Sessions};
use crate::site::Site;
use crate::symptom::{Place, Presence, Symptom, Symptoms};
use crate::{Incident, Kind, Notice, Settings};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Rules {
    routers: Routers,
    sessions: Sessions,
    peaks: Peaks,
    prefixes: Prefixes,
    #[serde(skip)]
    offences: Offences,
    /// The epoch of each site at the last look.
    #[serde(skip)]
    epochs: HashMap<String, u64>,
}

/// See the module.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Monitor {
    rules: Rules,
    symptoms: Symptoms,
    ledger: Ledger,
    /// How often the rules have come to expect something.
    #[serde(skip)]
    lessons: u64,
}

/// What a look is made with.
pub(crate) struct Instant<'a> {
    pub now: Time,
    pub settings: &'a Settings,
    pub rpki: &'a Rpki,
    /// How many incidents are kept once they have ended.
    pub most_ended: usize,
}

/// Whether nothing will end it but time: its routers have not spoken of it again, or have not got its prefix back.
fn may_retire(symptom: &Symptom) -> bool {
    let is_unheard = |(presence, _): &(Presence, _)| *presence == Presence::Unheard;
    symptom.kind == Kind::Vanished || symptom.sites.values().all(is_unheard)
}

impl Rules {
    /// Takes all that is known of a site as unheard.
    fn restart_site(&mut self, context: &mut Context<'_>, site: &str) {
        self.sessions.restart(site, context.now);
        self.doubt_paths(context, site);
    }

    /// Takes its paths as unheard, until it has had time to send them again.
    fn doubt_paths(&mut self, context: &mut Context<'_>, site: &str) {
        let settles = context.now + context.settings.timing.settle_time;
        self.sessions.await_routes(site, settles);
        self.peaks.await_routes(site, settles);
        self.prefixes.restart(site);
        let symptoms = context.symptoms.0.values_mut();
        for (presence, _) in symptoms.filter_map(|symptom| symptom.sites.get_mut(site)) {
            *presence = Presence::Unheard;
        }
    }

    /// A site that has come or gone has not been heard all along.
    fn follow_epochs(&mut self, context: &mut Context<'_>, sites: &[Site<'_>]) {
        let mut earlier = std::mem::take(&mut self.epochs);
        for site in sites {
            if earlier.remove(&site.name) != Some(site.epoch) {
                self.restart_site(context, &site.name);
            } else if site.may_have_reconnected() {
                self.doubt_paths(context, &site.name);
            }
            self.epochs.insert(site.name.clone(), site.epoch);
        }
        earlier
            .keys()
            .for_each(|gone| self.restart_site(context, gone));
    }

    fn forget_router(&mut self, context: &mut Context<'_>, router: &str) {
        let is_its = |site: &&String| site.split('/').next() == Some(router);
        let sites: Vec<String> = self.sessions.sites().filter(is_its).cloned().collect();
        for site in sites {
            self.sessions.forget_site(context, &site);
            self.peaks.forget_site(context, &site);
            self.prefixes.forget_site(&site);
            for symptom in context.symptoms.0.values_mut() {
                symptom.clear_at(&site, context.now);
            }
        }
    }

    fn look(
        &mut self,
        context: &mut Context<'_>,
        sites: &mut [Site<'_>],
        best: &mut dyn BestPaths,
    ) {
        self.follow_epochs(context, sites);
        for router in self.routers.look(context, sites) {
            self.forget_router(context, &router);
        }
        let identity =
            |site: &Site<'_>| Some((site.peers.info().router_id, site.peers.router()?.to_owned()));
        let identities: Vec<_> = sites
            .iter()
            .filter_map(identity)
            .filter(|(id, _)| !id.is_unspecified())
            .collect();
        let names = identities
            .iter()
            .map(|(id, name)| (*id, name.as_str()))
            .collect();
        for site in sites.iter_mut() {
            site.condition.awaits_sessions = self.sessions.look(context, site, &names);
            self.offences.look(context, site);
            self.prefixes.look(context, site);
            self.peaks.look(context, site, &self.sessions, &names);
        }
        self.offences.ask_for_best(context, sites, best);
        Prefixes::note_loading(context, sites);
    }
}

impl Monitor {
    /// The incidents, the oldest first.
    pub fn incidents(&self) -> impl Iterator<Item = &Arc<Incident>> {
        self.ledger.incidents()
    }

    /// A number that grows whenever those change.
    pub fn revision(&self) -> u64 {
        self.ledger.revision
    }

    /// One that grows whenever a router, a session or an own prefix is first seen.
    pub fn lessons(&self) -> u64 {
        self.lessons
    }

    /// How many symptoms have no incident, since too many are open.
    pub fn waiting(&self) -> usize {
        self.ledger.waiting
    }

    /// Whether some incidents have ended so long ago that they are no longer kept.
    pub fn has_forgotten(&self) -> bool {
        self.ledger.has_forgotten
    }

    /// Whether any router has had an own prefix. Until then it cannot vanish.
    pub fn has_seen(&self, prefix: Prefix) -> bool {
        self.rules.prefixes.has_seen(prefix)
    }

    /// Takes incidents that have ended for its own.
    pub fn adopt(&mut self, incidents: impl IntoIterator<Item = Arc<Incident>>) {
        let ended = incidents
            .into_iter()
            .filter(|incident| incident.end.is_some());
        ended.for_each(|incident| self.ledger.adopt(incident));
    }

    /// Takes all that it knows as unheard, since nothing was seen for a while.
    pub fn restart(&mut self, now: Time) {
        self.rules.routers.restart(now);
        self.rules.epochs.clear();
        for (presence, _) in self
            .symptoms
            .0
            .values_mut()
            .flat_map(|symptom| symptom.sites.values_mut())
        {
            *presence = Presence::Unheard;
        }
    }

    /// Takes on other settings. The two tests are of the daemon's own BGP peers.
    pub fn reload(
        &mut self,
        settings: &Settings,
        now: Time,
        is_reset: &dyn Fn(IpAddr) -> bool,
        is_taken: &dyn Fn(IpAddr) -> bool,
    ) {
        let mut context = Context {
            now,
            settings,
            rpki: &Rpki::default(),
            symptoms: &mut self.symptoms,
            has_learned: false,
        };
        self.rules.sessions.reload(&mut context, is_reset, is_taken);
        self.rules.prefixes.reload(&mut context);
    }

    /// The next time at which a symptom that waits becomes an incident.
    pub(crate) fn next_due(&self) -> Option<Time> {
        let due = |symptom: &Symptom| match symptom.place {
            Place::Waiting(due) | Place::Doubted(due) => Some(due),
            Place::Leading(_) | Place::Explained(_) => None,
        };
        self.symptoms.0.values().filter_map(due).min()
    }

    pub(crate) fn look(
        &mut self,
        instant: &Instant<'_>,
        sites: &mut [Site<'_>],
        best: &mut dyn BestPaths,
    ) -> Vec<Notice> {
        let Instant {
            now,
            settings,
            rpki,
            most_ended,
        } = *instant;
        let mut context = Context {
            now,
            settings,
            rpki,
            symptoms: &mut self.symptoms,
            has_learned: false,
        };
        self.rules.look(&mut context, sites, best);
        self.lessons += u64::from(context.has_learned);
        for symptom in self.symptoms.0.values_mut() {
            if now >= symptom.since + settings.timing.retire_after && may_retire(symptom) {
                symptom.ended.get_or_insert(now);
            }
        }
        self.ledger
            .update(&mut self.symptoms, now, &settings.timing, most_ended)
    }
}
