//! The router's side of RTR in version 2 (draft-ietf-sidrops-8210bis), 1 (RFC 8210) and 0 (RFC 6810).
//!
//! A [`Client`] outlasts its connections, so that a new one asks only for what has changed. A reply
//! is gathered whole, and one that is cut short or contradicts its query is never applied.

mod pdu;

use std::collections::BTreeMap;

use rib::{Aspa, Roas, Vrp};

use self::pdu::{ASPA_VERSION, MOST_ENTRIES, Pdu, Place};
pub use self::pdu::{RtrError, Timing};

const NEWEST_VERSION: u8 = 2;

/// The codes of an Error Report (RFC 8210, 12).
mod code {
    pub const CORRUPT_DATA: u16 = 0;
    pub const UNSUPPORTED_VERSION: u16 = 4;
    pub const UNEXPECTED_VERSION: u16 = 8;
}

/// One whole reply.
pub struct Transfer {
    /// Whether it replaces all that came before.
    pub is_reset: bool,
    /// The cache's intervals.
    pub timing: Timing,
    /// Each with whether it is announced, in the order that they came.
    entries: Vec<(Vrp, bool)>,
    /// The same. `None` in a version that has none.
    aspas: Option<Vec<(Aspa, bool)>>,
}

impl Transfer {
    /// Changes the cache's ASPAs, which are by customer. Says whether they may differ now.
    pub fn apply_aspas(&mut self, held: &mut Option<BTreeMap<u32, Aspa>>) -> bool {
        let Some(changes) = self.aspas.take() else {
            return held.take().is_some();
        };
        let may_differ = self.is_reset || !changes.is_empty();
        held.take_if(|_| self.is_reset);
        let held = held.get_or_insert_default();
        for (aspa, is_announced) in changes {
            if is_announced {
                held.insert(aspa.customer, aspa);
            } else if aspa.providers.is_empty() || held.get(&aspa.customer) == Some(&aspa) {
                // RTRTR names the providers that it withdraws, and may have announced their successors first.
                held.remove(&aspa.customer);
            }
        }
        may_differ
    }

    /// The set that it makes of `old`. `None` if it changes nothing.
    pub fn applied_to(mut self, old: Option<&Roas>) -> Option<Roas> {
        if !self.is_reset && self.entries.is_empty() {
            return None;
        }
        // Of several words about one payload, the last counts.
        self.entries.reverse();
        self.entries.sort_by_key(|(vrp, _)| vrp.key());
        self.entries.dedup_by_key(|(vrp, _)| vrp.key());
        let is_untouched = |vrp: &&Vrp| {
            self.entries
                .binary_search_by_key(&vrp.key(), |(one, _)| one.key())
                .is_err()
        };
        let kept = old
            .filter(|_| !self.is_reset)
            .into_iter()
            .flat_map(Roas::vrps)
            .filter(is_untouched);
        let announced = self
            .entries
            .iter()
            .filter(|(_, is_announced)| *is_announced)
            .map(|(vrp, _)| vrp);
        Some(Roas::new(kept.chain(announced).copied().collect()))
    }
}

enum Phase {
    Idle,
    /// A query is out.
    Asking,
    /// Its reply has begun.
    Receiving {
        session: u16,
        entries: Vec<(Vrp, bool)>,
        aspas: Vec<(Aspa, bool)>,
        /// How many AS numbers those have.
        asns: usize,
    },
}

/// What a router knows of one cache.
pub struct Client {
    version: u8,
    /// That of the data that we hold.
    place: Option<Place>,
    phase: Phase,
    /// Whether the cache has answered on this connection, which settles the version.
    has_answered: bool,
    /// What a Serial Notify announced while a query was out.
    notified: Option<Place>,
    /// What is to be sent to the cache.
    pub output: Vec<u8>,
}

impl Default for Client {
    fn default() -> Client {
        Client {
            version: NEWEST_VERSION,
            place: None,
            phase: Phase::Idle,
            has_answered: false,
            notified: None,
            output: Vec::new(),
        }
    }
}

impl Client {
    /// A connection is open.
    pub fn connected(&mut self) {
        self.has_answered = false;
        self.notified = None;
        self.output.clear();
        self.ask();
    }

    /// The cache has closed the connection. Some do that to refuse a version or a serial, so the next try differs.
    /// It fails if the next try is in an older version.
    pub fn disconnected(&mut self) -> Result<(), RtrError> {
        if !self.has_answered && self.place.take().is_none() {
            return self.step_down();
        }
        Ok(())
    }

    /// Fails with the refusal of the present version. After the oldest it begins again with the newest.
    fn step_down(&mut self) -> Result<(), RtrError> {
        let refused = self.version;
        self.version = refused.checked_sub(1).unwrap_or(NEWEST_VERSION);
        match refused {
            0 => Ok(()),
            _ => Err(RtrError::VersionRefused(refused)),
        }
    }

    /// Whether no query is out.
    pub fn is_idle(&self) -> bool {
        matches!(self.phase, Phase::Idle)
    }

    /// Asks for what has changed.
    pub fn ask(&mut self) {
        self.output.extend(pdu::query(self.version, self.place));
        self.phase = Phase::Asking;
    }

    /// The data that we held is gone. A reply that is under way cannot be used.
    pub fn forget(&mut self) {
        // It may be another program by now.
        self.version = NEWEST_VERSION;
        self.place = None;
    }

    /// Takes PDUs off the start of `input`, up to the end of a reply.
    pub fn receive(&mut self, input: &mut &[u8]) -> Result<Option<Transfer>, RtrError> {
        let outcome = self.read_pdus(input);
        if let Err(error) = &outcome {
            self.give_up(error);
        }
        outcome
    }

    fn read_pdus(&mut self, input: &mut &[u8]) -> Result<Option<Transfer>, RtrError> {
        while let Some((pdu, version, length)) = pdu::read(input)? {
            *input = &input[length..];
            if let Some(transfer) = self.handle(pdu, version)? {
                return Ok(Some(transfer));
            }
        }
        Ok(None)
    }

    fn give_up(&mut self, error: &RtrError) {
        self.place = None;
        let code = match error {
            // An error is never answered with an error.
            RtrError::VersionRefused(_) | RtrError::Reported(..) => return,
            RtrError::EarlyDraft => return self.version = ASPA_VERSION - 1,
            RtrError::Version(_) => code::UNEXPECTED_VERSION,
            _ => code::CORRUPT_DATA,
        };
        self.output
            .extend(pdu::error_report(self.version, code, &error.to_string()));
    }

    fn handle(&mut self, pdu: Pdu, version: u8) -> Result<Option<Transfer>, RtrError> {
        match pdu {
            // It may come at any moment and, before the first reply, in any version (RFC 8210, 7).
            Pdu::SerialNotify(place) => {
                self.notified = Some(place);
                self.follow_notify();
                Ok(None)
            }
            Pdu::ErrorReport(code, text) => Err(self.reported(code, text, version)),
            pdu => {
                self.agree_on(version)?;
                self.follow_reply(pdu)
            }
        }
    }

    fn reported(&mut self, code: u16, text: String, version: u8) -> RtrError {
        let is_refusal = code == code::UNSUPPORTED_VERSION || version < self.version;
        if is_refusal
            && !self.has_answered
            && let Err(refusal) = self.step_down()
        {
            return refusal;
        }
        RtrError::Reported(code, text)
    }

    /// A cache may answer the first query in an older version.
    fn agree_on(&mut self, version: u8) -> Result<(), RtrError> {
        if version > self.version || version < self.version && self.has_answered {
            return Err(RtrError::Version(version));
        }
        self.version = version;
        self.has_answered = true;
        Ok(())
    }

    fn follow_notify(&mut self) {
        if self.is_idle()
            && self
                .notified
                .take()
                .is_some_and(|place| Some(place) != self.place)
        {
            self.ask();
        }
    }

    fn follow_reply(&mut self, pdu: Pdu) -> Result<Option<Transfer>, RtrError> {
        match (&mut self.phase, pdu) {
            (Phase::Asking | Phase::Idle, Pdu::CacheReset) if self.place.is_some() => {
                self.place = None;
                self.ask();
            }
            (Phase::Asking, Pdu::CacheResponse(session)) => {
                if self.place.is_some_and(|place| place.session != session) {
                    return Err(RtrError::OtherSession);
                }
                self.phase = Phase::Receiving {
                    session,
                    entries: Vec::new(),
                    aspas: Vec::new(),
                    asns: 0,
                };
            }
            (Phase::Receiving { entries, .. }, Pdu::Payload(..))
                if entries.len() == MOST_ENTRIES =>
            {
                return Err(RtrError::TooLarge);
            }
            (Phase::Receiving { entries, .. }, Pdu::Payload(vrp, is_announced)) => {
                entries.push((vrp, is_announced))
            }
            // Early drafts had the flags in the body, so that each of their PDUs reads as a withdrawal.
            (Phase::Receiving { .. }, Pdu::Aspa(_, false)) if self.place.is_none() => {
                return Err(RtrError::EarlyDraft);
            }
            (Phase::Receiving { aspas, asns, .. }, Pdu::Aspa(aspa, is_announced)) => {
                *asns += 1 + aspa.providers.len();
                if *asns > MOST_ENTRIES {
                    return Err(RtrError::TooLarge);
                }
                aspas.push((aspa, is_announced))
            }
            (Phase::Receiving { .. }, Pdu::RouterKey) => {}
            (
                Phase::Receiving {
                    session,
                    entries,
                    aspas,
                    ..
                },
                Pdu::EndOfData(place, timing),
            ) => {
                if place.session != *session {
                    return Err(RtrError::OtherSession);
                }
                let transfer = Transfer {
                    is_reset: self.place.is_none(),
                    timing,
                    entries: std::mem::take(entries),
                    aspas: (self.version >= ASPA_VERSION).then(|| std::mem::take(aspas)),
                };
                self.place = Some(place);
                self.phase = Phase::Idle;
                self.follow_notify();
                return Ok(Some(transfer));
            }
            _ => return Err(RtrError::OutOfTurn),
        }
        Ok(None)
    }
}
