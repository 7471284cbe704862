//! Counts changes in groups.

use rib::{PastChange, Time};

use super::{Layout, ViewHistories, Walk};
use crate::groups::{self, Counter, Dimension, Grouping, Groups, Totals};
use crate::json::Fragment;
use crate::layout::Context;
use crate::reply::{Progress, Reply, ReplyError};
use crate::request::Request;

#[derive(Default)]
pub(super) struct ChangeTotals {
    announcements: u64,
    withdrawals: u64,
}

impl ChangeTotals {
    pub fn add(&mut self, change: &PastChange) {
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

struct Grouped {
    groups: Groups<ChangeTotals>,
    reads_best: bool,
}

impl Layout for Grouped {
    fn shows_best(&self) -> bool {
        self.reads_best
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

impl Counter for Walk<Grouped> {
    type Totals = ChangeTotals;

    fn count(&mut self) -> Result<Progress, ReplyError> {
        self.fill(&mut Vec::new())
    }

    fn groups(&self) -> &Groups<ChangeTotals> {
        &self.layout.groups
    }
}

pub(super) fn reply(
    request: &Request,
    grouping: &Grouping,
    views: ViewHistories,
) -> Box<dyn Reply> {
    let layout = Grouped {
        groups: Groups::new(grouping),
        reads_best: grouping.reads_best(),
    };
    groups::reply(grouping, request.format, Walk::new(layout, request, views))
}
