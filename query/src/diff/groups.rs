//! Counts differences, in all or in groups.

use std::marker::PhantomData;

use rib::Destination;

use super::{Diff, Difference, Layout, Op, Walk};
use crate::cells::{Fragment, Line, Lines, Syntax};
use crate::groups::{Counter, Grouped, Groups, Totals};
use crate::{Dimension, Grouping, Progress, Reply, ReplyError};

/// By [`Op`].
#[derive(Clone, Default)]
struct DifferenceTotals([u64; 3]);

impl Totals for DifferenceTotals {
    const NAMES: &[(&str, Fragment)] = &[
        ("onlyHere", key!("onlyHere")),
        ("onlyThere", key!("onlyThere")),
        ("different", key!("different")),
    ];

    fn size(&self) -> u64 {
        self.0.iter().sum()
    }

    fn count(&self, at: usize) -> u64 {
        self.0[at]
    }
}

struct InAll<S>(DifferenceTotals, PhantomData<S>);

impl<S: Syntax> Layout for InAll<S> {
    fn difference(
        &mut self,
        _: &mut Vec<u8>,
        difference: &Difference<'_>,
    ) -> Result<(), ReplyError> {
        self.0.0[difference.op as usize] += 1;
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<u8>, _: Option<Destination>) {
        let mut line = Line::<S>::begin(out);
        self.0.write(&mut line);
        line.end();
    }
}

/// The one line that counts them.
pub fn count<S: Syntax>(diff: Diff) -> Box<dyn Reply> {
    Box::new(Walk::new(
        diff,
        InAll(DifferenceTotals::default(), PhantomData::<S>),
    ))
}

struct InGroups(Groups<DifferenceTotals>);

impl Layout for InGroups {
    fn difference(
        &mut self,
        _: &mut Vec<u8>,
        &Difference {
            op,
            sides: [here, there],
            ..
        }: &Difference<'_>,
    ) -> Result<(), ReplyError> {
        let Some(found) = here.or(there) else {
            return Ok(());
        };
        self.0.take(|dimension, column, line| match dimension {
            Dimension::Op => line.word(key!("op"), Some(Op::NAMES[op as usize])),
            _ => column.write(line, found.context, found.row),
        });
        self.0.count(|totals| totals.0[op as usize] += 1)
    }
}

impl Counter for Walk<InGroups> {
    type Totals = DifferenceTotals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        self.fill(&mut Vec::new())
    }

    fn groups(&self) -> &Groups<DifferenceTotals> {
        &self.layout.0
    }
}

/// The groups of the differences, each by its path here, or by that there if it has no other.
pub fn grouped(diff: Diff, grouping: &Grouping) -> impl Lines + use<> {
    Grouped {
        grouping: grouping.clone(),
        counter: Walk::new(diff, InGroups(Groups::new(grouping))),
    }
}
