//! One reading of all tables, while they go on changing.

use std::io;

use ingest::host::{Host, as_zebra_has_it};
use ingest::netlink::Event;
use ingest::netlink::request::{self, Dump};
use rib::fib::{Change, Fib, Outcome, Placing, Writer};
use rib::{Afi, PerAfi};

use super::trust::{Backlog, Timing, Trust};
use crate::clock::now;
use crate::kernel::socket::{DumpState, Netlink};

/// A family is listed at most this often in one reading.
const MOST_PASSES: usize = 8;
/// So many in a row must bring nothing new. Two passes end their parts at like places, and so may skip the same routes.
const CALM_PASSES: usize = 3;

/// The tables that a reading has found.
pub(super) struct Reading {
    pub host: Host,
    pub writer: Writer,
    pub trust: Trust,
}

/// What happened during one dump.
#[derive(Default)]
struct Pass {
    /// Whether it listed something that was not known.
    has_news: bool,
    /// Whether a route was deleted meanwhile.
    has_deletions: PerAfi<bool>,
    /// Whether an IPv6 route took the place of another meanwhile.
    has_replacements: bool,
    /// How many of the kernel's entries for IPv6 it listed.
    ipv6_entries: usize,
}

/// How many entries the kernel has for IPv6. `None` if it does not tell.
fn ipv6_entries() -> Option<usize> {
    let figures = std::fs::read_to_string("/proc/self/net/rt6_stats").ok()?;
    let entries = figures.split_whitespace().nth(3)?;
    usize::from_str_radix(entries, 16).ok()
}

/// How many of those entries a listed route stands for: each hop has its own.
fn entries_of(change: &Change) -> usize {
    match change {
        Change::Add(_, prefix, route, _) if prefix.afi() == Afi::Ipv6 => {
            route.own_hops().len().max(1)
        }
        _ => 0,
    }
}

/// The IPv6 routes of the prefix that one part of a dump has last listed.
#[derive(Default)]
struct Twins(Vec<Change>);

impl Twins {
    /// A replacement can leave two equal IPv6 routes, which must not pass for one that was listed twice.
    fn tell_apart(&mut self, mut change: Change) -> Change {
        let (table, prefix) = match change {
            Change::Add(table, prefix, ..) if prefix.afi() == Afi::Ipv6 => (table, prefix),
            _ => return change,
        };
        if !matches!(self.0.last(), Some(&Change::Add(last_table, last, ..)) if (last_table, last) == (table, prefix))
        {
            self.0.clear();
        }
        let twins = self.0.iter().filter(|&earlier| *earlier == change).count();
        self.0.push(change.clone());
        if let Change::Add(_, _, route, _) = &mut change {
            route.rest += twins as u64;
        }
        change
    }
}

impl Reading {
    pub fn take(
        notifications: &mut Netlink,
        previous: Fib,
        most_routes: u64,
    ) -> io::Result<Reading> {
        let (mut requests, mut host, mut trust) =
            (Netlink::open()?, Host::default(), Trust::default());
        notifications.discard()?;
        // The kernel announces that an interface is down before it flushes the routes. Listing interfaces or objects
        // waits for the lock that it holds meanwhile, and listing routes does not.
        for dump in [Dump::Links, Dump::Addresses] {
            requests.dump(dump, |message| host.learn(trust.decode(message)))?;
        }
        let mut reading = Reading {
            writer: Writer::new(Some(host.names()), Some(previous), most_routes),
            host,
            trust,
        };
        let mut own_routes = reading.host.address_routes();
        reading.apply(&mut own_routes, &mut Pass::default());
        reading.pass(&mut requests, notifications, Dump::Objects)?;
        for afi in Afi::ALL {
            reading.read_routes(&mut requests, notifications, afi)?;
        }
        if reading.writer.lacks_objects() {
            reading
                .trust
                .doubt("a next-hop object that routes use is gone");
        }
        Ok(reading)
    }

    /// The kernel finds its place in a dump by counting, so a deletion behind that can make it skip a route, without a
    /// sign. After deletions it is therefore asked again, until it lists nothing new.
    fn read_routes(
        &mut self,
        requests: &mut Netlink,
        notifications: &mut Netlink,
        afi: Afi,
    ) -> io::Result<()> {
        let mut calm_passes = 0;
        for _ in 0..MOST_PASSES {
            let entries_before = ipv6_entries();
            let pass = self.pass(requests, notifications, Dump::Routes(afi, None))?;
            if afi == Afi::Ipv6 {
                self.check_entries(&pass, entries_before);
            }
            calm_passes = if pass.has_news { 0 } else { calm_passes + 1 };
            if !pass.has_deletions[afi] || calm_passes == CALM_PASSES || self.trust.doubt.is_some()
            {
                return Ok(());
            }
        }
        self.trust.doubt("routes were deleted during each dump");
        Ok(())
    }

    /// A dump steps over any IPv6 route that lies between the hops of a multipath route. Only the kernel's count shows it.
    fn check_entries(&mut self, pass: &Pass, before: Option<usize>) {
        if pass.has_deletions[Afi::Ipv6] || pass.has_replacements || self.trust.doubt.is_some() {
            return;
        }
        let least = before.min(ipv6_entries()).unwrap_or(0);
        if least > pass.ipv6_entries {
            self.trust.note_unlisted(least - pass.ipv6_entries);
        }
    }

    fn pass(
        &mut self,
        requests: &mut Netlink,
        notifications: &mut Netlink,
        dump: Dump,
    ) -> io::Result<Pass> {
        let (mut pass, mut later, mut state) = (Pass::default(), Vec::new(), DumpState::Going);
        requests.send(&request::dump(dump))?;
        while state == DumpState::Going {
            // The next part of the dump is made already, and the one after it is not. So these belong between the two.
            self.trust
                .take_notifications(notifications, &self.host, &mut later)?;
            let (now, mut twins) = (now(), Twins::default());
            state = requests.read_dump(|message| {
                let Event::Change(change) = self.trust.decode(message) else {
                    return;
                };
                pass.ipv6_entries += entries_of(&change);
                if let Some(change) = as_zebra_has_it(change) {
                    let outcome = self.trust.apply(
                        &mut self.writer,
                        twins.tell_apart(change),
                        Timing::DuringDump,
                        now,
                    );
                    pass.has_news |= outcome == Outcome::Changed;
                }
            })?;
            self.apply(&mut later, &mut pass);
        }
        self.catch_up(notifications, &mut pass)?;
        Ok(pass)
    }

    fn catch_up(&mut self, notifications: &mut Netlink, pass: &mut Pass) -> io::Result<()> {
        let (mut changes, mut backlog) = (Vec::new(), Backlog::More);
        while backlog == Backlog::More && self.trust.doubt.is_none() {
            backlog = self
                .trust
                .take_notifications(notifications, &self.host, &mut changes)?;
            self.apply(&mut changes, pass);
        }
        Ok(())
    }

    fn apply(&mut self, changes: &mut Vec<Change>, pass: &mut Pass) {
        let now = now();
        for change in changes.drain(..) {
            match change {
                Change::Remove(_, prefix, _) => pass.has_deletions[prefix.afi()] = true,
                Change::Add(_, prefix, _, Placing::Replace) if prefix.afi() == Afi::Ipv6 => {
                    pass.has_replacements = true
                }
                _ => {}
            }
            self.trust
                .apply(&mut self.writer, change, Timing::DuringDump, now);
        }
    }
}
