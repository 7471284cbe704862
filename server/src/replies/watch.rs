//! Takes replies away from clients that have stalled, or that pin too much of an old table.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use render::ReplyError;
use tracing::warn;

use super::Slot;
use crate::daemon::Daemon;

/// At 100,000 updates a second, readers pin up to 2 MB more in this time.
const ROUND: Duration = Duration::from_millis(10);

fn abort(daemon: &Daemon, slot: &Slot, cause: ReplyError) {
    daemon.counters.note_abort(&cause);
    slot.abort(cause.clone());
    warn!("aborted the reply to {}: {cause}", slot.client.name);
}

/// The place of the reply that pins the most, if all together are over the budget. Among equals it is the oldest.
fn culprit(daemon: &Daemon, slots: &[Arc<Slot>], budget: usize) -> Option<usize> {
    daemon.read(|rib| {
        let is_over = rib.pinned_bytes().saturating_sub(rib.pinned_by(&daemon.replies.excused.lock())) > budget;

        let pinned = |at: usize| (rib.pinned_by(&slots[at].footprint), Reverse(at));
        is_over.then(|| {
            (0..slots.len()).filter(|&at| rib.is_newer_than(&slots[at].footprint)).max_by_key(|&at| pinned(at))
        })?
    })
}

pub fn watch_for_ever(daemon: &Daemon) {
    let replies = &daemon.replies;
    loop {
        replies.has_slots.wait_while(&mut replies.slots.lock(), |slots| slots.is_empty());
        let began = Instant::now();
        std::thread::sleep(ROUND);
        let (limits, passed) = (&daemon.settings().limits, began.elapsed().as_millis() as u64);
        let mut slots: Vec<Arc<Slot>> = replies.slots.lock().values().filter_map(Weak::upgrade).collect();
        // A reply that is locked is being rendered.
        slots.retain(|slot| slot.reply.try_lock().is_none_or(|reply| reply.is_ok()));
        let has_stalled = |slot: &mut Arc<Slot>| {
            Duration::from_millis(slot.idle.fetch_add(passed, Ordering::Relaxed)) > limits.stall_timeout
        };
        slots.extract_if(.., has_stalled).for_each(|slot| abort(daemon, &slot, ReplyError::Stalled));
        while let Some(at) = culprit(daemon, &slots, limits.snapshot_budget) {
            abort(daemon, &slots.remove(at), ReplyError::Evicted);
        }
    }
}
