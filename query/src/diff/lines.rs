//! A line for each difference.

use std::marker::PhantomData;

use super::Shown;
use super::{Diff, Difference, Layout, Op, Walk};
use crate::cells::{Field, Kind, Line, Lines, Syntax};
use crate::text::push_destination;
use crate::{Reply, ReplyError};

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
