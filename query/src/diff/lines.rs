//! A line for each difference.

use std::marker::PhantomData;

use rib::Family;

use super::{Compared, Comparison, Diff, Difference, Layout, Op, Walk};
use crate::cells::{Field, Kind, Line, Lines, Syntax};
use crate::paths::Columns;
use crate::text::push_destination;
use crate::{Column, Reply, ReplyError, Selection};

/// What a reply shows of a difference.
#[derive(Clone)]
pub struct Shown {
    /// Whether a prefix does not tell its family.
    pub names_family: bool,
    has_distinguishers: bool,
    /// Those of each side: where its path is from, and what is compared.
    pub columns: Columns,
    /// How many of the first are worth showing even if they are alike.
    pub leading: usize,
}

impl Shown {
    pub(super) fn new(
        here: &Selection,
        comparison: &Comparison,
        families: &[Family],
        compared: &Columns,
    ) -> Shown {
        let mut leading = vec![Column::Peer];
        match &comparison.compared {
            Compared::Columns(named) => leading.extend(
                named
                    .iter()
                    .filter(|column| !matches!(column, Column::Prefix | Column::Rd | Column::Peer)),
            ),
            Compared::Origin => leading.extend([Column::AsPath, Column::OriginAs]),
            Compared::Attributes => leading.push(Column::AsPath),
        }
        leading.extend(
            (here.views.are_several() || comparison.there.views.are_several())
                .then_some(Column::View),
        );
        let is_of_attributes = comparison.compared == Compared::Attributes;
        let others = compared
            .list
            .iter()
            .copied()
            .filter(|&column| is_of_attributes && column != Column::AsPath);
        Shown {
            names_family: families.len() > 1 && families.iter().any(|family| !family.is_unicast()),
            has_distinguishers: families.iter().any(|family| family.has_distinguishers()),
            leading: leading.len(),
            columns: Columns::listed(leading).and_if_present(others),
        }
    }
}

struct DifferenceLayout<S>(Shown, PhantomData<S>);

impl<S: Syntax> Layout for DifferenceLayout<S> {
    fn difference(
        &mut self,
        out: &mut Vec<u8>,
        difference: &Difference<'_>,
    ) -> Result<(), ReplyError> {
        let Shown {
            names_family,
            has_distinguishers,
            columns,
            ..
        } = &self.0;
        let prefix = difference.prefix;
        let mut line = Line::<S>::begin(out);
        line.word(key!("op"), Some(Op::NAMES[difference.op as usize]));
        if *names_family {
            line.word(key!("family"), Some(prefix.family().keyword()));
        }
        line.text(key!("prefix"), Some(prefix), push_destination);
        if *has_distinguishers {
            let distinguisher = prefix
                .family()
                .has_distinguishers()
                .then(|| prefix.distinguisher());
            line.text(key!("rd"), distinguisher, |out, rd| rd.push_text(out));
        }
        for (key, side) in [key!("here"), key!("there")]
            .into_iter()
            .zip(difference.sides)
        {
            line.group(key, side, columns.list.len(), |line, found| {
                columns.write(line, found.context, found.row)
            });
        }
        line.end();
        Ok(())
    }
}

/// The differences of a diff.
pub struct Listed(pub Diff);

impl Lines for Listed {
    fn fields(&self) -> Vec<Field> {
        let shown = &self.0.shown;
        let own = [
            Some("op"),
            shown.names_family.then_some("family"),
            Some("prefix"),
            shown.has_distinguishers.then_some("rd"),
        ];
        let own = own
            .into_iter()
            .flatten()
            .map(|name| Field::new(name, Kind::Text));
        let of_side = |side| shown.columns.fields().map(move |field| field.inside(side));
        own.chain(of_side("here")).chain(of_side("there")).collect()
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        let layout = DifferenceLayout(self.0.shown.clone(), PhantomData::<S>);
        Box::new(Walk::new(self.0, layout))
    }
}
