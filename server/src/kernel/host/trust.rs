//! What the kernel's messages say about whether the mirror is right.

use std::io;

use ingest::host::{Host, as_zebra_has_it};
use ingest::netlink::{self, Event, Message};
use rib::fib::{Change, Outcome, Writer};
use rib::{Afi, Caveat, Completeness, Reason};

use crate::kernel::mirrors::State;
use crate::kernel::socket::{Netlink, Received};

/// So many notifications are applied in well under a millisecond.
const MOST_AT_ONCE: usize = 512;

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Trust {
    /// Why the tables must be read again.
    pub doubt: Option<String>,
    /// Why they lack something that reading again would not bring.
    loss: Option<Reason>,
    /// Whether that is routes which the kernel does not list. A deletion may end this.
    has_unlisted: bool,
}

/// How a change relates to what the tables have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    /// It is later than all of that.
    InOrder,
    /// A dump is under way, which may have shown its result already, or not even what it changes.
    DuringDump,
}

/// Whether more notifications may be waiting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Backlog {
    More,
    Drained,
}

impl Trust {
    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.doubt.get_or_insert_with(|| reason.into());
    }

    /// The kernel has more IPv6 routes than it has listed.
    pub fn note_unlisted(&mut self, routes: usize) {
        let text = format!(
            "the kernel does not list {routes} of its IPv6 routes, as it never does for one between the hops of a multipath route"
        );
        self.loss = Some(Reason::doubt(Caveat::CountsDiffer, text));
        self.has_unlisted = true;
    }

    pub fn publish(&self, state: &mut State) {
        match (&self.loss, &self.doubt) {
            (Some(loss), _) => state.set_status(Completeness::Incomplete, loss.clone()),
            (None, Some(doubt)) => {
                let text = format!("{doubt}, so the kernel's tables are being read again");
                state.set_status(
                    Completeness::Stale,
                    Reason::doubt(Caveat::StaleRoutes, text),
                )
            }
            (None, None) => state.set_status(
                Completeness::Synced,
                Reason::evidence("the kernel has listed all, and announces each change"),
            ),
        }
    }

    /// What a message says. One that is not understood is a loss.
    pub fn decode(&mut self, message: Message<'_>) -> Event {
        if message.is_interrupted() {
            self.doubt("a dump was interrupted");
        }
        message.decode().unwrap_or_else(|cause| {
            self.loss = Some(Reason::doubt(
                Caveat::InputSkipped,
                format!("a message of the kernel was not understood: {cause}"),
            ));
            Event::Other
        })
    }

    /// Appends the changes of some notifications that are waiting.
    pub fn take_notifications(
        &mut self,
        socket: &mut Netlink,
        host: &Host,
        changes: &mut Vec<Change>,
    ) -> io::Result<Backlog> {
        for _ in 0..MOST_AT_ONCE {
            let datagram = match socket.receive()? {
                Received::Datagram(datagram) => datagram,
                Received::Nothing => return Ok(Backlog::Drained),
                Received::Overrun => {
                    self.doubt("the kernel has dropped notifications");
                    continue;
                }
            };
            for message in netlink::messages(datagram) {
                let event = self.decode(message.map_err(io::Error::other)?);
                if let Some(reason) = host.doubt(&event) {
                    self.doubt(reason);
                }
                if let Event::Change(change) = event {
                    changes.extend(as_zebra_has_it(change));
                }
            }
        }
        Ok(Backlog::More)
    }

    pub fn apply(
        &mut self,
        writer: &mut Writer,
        change: Change,
        timing: Timing,
        now: u32,
    ) -> Outcome {
        if self.has_unlisted
            && matches!(change, Change::Remove(_, prefix, _) if prefix.afi() == Afi::Ipv6)
        {
            self.doubt("a deletion may have uncovered a route");
        }
        let outcome = writer.apply(change, now);
        match outcome {
            Outcome::Unknown if timing == Timing::InOrder => {
                self.doubt("a route was deleted that was not known")
            }
            Outcome::Ambiguous => {
                self.doubt("one of several routes with the same metric was replaced")
            }
            Outcome::Undermining => self.doubt("a next-hop object that routes use has changed"),
            Outcome::NoRoom => {
                self.loss = Some(Reason::doubt(
                    Caveat::LimitReached,
                    "routes were lost to --max-paths",
                ))
            }
            Outcome::Same | Outcome::Changed | Outcome::Unknown => {}
        }
        outcome
    }
}
