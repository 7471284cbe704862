//! Each change of a span of time, in every format.

mod by_time;
mod gap;
mod groups;
mod lines;
mod sessions;

pub use gap::Gap;
pub use groups::{count, grouped};
pub use lines::{ChangeLayout, Listed};
use rib::Detail;
use rib::{Destination, Family, Filter, PastChange, Place, Replay, Snapshot, StoredChanges, Time};
pub use sessions::{SessionChange, Sessions, Transition};

use crate::paths::Context;
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use crate::{Column, Format, Grouping, Selection, Sink};

/// What is asked of some changes.
#[derive(Clone, Debug)]
pub enum Question {
    /// A line for each.
    Lines(Cells, Sink),
    /// The same lines, in one object that has the gaps too.
    Json(Cells),
    /// A story for people.
    Text,
    /// BGP4MP records.
    Mrt,
    /// How many there are.
    Count,
    /// How many each group has.
    Groups(Grouping, Sink),
}

impl Question {
    /// That of its reply.
    pub fn format(&self) -> Format {
        match self {
            Question::Lines(_, sink) | Question::Groups(_, sink) => (*sink).into(),
            Question::Json(_) | Question::Count => Format::Json,
            Question::Text => Format::Text,
            Question::Mrt => Format::Mrt,
        }
    }
}

/// What the line of a change has besides its time and its `op`.
#[derive(Clone, Debug)]
pub struct Cells {
    /// The columns of its path. `None` is the usual ones.
    pub columns: Option<Vec<Column>>,
    /// Whether it says what it replaced.
    pub shows_replaced: bool,
}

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

/// In which order changes are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By view, family, period and prefix, and then by time. That is how they are stored.
    #[default]
    Prefix,
    /// By time alone.
    Time,
}

/// The changes of a selection, ready to be listed.
pub struct Source<'a> {
    /// Which.
    pub selection: &'a Selection,
    /// In which order.
    pub order: Order,
    /// Begins to read them. Each call gives the same.
    pub open: Box<dyn Fn() -> ViewHistories + Send>,
}

impl Source<'_> {
    /// The reply that gives them to a layout.
    pub fn laid_out(self, layout: impl Layout) -> Box<dyn Reply> {
        match self.order {
            Order::Prefix => Box::new(Walk::new(layout, self.selection, (self.open)())),
            Order::Time => Box::new(by_time::ByTime::new(layout, self.selection, self.open)),
        }
    }
}

/// What a reply says besides its changes.
#[derive(Clone)]
pub struct Frame {
    /// The first time and the last.
    pub times: [Time; 2],
    /// In order.
    pub gaps: Vec<Gap>,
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
pub trait Layout: Send + 'static {
    /// What comes between two.
    const SEPARATOR: &[u8] = b"";

    /// How much it says of a change.
    fn detail(&self) -> Detail {
        Detail::Paths
    }

    /// Writes what comes before the first.
    fn begin(&mut self, _out: &mut Vec<u8>) {}

    /// Writes one.
    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError>;

    /// `next_after` is the end of the page, if another follows.
    fn end(&mut self, _out: &mut Vec<u8>, _changes: u64, _next_after: Option<Place>) {}
}

/// The reply that gives the changes of a selection to a layout. The limit counts changes.
struct Walk<L> {
    layout: L,
    filter: Filter,
    limit: Option<u64>,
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
    /// One before the first change.
    fn new(layout: L, selection: &Selection, views: ViewHistories) -> Walk<L> {
        Walk {
            layout,
            filter: selection.query.filter.clone(),
            limit: selection.query.limit,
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
            let replay = Replay::new(&snapshot, source, self.filter.clone(), self.layout.detail());
            self.view = Some((Context::new(snapshot, family, 0), replay, 0));
            return Ok(true);
        };
        for change in &replay.found()[*taken..] {
            if Some(self.written) == self.limit {
                self.next_after = self.last;
                return Ok(false);
            }
            if out.len() >= CHUNK_BYTES {
                return Ok(true);
            }
            out.extend_from_slice(if self.written > 0 { L::SEPARATOR } else { b"" });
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
        self.layout.end(out, self.written, self.next_after);
        Ok(Progress::Done)
    }
}

/// The layout that writes nothing.
struct Skipped;

impl Layout for Skipped {
    fn detail(&self) -> Detail {
        Detail::Keys
    }

    fn change(&mut self, _: &mut Vec<u8>, _: &Context, _: &PastChange) -> Result<(), ReplyError> {
        Ok(())
    }
}

/// Finds where a page ends, before it is written.
pub struct PageSearch(Walk<Skipped>);

impl PageSearch {
    /// One for a selection that has a limit.
    pub fn new(selection: &Selection, views: ViewHistories) -> PageSearch {
        PageSearch(Walk::new(Skipped, selection, views))
    }

    /// Goes on for about a millisecond.
    pub fn step(&mut self) -> Result<Progress, ReplyError> {
        self.0.fill(&mut Vec::new())
    }

    /// Once it is done, the end of the page, if another follows.
    pub fn next_after(&self) -> Option<Place> {
        self.0.next_after
    }
}
