//! The counters of the ledger, which are kept with each change.

use ingest::netlink::request::Target;

use super::record::{Record, Standing};

/// How many prefixes there are of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Those that have a route of ours in the kernel.
    pub installed: u64,
    /// Those of them that are blackholes.
    pub blackhole: u64,
    /// Those of them that an earlier run left, and that no best path has confirmed.
    pub kept: u64,
    /// Those whose change the kernel has refused.
    pub refused: u64,
    /// Those whose change it has yet to be asked for.
    pub waiting: u64,
}

impl Counts {
    pub fn named(self) -> [(&'static str, u64); 5] {
        let Counts {
            installed,
            blackhole,
            kept,
            refused,
            waiting,
        } = self;
        [
            ("installed", installed),
            ("blackhole", blackhole),
            ("kept", kept),
            ("refused", refused),
            ("waiting", waiting),
        ]
    }

    pub(super) fn add(&mut self, record: Record, step: i64) {
        let kinds = [
            (&mut self.installed, record.installed.is_some()),
            (
                &mut self.blackhole,
                record.installed == Some(Target::Blackhole),
            ),
            (&mut self.kept, record.standing == Standing::Kept),
            (&mut self.refused, record.standing == Standing::Refused),
            (
                &mut self.waiting,
                record.standing == Standing::Current && record.wanted != record.installed,
            ),
        ];
        for (count, is_such) in kinds {
            *count = count.saturating_add_signed(step * i64::from(is_such));
        }
    }
}
