//! A line for each path, and the line that only counts them.

use std::marker::PhantomData;

use rib::{Count, Destination, Family, PerFamily, Row, Snapshots};

use crate::cells::{Cells, Field, Line, Lines, Syntax};
use crate::page::Page;
use crate::paths::{Columns, Context, Each, Layout, Source};
use crate::reply::chain;
use crate::text::push_destination;
use crate::{Column, Refusal, Reply, Selection, Sink};

struct PathLayout<S> {
    columns: Columns,
    /// The cell of the last prefix with several rows, if that is the first column.
    prefix: Option<(Destination, Cells)>,
    syntax: PhantomData<S>,
}

impl<S> PathLayout<S> {
    fn new(columns: Columns) -> PathLayout<S> {
        PathLayout {
            columns,
            prefix: None,
            syntax: PhantomData,
        }
    }
}

impl<S: Syntax> Layout for PathLayout<S> {
    fn shows_best(&self) -> bool {
        self.columns.shows_best()
    }

    fn fork(&self) -> Option<Self> {
        Some(PathLayout::new(self.columns.clone()))
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, _: &[Row]) {
        let mut line = Line::<S>::begin(out);
        let written = match &self.prefix {
            Some((prefix, cell)) if *prefix == row.path.prefix => {
                line.repeat(cell);
                1
            }
            _ if !row.closes && self.columns.list[0] == Column::Prefix => {
                line.text(key!("prefix"), Some(row.path.prefix), push_destination);
                self.prefix = line.cells().map(|cell| (row.path.prefix, cell));
                1
            }
            _ => 0,
        };
        self.columns.write_from(written, &mut line, context, row);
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
        self.shared.fields().collect()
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
