//! Each change of a span of time, in every format.

mod gap;
mod groups;
mod lines;
mod text;

pub use gap::Gap;
use groups::ChangeTotals;
use lines::Lines;
use rib::{Destination, Family, PastChange, Place, Replay, Snapshot, StoredChanges, Time};
use text::Text;

use crate::flat::line::{Csv, Ndjson};
use crate::flat::parquet::{self, Packed};
use crate::groups::Totals;
use crate::json::Json;
use crate::layout::Context;
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use crate::request::{Format, Request};

/// The changes of one family in one view.
pub struct ViewHistory {
    /// Theirs.
    pub family: Family,
    /// It has the peers that they name.
    pub snapshot: Snapshot,
    /// Where they are read.
    pub source: Box<dyn StoredChanges>,
}

/// Those of each view and family of a request.
pub type ViewHistories = Box<dyn Iterator<Item = ViewHistory> + Send>;

/// What a reply says besides its changes.
#[derive(Clone)]
pub struct Frame {
    /// The first time and the last.
    pub times: [Time; 2],
    /// In order.
    pub gaps: Vec<Gap>,
    /// Whether a line says what its change replaced.
    pub shows_replaced: bool,
}

/// Where a page ends, as `after` takes it.
pub fn spell_place(
    Place {
        period: [start, end],
        prefix,
        changes,
    }: Place,
) -> String {
    format!(
        "{}_{}_{changes}_{}_{prefix}",
        start.0,
        end.0,
        prefix.family().keyword()
    )
}

/// Reads what [`spell_place`] wrote.
pub fn parse_place(text: &str) -> Option<Place> {
    let mut parts = text.split('_');
    let [start, end, changes] = [(); 3].map(|()| parts.next()?.parse::<u64>().ok());
    let family = Family::named(parts.next()?)?;
    let prefix = Destination::parse(family, parts.next()?).filter(|_| parts.next().is_none())?;
    Some(Place {
        period: [Time(start?), Time(end?)],
        prefix,
        changes: changes?,
    })
}

fn op(change: &PastChange) -> &'static str {
    if change.is_withdrawal {
        "withdraw"
    } else {
        "announce"
    }
}

/// One way to write changes.
trait Layout: Send + 'static {
    /// Whether it says which path was the best.
    fn shows_best(&self) -> bool {
        false
    }

    fn begin(&mut self, _out: &mut Vec<u8>) {}

    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError>;

    /// `next_after` is the end of the page, if another follows.
    fn end(&mut self, _out: &mut Vec<u8>, _next_after: Option<Place>) {}
}

struct Walk<L> {
    layout: L,
    request: Request,
    views: ViewHistories,
    /// With how many of the changes of its last step are written.
    view: Option<(Context, Replay, usize)>,
    has_begun: bool,
    written: u64,
    last: Option<Place>,
    /// See [`Layout::end`].
    next_after: Option<Place>,
}

impl<L: Layout> Walk<L> {
    fn new(layout: L, request: &Request, views: ViewHistories) -> Walk<L> {
        Walk {
            layout,
            request: request.clone(),
            views,
            view: None,
            has_begun: false,
            written: 0,
            last: None,
            next_after: None,
        }
    }

    /// Writes what the last step found, or takes another. Returns whether there may be more.
    fn advance(&mut self, out: &mut Vec<u8>) -> Result<bool, ReplyError> {
        let Some((context, replay, taken)) = &mut self.view else {
            let Some(ViewHistory {
                family,
                snapshot,
                source,
            }) = self.views.next()
            else {
                return Ok(false);
            };
            let replay = Replay::new(
                &snapshot,
                source,
                self.request.query.filter.clone(),
                self.layout.shows_best(),
            );
            self.view = Some((Context::new(snapshot, family, 0), replay, 0));
            return Ok(true);
        };
        for change in &replay.found()[*taken..] {
            if Some(self.written) == self.request.query.limit {
                self.next_after = self.last;
                return Ok(false);
            }
            if out.len() >= CHUNK_BYTES {
                return Ok(true);
            }
            self.layout.change(out, context, change)?;
            self.last = Some(change.place);
            self.written += 1;
            *taken += 1;
        }
        *taken = 0;
        if !replay.step(&mut context.snapshot)? {
            self.view = None;
        }
        Ok(true)
    }
}

impl<L: Layout> Reply for Walk<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        if !std::mem::replace(&mut self.has_begun, true) {
            self.layout.begin(out);
        }
        while self.advance(out)? {
            if out.len() >= CHUNK_BYTES || slice.is_over() {
                return Ok(Progress::More);
            }
        }
        self.layout.end(out, self.next_after);
        Ok(Progress::Done)
    }
}

impl Layout for ChangeTotals {
    fn change(
        &mut self,
        _: &mut Vec<u8>,
        _: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        self.add(change);
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<u8>, _: Option<Place>) {
        let json = &mut Json::new(out);
        json.begin_object();
        for (at, &(_, key)) in Self::NAMES.iter().enumerate() {
            json.key(key).value(self.count(at));
        }
        json.end_object().newline();
    }
}

struct Updates;

impl Layout for Updates {
    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        crate::mrt::update::push(out, &context.snapshot, change);
        Ok(())
    }
}

/// The reply to a request for changes. Its limit counts those.
pub fn respond(request: &Request, frame: Frame, views: ViewHistories) -> Box<dyn Reply> {
    match request.format {
        _ if let Some(grouping) = &request.grouping => groups::reply(request, grouping, views),
        _ if request.count => Box::new(Walk::new(ChangeTotals::default(), request, views)),
        Format::Text => Box::new(Walk::new(Text::new(request, frame), request, views)),
        Format::Mrt => Box::new(Walk::new(Updates, request, views)),
        Format::Json | Format::Ndjson => Box::new(Walk::new(
            Lines::new(request, frame, Ndjson),
            request,
            views,
        )),
        Format::Csv => Box::new(Walk::new(Lines::new(request, frame, Csv), request, views)),
        Format::Parquet => {
            let lines = Lines::new(request, frame, Packed);
            parquet::file(
                lines.cells().into_iter(),
                Box::new(Walk::new(lines, request, views)),
            )
        }
    }
}

/// Where the page that a request asks for ends, if another follows.
pub fn end_of_page(request: &Request, views: ViewHistories) -> Result<Option<Place>, ReplyError> {
    let mut walk = Walk::new(ChangeTotals::default(), request, views);
    while walk.advance(&mut Vec::new())? {}
    Ok(walk.next_after)
}
