//! The walk that every list of routes is made from.

use query::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use rib::Prefix;
use rib::fib::{Entry, Fib, Hop, Kind, MAIN_TABLE, Protocol, Route, Walk};

use super::request::{Mirror, Request, Section};
use super::spelling;

/// The clock is read once for this many prefixes.
const PREFIXES_PER_STEP: usize = 512;

/// What the rows of one table have in common.
pub(super) struct Place<'a> {
    pub mirror: &'a Mirror,
    pub section: &'a Section,
    pub now: u32,
}

impl Place<'_> {
    /// `None` if it is not known which VRF has the table.
    pub fn vrf_name(&self) -> Option<&str> {
        self.mirror
            .knows_vrf_of(self.section)
            .then(|| self.section.vrf_name())
    }

    /// Whether the router may have deleted a route without a word.
    pub fn may_be_gone(&self, row: &Row<'_>) -> bool {
        self.mirror.misses_deletions && row.route.protocol == Protocol::Kernel
    }

    /// `None` if that is not known.
    pub fn interface_name(&self, hop: &Hop) -> Option<&str> {
        self.mirror
            .fib
            .names()?
            .interfaces
            .get(&hop.interface)
            .map(String::as_str)
    }
}

/// One route of one prefix.
pub(super) struct Row<'a> {
    pub prefix: Prefix,
    pub route: &'a Route,
    /// That of the route, unless its object drops packets.
    pub kind: Kind,
    pub hops: &'a [Hop],
    pub since: u32,
    /// Whether no other route of the prefix is preferred to it.
    pub is_selected: bool,
    /// Whether it is the first row of its prefix.
    pub opens: bool,
}

impl Row<'_> {
    /// zebra takes the top byte of a foreign route's metric for its distance. The distance of its own is not known.
    pub fn distance_and_metric(&self) -> (u32, u32) {
        let metric = self.route.metric;
        if self.route.protocol == Protocol::Kernel {
            (metric >> 24, metric & 0xff_ffff)
        } else {
            (0, metric)
        }
    }

    /// Its kind, if zebra has no way to show that.
    pub fn unusual_kind(&self) -> Option<&'static str> {
        let is_usual = matches!(
            self.kind,
            Kind::Unicast | Kind::Blackhole | Kind::Unreachable | Kind::Prohibit
        );
        (!is_usual && self.route.protocol != Protocol::Local).then(|| spelling::kind(self.kind))
    }
}

/// How a list is spelled.
pub(super) trait Layout: Send + 'static {
    fn begin(&mut self, _out: &mut Vec<u8>, _mirror: &Mirror) {}
    fn begin_section(&mut self, _out: &mut Vec<u8>, _section: &Section) {}
    fn row(&mut self, out: &mut Vec<u8>, place: &Place<'_>, row: &Row<'_>);
    fn end_section(&mut self, _out: &mut Vec<u8>) {}
    fn end(&mut self, _out: &mut Vec<u8>, _mirror: &Mirror) {}
}

struct Listing<L> {
    request: Request,
    mirror: Mirror,
    now: u32,
    layout: L,
    has_begun: bool,
    current: Option<(Section, Walk)>,
    later: std::vec::IntoIter<Section>,
    /// How many more prefixes the page takes.
    room: u64,
    hops: Vec<Hop>,
}

pub(super) fn listing<L: Layout>(
    request: &Request,
    mirror: Mirror,
    sections: Vec<Section>,
    now: u32,
    layout: L,
) -> Box<dyn Reply> {
    Box::new(Listing {
        request: request.clone(),
        mirror,
        now,
        layout,
        has_begun: false,
        current: None,
        later: sections.into_iter(),
        room: request.query.limit.unwrap_or(u64::MAX),
        hops: Vec::new(),
    })
}

fn walk(request: &Request, fib: &Fib, table: u32) -> Walk {
    Walk::new(fib, table, &request.query.scope(request.family()))
}

/// The places of a prefix's entries. zebra lists a loopback address before its subnet, which it selects.
fn zebras_order(fib: &Fib, entries: &[Entry]) -> impl Iterator<Item = usize> + use<> {
    let is_swapped =
        matches!(entries, &[_, second] if fib.route(second).protocol == Protocol::Local);
    (0..entries.len()).map(move |at| at ^ usize::from(is_swapped))
}

impl<L: Layout> Listing<L> {
    fn step(&mut self, out: &mut Vec<u8>, section: &Section, walk: &mut Walk) {
        let Listing {
            request,
            mirror,
            now,
            layout,
            room,
            hops,
            ..
        } = self;
        let (place, fib, mut visited) = (
            Place {
                mirror,
                section,
                now: *now,
            },
            &mirror.fib,
            0,
        );
        walk.step(fib, |prefix, entries| {
            visited += 1;
            if *room == 0 || out.len() >= CHUNK_BYTES || visited > PREFIXES_PER_STEP {
                return false;
            }
            let mut opens = true;
            for at in zebras_order(fib, entries) {
                let (entry, route) = (entries[at], fib.route(entries[at]));
                let is_selected = at == 0 || !fib.route(entries[at - 1]).competes_with(route);
                if request.takes(prefix, route) {
                    let kind = fib.resolve(route, hops);
                    layout.row(
                        out,
                        &place,
                        &Row {
                            prefix,
                            route,
                            kind,
                            hops,
                            since: entry.since,
                            is_selected,
                            opens,
                        },
                    );
                    opens = false;
                }
            }
            *room -= u64::from(!opens);
            true
        });
    }

    fn begin_section(&mut self, out: &mut Vec<u8>) -> Option<(Section, Walk)> {
        let section = self.later.next()?;
        self.layout.begin_section(out, &section);
        let walk = walk(&self.request, &self.mirror.fib, section.table);
        Some((section, walk))
    }
}

impl<L: Layout> Reply for Listing<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.layout.begin(out, &self.mirror);
        }
        let mut slice = TimeSlice::default();
        while let Some((section, mut walk)) =
            self.current.take().or_else(|| self.begin_section(out))
        {
            self.step(out, &section, &mut walk);
            if walk.is_finished() || self.room == 0 {
                self.layout.end_section(out);
            } else {
                self.current = Some((section, walk));
            }
            let has_more = self.current.is_some() || self.later.len() > 0;
            if has_more && (out.len() >= CHUNK_BYTES || slice.is_over()) {
                return Ok(Progress::More);
            }
        }
        self.layout.end(out, &self.mirror);
        Ok(Progress::Done)
    }
}

/// Passes on the prefixes of a table that a request lists, as long as `visit` wants more.
fn search(request: &Request, fib: &Fib, table: u32, mut visit: impl FnMut(Prefix) -> bool) {
    let is_listed = |prefix, entries: &[Entry]| {
        entries
            .iter()
            .any(|&entry| request.takes(prefix, fib.route(entry)))
    };
    walk(request, fib, table).step(fib, |prefix, entries| {
        !is_listed(prefix, entries) || visit(prefix)
    });
}

pub(super) fn finds_any(request: &Request, mirror: &Mirror, sections: &[Section]) -> bool {
    let mut has_found = false;
    for section in sections {
        search(request, &mirror.fib, section.table, |_| {
            has_found = true;
            false
        });
    }
    has_found
}

/// The `after` of the page that follows a request's, if there is one. It may take a walk of the whole table.
pub fn next_after(request: &Request, mirror: &Mirror) -> Option<Prefix> {
    let table = request
        .sections(mirror)
        .ok()?
        .first()
        .map_or(MAIN_TABLE, |section| section.table);
    let (mut room, mut last, mut has_more) = (request.query.limit?, None, false);
    search(request, &mirror.fib, table, |prefix| {
        has_more = room == 0;
        if !has_more {
            room -= 1;
            last = Some(prefix);
        }
        !has_more
    });
    last.filter(|_| has_more)
}

/// `{"prefixes":N,"paths":N}`, as for BGP.
#[derive(Default)]
pub(super) struct Counter(rib::Count);

impl Layout for Counter {
    fn row(&mut self, _: &mut Vec<u8>, _: &Place<'_>, row: &Row<'_>) {
        self.0.prefixes += u64::from(row.opens);
        self.0.paths += 1;
    }

    fn end(&mut self, out: &mut Vec<u8>, _: &Mirror) {
        query::list::write_count::<crate::sinks::Ndjson>(out, &self.0);
    }
}
