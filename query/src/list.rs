//! A line for each path, and the line that only counts them.

use std::cell::LazyCell;
use std::marker::PhantomData;
use std::ops::Range;

use rib::{Count, Family, PerFamily, Row, Snapshots};

use crate::cells::{Earlier, Field, Line, Lines, Position, Syntax};
use crate::page::Page;
use crate::paths::{Basis, Columns, Context, Each, Layout, Source};
use crate::reply::chain;
use crate::{Column, Refusal, Reply, Selection, Sink};

/// Peers beyond this many share their places in a run's memory.
const MOST_PEERS_REMEMBERED: usize = 256;

/// Neighbouring columns that depend on the same thing, and so are repeated together.
struct Run {
    places: Range<usize>,
    basis: Basis,
    /// The last cells of each peer, or of the last prefix. A peer often gives its next prefix the same attributes.
    earlier: Vec<Earlier>,
}

fn runs(columns: &Columns) -> Vec<Run> {
    let mut end = 0;
    let run = |alike: &[Column]| {
        end += alike.len();
        Run {
            places: end - alike.len()..end,
            basis: alike[0].basis(),
            earlier: Vec::new(),
        }
    };
    columns
        .list
        .chunk_by(|one, next| one.basis() == next.basis())
        .map(run)
        .collect()
}

struct PathLayout<S> {
    columns: Columns,
    runs: Vec<Run>,
    lines: u32,
    syntax: PhantomData<S>,
}

impl<S> PathLayout<S> {
    fn new(columns: Columns) -> PathLayout<S> {
        PathLayout {
            runs: runs(&columns),
            columns,
            lines: 0,
            syntax: PhantomData,
        }
    }
}

impl<S: Syntax> Layout for PathLayout<S> {
    const SHOWS_ALL_PATHS: bool = false;

    fn shows_best(&self) -> bool {
        self.columns.shows_best()
    }

    fn fork(&self) -> Option<Self> {
        Some(PathLayout::new(self.columns.clone()))
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let mut line = Line::<S>::begin(out);
        let attrs = LazyCell::new(|| context.snapshot.attrs(row.path.attrs));
        let peer = row.path.peer.index();
        self.lines = self.lines.wrapping_add(1);
        let at = Position {
            chunk: context.chunk,
            line: self.lines,
        };
        for run in &mut self.runs {
            let slot = if run.basis == Basis::Prefix {
                0
            } else {
                peer % MOST_PEERS_REMEMBERED
            };
            let key = match run.basis {
                Basis::Prefix => Some([context.written.prefixes + u64::from(row.opens), 0]),
                Basis::Peer => Some([0, peer as u64]),
                Basis::Attributes => Some([row.path.attrs.number(), peer as u64]),
                Basis::Path => None,
            };
            if let (Some(key), Some(earlier)) = (key, run.earlier.get(slot))
                && line.repeat(earlier, at, key)
            {
                continue;
            }
            let mark = line.mark();
            self.columns
                .write_some(run.places.clone(), &mut line, context, row, &attrs);
            if let Some(key) = key {
                if run.earlier.len() <= slot {
                    run.earlier.resize(slot + 1, Earlier::default());
                }
                run.earlier[slot] = line.since(mark, at, key);
            }
        }
        line.end();
    }
}

/// In which order the rows of several tables come.
enum Order {
    ByTable(Each<Source>),
    /// So that a page can end at a prefix.
    ByPrefix(Page, Family),
}

/// The paths of a selection.
pub struct Paths {
    order: Order,
    /// The columns of each family, where rows have keys.
    own: PerFamily<Option<Columns>>,
    /// Those of all families, where they have none.
    shared: Columns,
}

impl Paths {
    /// Those with the `named` columns, or with the usual ones.
    pub fn new(
        selection: &Selection,
        named: Option<&[Column]>,
        sink: Sink,
        snapshots: Snapshots,
    ) -> Result<Paths, Refusal> {
        let asked = selection.families.list();
        // People read CSV, and programs want a schema that does not depend on the table.
        let families: Vec<Family> = match sink {
            Sink::Csv if asked.len() > 1 => {
                [&asked[..1], &selection.families_in(snapshots.iter())].concat()
            }
            _ => asked.into(),
        };
        Ok(Paths {
            own: PerFamily::from_fn(|family| {
                asked
                    .contains(&family)
                    .then(|| Columns::of(selection, named, family))
            }),
            shared: Columns::shared(selection, named, &families),
            order: match asked {
                &[family] if selection.views.are_several() && selection.query.limit.is_some() => {
                    Order::ByPrefix(Page::new(selection, snapshots)?, family)
                }
                _ => Order::ByTable(selection.open_all(snapshots)?),
            },
        })
    }
}

impl Lines for Paths {
    fn fields(&self) -> Vec<Field> {
        let mut fields: Vec<Field> = self.shared.fields().collect();
        for run in runs(&self.shared) {
            fields[run.places.start].begins_run = true;
        }
        fields
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        let Paths { order, own, shared } = self;
        let columns = move |family: Family| {
            own[family]
                .as_ref()
                .filter(|_| S::HAS_KEYS)
                .unwrap_or(&shared)
                .clone()
        };
        match order {
            Order::ByPrefix(page, family) => page.listed::<S>(columns(family)),
            Order::ByTable(tables) => chain(tables.map(move |source| {
                let layout = PathLayout::<S>::new(columns(source.context.family));
                source.laid_out(layout)
            })),
        }
    }
}

/// The line that says how many prefixes and paths there are.
pub fn write_count<S: Syntax>(out: &mut Vec<u8>, count: &Count) {
    let mut line = Line::<S>::begin(out);
    line.number(key!("prefixes"), Some(count.prefixes));
    line.number(key!("paths"), Some(count.paths));
    line.end();
}
