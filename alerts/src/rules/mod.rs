//! The rules. Each looks at the sites, remembers what it has to, and raises and clears symptoms.

mod offences;
mod prefixes;
mod routers;
mod sessions;
mod shrinking;

pub(crate) use offences::Offences;
pub(crate) use prefixes::Prefixes;
use rib::{Rpki, Time};
pub(crate) use routers::Routers;
pub(crate) use sessions::Sessions;
pub(crate) use shrinking::Peaks;

use crate::paths::Source;
use crate::symptom::{Needs, Symptoms};
use crate::{Observation, Settings};

/// What every rule is given.
pub(crate) struct Context<'a> {
    pub now: Time,
    pub settings: &'a Settings,
    pub rpki: &'a Rpki,
    pub symptoms: &'a mut Symptoms,
    /// Whether a rule has come to expect something, which should outlive a restart.
    pub has_learned: bool,
}

impl Context<'_> {
    fn has(&self, needs: Needs) -> bool {
        match needs {
            Needs::Nothing => true,
            Needs::Roas => self.rpki.roas.is_some(),
            Needs::Aspas => {
                // A validator that is started without its option for ASPA gives an empty list.
                let aspas = self.rpki.verifier.aspas.as_ref();
                aspas.is_some_and(|aspas| aspas.customers() > 0)
            }
        }
    }
}

impl Observation {
    fn at(time: Time, site: &str, text: String) -> Observation {
        Observation {
            time,
            router: site.into(),
            text,
            ..Observation::default()
        }
    }

    fn of_peer(self, source: Source) -> Observation {
        let peer = source.name.peer();
        let peer_as = peer.map(|_| source.asn);
        Observation {
            peer,
            peer_as,
            ..self
        }
    }
}
