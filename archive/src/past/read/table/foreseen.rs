//! Answers many lookups beforehand, in the order of the files, so that each row group is decoded once.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{Destination, Excerpt, Lost, Span, StoredTable};

use super::Plan;
use super::merge::Merge;

/// What one thread may keep. Lookups beyond it read the files themselves.
const MOST_BYTES: usize = 8 << 20;
/// Fewer are not worth a thread.
const LEAST_PER_THREAD: usize = 16;

/// The paths of each prefix that was looked for. `None` if it has none.
#[derive(Default)]
pub struct Foreseen(HashMap<Destination, Option<Box<Excerpt>>, RandomState>);

impl Foreseen {
    /// Looks for the longest match of each of some targets, which are in order.
    fn look_up(plan: &Arc<Plan>, targets: &[Destination]) -> Result<Foreseen, Lost> {
        let mut table = Merge::new(plan)?;
        let mut foreseen = Foreseen::default();
        let mut bytes = 0;
        for target in targets {
            for prefix in (0..=target.ip().length())
                .rev()
                .map(|length| target.shortened(length))
            {
                // Whoever came by it before has gone on from there.
                if foreseen.0.contains_key(&prefix) || bytes > MOST_BYTES {
                    break;
                }
                let mut excerpt = Excerpt::default();
                table.read(Span::only(prefix), &mut excerpt)?;
                let is_found = !excerpt.is_empty();
                bytes += size_of::<Destination>() + excerpt.bytes();
                foreseen
                    .0
                    .insert(prefix, is_found.then(|| Box::new(excerpt)));
                if is_found {
                    break;
                }
            }
        }
        Ok(foreseen)
    }

    pub fn new(plan: &Arc<Plan>, mut targets: Vec<Destination>) -> Result<Foreseen, Lost> {
        targets.sort_unstable();
        let share = targets
            .len()
            .div_ceil(crate::past::threads())
            .max(LEAST_PER_THREAD);
        let mut all = Foreseen::default();
        for part in crate::past::in_parallel(targets.chunks(share), |targets| {
            Foreseen::look_up(plan, targets)
        }) {
            all.0.extend(part?.0);
        }
        Ok(all)
    }

    /// Adds the paths of a span, if it knows them.
    pub fn read(&self, span: Span, excerpt: &mut Excerpt) -> bool {
        let known = (span.first == span.last)
            .then(|| self.0.get(&span.first))
            .flatten();
        known
            .into_iter()
            .flatten()
            .for_each(|paths| _ = excerpt.append(paths));
        known.is_some()
    }
}
