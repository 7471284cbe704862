//! One flat line for each route.

use std::marker::PhantomData;

use query::cells::{Field, Line, Lines, Syntax};
use query::{Grouping, Reply};

use super::Column;
use super::listing::{Layout, Routes};
use super::row::{Place, Row};

struct Listed<'a> {
    routes: Routes<'a>,
    columns: Vec<Column>,
}

/// A line for each route, with the `named` columns or with all.
pub(super) fn lines(routes: Routes<'_>, named: Option<&[Column]>) -> impl Lines {
    Listed {
        routes,
        columns: named
            .filter(|list| !list.is_empty())
            .unwrap_or(Column::ALL)
            .into(),
    }
}

pub(super) fn groups(routes: Routes<'_>, grouping: &Grouping) -> impl Lines {
    let read = |&dimension| {
        Column::ALL
            .iter()
            .copied()
            .find(|column| column.dimension() == dimension)
    };
    let columns = [Column::Prefix]
        .into_iter()
        .chain(grouping.dimensions.iter().filter_map(read))
        .collect();
    query::groups::of_lines(grouping, Listed { routes, columns })
}

impl Lines for Listed<'_> {
    fn fields(&self) -> Vec<Field> {
        self.columns
            .iter()
            .map(|column| Field::new(column.name(), column.kind()))
            .collect()
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        self.routes.laid_out(RouteLayout {
            columns: self.columns,
            syntax: PhantomData::<S>,
        })
    }
}

struct RouteLayout<S> {
    columns: Vec<Column>,
    syntax: PhantomData<S>,
}

impl<S: Syntax> Layout for RouteLayout<S> {
    fn row(&mut self, out: &mut Vec<u8>, place: &Place<'_>, row: &Row<'_>) {
        let mut line = Line::<S>::begin(out);
        self.columns
            .iter()
            .for_each(|column| column.write(&mut line, place, row));
        line.end();
    }
}
