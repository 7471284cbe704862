//! The walk that every list of routes is made from.

use query::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use rib::Prefix;
use rib::fib::{Entry, Fib, Hop, Protocol, Walk};

use super::PageSearch;
use super::mirror::{Mirror, Section};
use super::request::{PREFIXES_PER_STEP, Request};
use super::row::{Place, Row};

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
    /// `None` once it is known where the page ends, or if there are no pages.
    search: Option<PageSearch>,
    /// The last prefix of a page that another follows.
    last: Option<Prefix>,
    hops: Vec<Hop>,
}

/// The routes of some tables.
pub(super) struct Routes<'a> {
    pub request: &'a Request,
    pub mirror: Mirror,
    pub sections: Vec<Section>,
    pub now: u32,
}

impl Routes<'_> {
    pub fn laid_out<L: Layout>(self, layout: L) -> Box<dyn Reply> {
        Box::new(Listing {
            search: PageSearch::of(self.request, &self.mirror.fib, &self.sections),
            last: None,
            request: self.request.clone(),
            mirror: self.mirror,
            now: self.now,
            layout,
            has_begun: false,
            current: None,
            later: self.sections.into_iter(),
            hops: Vec::new(),
        })
    }

    /// It is for a lookup, since it may walk all that the request selects.
    pub fn has_any(&self) -> bool {
        let fib = &self.mirror.fib;
        self.sections.iter().any(|section| {
            let mut walk = self.request.walk(fib, section.table);
            walk.step(fib, |prefix, entries| {
                !self.request.lists(fib, prefix, entries)
            });
            !walk.is_finished()
        })
    }
}

/// The places of a prefix's entries. zebra lists a loopback address before its subnet, which it selects.
fn zebras_order(fib: &Fib, entries: &[Entry]) -> impl Iterator<Item = usize> + use<> {
    let is_swapped =
        matches!(entries, &[_, second] if fib.route(second).protocol == Protocol::Local);
    (0..entries.len()).map(move |at| at ^ usize::from(is_swapped))
}

impl<L: Layout> Listing<L> {
    /// Says whether the section has ended.
    fn step(&mut self, out: &mut Vec<u8>, section: &Section, walk: &mut Walk) -> bool {
        let Listing {
            request,
            mirror,
            now,
            layout,
            last,
            hops,
            ..
        } = self;
        let place = Place {
            mirror,
            section,
            now: *now,
        };
        let fib = &mirror.fib;
        let mut visited = 0;
        let mut is_past_page = false;
        walk.step(fib, |prefix, entries| {
            visited += 1;
            is_past_page = last.is_some_and(|last| prefix > last);
            if is_past_page || out.len() >= CHUNK_BYTES || visited > PREFIXES_PER_STEP {
                return false;
            }
            let mut opens = true;
            for at in zebras_order(fib, entries) {
                let entry = entries[at];
                let route = fib.route(entry);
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
            true
        });
        is_past_page || walk.is_finished()
    }

    fn begin_section(&mut self, out: &mut Vec<u8>) -> Option<(Section, Walk)> {
        let section = self.later.next()?;
        self.layout.begin_section(out, &section);
        let walk = self.request.walk(&self.mirror.fib, section.table);
        Some((section, walk))
    }
}

impl<L: Layout> Reply for Listing<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if let Some(search) = &mut self.search {
            if search.step()? == Progress::More {
                return Ok(Progress::More);
            }
            self.last = self.search.take().and_then(|search| search.next_after());
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.layout.begin(out, &self.mirror);
        }
        let mut slice = TimeSlice::default();
        while let Some((section, mut walk)) =
            self.current.take().or_else(|| self.begin_section(out))
        {
            if self.step(out, &section, &mut walk) {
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
