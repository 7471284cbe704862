//! Counts changes in groups.

use crate::Column;
use rib::Detail;
use std::marker::PhantomData;

use rib::{PastChange, Place, Time};

use super::{Layout, ViewHistories, Walk};
use crate::Selection;
use crate::cells::{Fragment, Line, Lines, Syntax};
use crate::groups::{Counter, Dimension, Grouped, Grouping, Groups, Totals};
use crate::paths::Context;
use crate::reply::{Progress, Reply, ReplyError};

#[derive(Clone, Default)]
struct ChangeTotals {
    announcements: u64,
    withdrawals: u64,
}

impl ChangeTotals {
    fn add(&mut self, change: &PastChange) {
        self.announcements += u64::from(!change.is_withdrawal);
        self.withdrawals += u64::from(change.is_withdrawal);
    }
}

impl Totals for ChangeTotals {
    const NAMES: &[(&str, Fragment)] = &[
        ("changes", key!("changes")),
        ("announcements", key!("announcements")),
        ("withdrawals", key!("withdrawals")),
    ];

    fn size(&self) -> u64 {
        self.announcements + self.withdrawals
    }

    fn count(&self, at: usize) -> u64 {
        [self.size(), self.announcements, self.withdrawals][at]
    }
}

struct InGroups {
    groups: Groups<ChangeTotals>,
    detail: Detail,
}

impl Layout for InGroups {
    fn detail(&self) -> Detail {
        self.detail
    }

    fn change(
        &mut self,
        _: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        self.groups.take(|dimension, column, line| match dimension {
            Dimension::Op => line.word(key!("op"), Some(super::op(change))),
            Dimension::Time(span) => line.time(
                key!("time"),
                Time::of_seconds(change.time.seconds() / span * span),
            ),
            _ if change.is_known => column.write(line, context, &change.row),
            _ => column.write_unknown(line, context, &change.row),
        });
        self.groups.count(|totals| totals.add(change))
    }
}

impl Counter for Walk<InGroups> {
    type Totals = ChangeTotals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        self.fill(&mut Vec::new())
    }

    fn groups(&self) -> &Groups<ChangeTotals> {
        &self.layout.groups
    }
}

fn detail(grouping: &Grouping) -> Detail {
    use Column::*;
    let is_of_key = |column| {
        matches!(
            column,
            Prefix | Length | Rd | Peer | PeerAs | PathId | View | Router | Family
        )
    };
    match grouping
        .dimensions
        .iter()
        .filter_map(|dimension| dimension.column())
        .all(is_of_key)
    {
        true => Detail::Keys,
        false if grouping.reads_best() => Detail::Rivals,
        false => Detail::Paths,
    }
}

/// The groups of the changes of a selection.
pub fn grouped(
    selection: &Selection,
    grouping: &Grouping,
    views: ViewHistories,
) -> impl Lines + use<> {
    let layout = InGroups {
        groups: Groups::new(grouping),
        detail: detail(grouping),
    };
    Grouped {
        grouping: grouping.clone(),
        counter: Walk::new(layout, selection, views),
    }
}

struct InAll<S>(ChangeTotals, PhantomData<S>);

impl<S: Syntax> Layout for InAll<S> {
    fn detail(&self) -> Detail {
        Detail::Keys
    }

    fn change(
        &mut self,
        _: &mut Vec<u8>,
        _: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        self.0.add(change);
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<u8>, _: u64, _: Option<Place>) {
        let mut line = Line::<S>::begin(out);
        self.0.write(&mut line);
        line.end();
    }
}

/// The one line that counts them all.
pub fn count<S: Syntax>(selection: &Selection, views: ViewHistories) -> Box<dyn Reply> {
    Box::new(Walk::new(
        InAll(ChangeTotals::default(), PhantomData::<S>),
        selection,
        views,
    ))
}
