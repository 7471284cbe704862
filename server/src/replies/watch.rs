//! Takes replies away from clients that have stalled.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use query::ReplyError;
use rib::Rib;
use tracing::warn;

use super::{Replies, Slot};
use crate::counters::Counters;
use crate::settings::Settings;

const ROUND: Duration = Duration::from_millis(50);
/// A client that has read something within this time is not blamed for what all hold together.
const BLAMELESS: Duration = Duration::from_secs(1);

/// However small the budget, readers may hold this much of old views and peers, which is a few thousand of each.
const LEAST_CATALOG_BUDGET: usize = 4 << 20;

impl Slot {
    fn idle_time(&self) -> Duration {
        Duration::from_millis(self.idle.load(Ordering::Relaxed))
    }
}

fn abort(counters: &Counters, slot: &Slot, cause: ReplyError) {
    counters.note_abort(&cause);
    slot.abort(cause.clone());
    warn!("aborted the reply to {}: {cause}", slot.client.name);
}

pub fn watch_for_ever(
    replies: &Replies,
    counters: &Counters,
    settings: impl Fn() -> Arc<Settings>,
) {
    loop {
        replies
            .has_slots
            .wait_while(&mut replies.slots.lock(), |slots| slots.is_empty());
        let began = Instant::now();
        std::thread::sleep(ROUND);
        let (limits, passed) = (&settings().limits, began.elapsed().as_millis() as u64);
        let mut slots: Vec<Arc<Slot>> = replies
            .slots
            .lock()
            .values()
            .filter_map(Weak::upgrade)
            .collect();
        // A reply that is locked is being rendered.
        slots.retain(|slot| slot.reply.try_lock().is_none_or(|reply| reply.is_ok()));
        for slot in &slots {
            slot.idle.fetch_add(passed, Ordering::Relaxed);
        }
        for slot in slots.extract_if(.., |slot| slot.idle_time() > limits.stall_timeout) {
            abort(counters, &slot, ReplyError::Stalled);
        }
        // Old paths are spilled, but old views and peers cannot be. Whoever has waited longest holds the oldest.
        let idlest = slots
            .iter()
            .max_by_key(|slot| slot.idle_time())
            .filter(|slot| slot.idle_time() > BLAMELESS);
        if let Some(slot) = idlest.filter(|_| {
            Rib::pinned_catalog_bytes() > limits.snapshot_budget.max(LEAST_CATALOG_BUDGET)
        }) {
            abort(counters, slot, ReplyError::Evicted);
        }
    }
}
