//! A line for each difference, and the line that only counts them.

use std::marker::PhantomData;

use rib::{Destination, Family};

use super::{Diff, Difference, Layout, Op, Walk};
use crate::cells::{Field, Kind, Line, Lines, Syntax};
use crate::paths::Columns;
use crate::text::push_destination;
use crate::{Column, Reply, ReplyError};

/// What a reply shows of a difference.
#[derive(Clone)]
pub struct Shown {
    /// Whether a prefix does not tell its family.
    pub names_family: bool,
    has_distinguishers: bool,
    /// Those of each side: the peer, and what is compared.
    pub columns: Columns,
}

impl Shown {
    pub(super) fn new(families: &[Family], compared: &[Column]) -> Shown {
        let others = compared
            .iter()
            .filter(|column| !matches!(column, Column::Prefix | Column::Rd | Column::Peer));
        Shown {
            names_family: families.len() > 1 && families.iter().any(|family| !family.is_unicast()),
            has_distinguishers: families.iter().any(|family| family.has_distinguishers()),
            columns: Columns::listed([Column::Peer].into_iter().chain(others.copied()).collect()),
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

/// The totals, by [`Op`].
struct InAll<S>([u64; 3], PhantomData<S>);

impl<S: Syntax> Layout for InAll<S> {
    fn difference(
        &mut self,
        _: &mut Vec<u8>,
        difference: &Difference<'_>,
    ) -> Result<(), ReplyError> {
        self.0[difference.op as usize] += 1;
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<u8>, _: Option<Destination>) {
        let mut line = Line::<S>::begin(out);
        for (key, total) in [key!("onlyHere"), key!("onlyThere"), key!("different")]
            .into_iter()
            .zip(self.0)
        {
            line.number(key, Some(total));
        }
        line.end();
    }
}

/// The one line that counts them.
pub fn count<S: Syntax>(diff: Diff) -> Box<dyn Reply> {
    Box::new(Walk::new(diff, InAll([0; 3], PhantomData::<S>)))
}
