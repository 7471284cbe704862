//! A change as the flat line of its path, with its time and with what it replaced.

use rib::Detail;
use std::marker::PhantomData;

use rib::{Family, PastChange, PerFamily};

use super::{Cells, Layout, Source};
use crate::cells::{Field, Kind, Line, Lines, Syntax};
use crate::paths::{Columns, Context};
use crate::{Column, Reply, ReplyError, Selection};

struct LineColumns {
    of_path: Columns,
    /// Those of the path that was replaced.
    of_replaced: Option<Columns>,
}

impl LineColumns {
    /// Those of one family, or without one those that all share.
    fn new(selection: &Selection, cells: &Cells, family: Option<Family>) -> LineColumns {
        let named = cells.columns.as_deref();
        let of_path = match family {
            Some(family) => Columns::of(selection, named, family),
            None => Columns::shared(selection, named, selection.families.list()),
        };
        let is_replaced = |column: Column| !column.names_the_path() && !column.is_of_ranking();
        LineColumns {
            of_replaced: cells.shows_replaced.then(|| of_path.only(is_replaced)),
            of_path,
        }
    }
}

/// Writes a line for each change.
pub struct ChangeLayout<S> {
    columns: PerFamily<LineColumns>,
    syntax: PhantomData<S>,
}

impl<S: Syntax> ChangeLayout<S> {
    /// One for the changes of a selection.
    pub fn new(selection: &Selection, cells: &Cells) -> ChangeLayout<S> {
        let of_family = |family| LineColumns::new(selection, cells, S::HAS_KEYS.then_some(family));
        ChangeLayout {
            columns: PerFamily::from_fn(of_family),
            syntax: PhantomData,
        }
    }
}

impl<S: Syntax> Layout for ChangeLayout<S> {
    fn detail(&self) -> Detail {
        let shows_best = self
            .columns
            .0
            .iter()
            .any(|columns| columns.of_path.shows_best());
        if shows_best {
            Detail::Rivals
        } else {
            Detail::Paths
        }
    }

    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        let LineColumns {
            of_path,
            of_replaced,
        } = &self.columns[context.family];
        let mut line = Line::<S>::begin(out);
        line.time(key!("time"), change.time);
        line.word(key!("op"), Some(super::op(change)));
        if change.is_known {
            of_path.write(&mut line, context, &change.row);
        } else {
            of_path.write_unknown(&mut line, context, &change.row);
        }
        if let Some(columns) = of_replaced {
            line.group(
                key!("replaced"),
                change.replaced.as_ref(),
                columns.list.len(),
                |line, row| columns.write(line, context, row),
            );
        }
        line.end();
        Ok(())
    }
}

/// The changes of a selection.
pub struct Listed<'a> {
    /// Which.
    pub source: Source<'a>,
    /// What each line has.
    pub cells: &'a Cells,
}

impl Lines for Listed<'_> {
    fn fields(&self) -> Vec<Field> {
        let LineColumns {
            of_path,
            of_replaced,
        } = LineColumns::new(self.source.selection, self.cells, None);
        let own = [Field::new("time", Kind::Time), Field::new("op", Kind::Text)];
        let replaced = of_replaced
            .iter()
            .flat_map(Columns::fields)
            .map(|field| field.inside("replaced"));
        own.into_iter()
            .chain(of_path.fields())
            .chain(replaced)
            .collect()
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        let layout = ChangeLayout::<S>::new(self.source.selection, self.cells);
        self.source.laid_out(layout)
    }
}
