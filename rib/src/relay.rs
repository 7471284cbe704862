//! Lets one feed apply the batches of the others, while those parse on.
//!
//! Handing the table from core to core for each batch would leave it idle until the next thread has woken, and move its
//! hot lines to the other cache. So whoever has the pen keeps it for a stint. The queue is empty whenever nobody has it.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::Batch;
use crate::turns::Turns;

/// About 10 ms of work, so that the pen is not idle while the scheduler keeps the parsing thread waiting.
const MOST_QUEUED: usize = 32;
const MOST_SPARE: usize = 3;
/// For so many batches, the thread that applies them reads none of its own connections.
const STINT: usize = 512;

#[derive(Default)]
struct Queue {
    /// Whether a thread has the pen, and will apply whatever is left here.
    is_open: bool,
    batches: VecDeque<Batch>,
    /// Empty ones, whose memory serves again.
    spare: Vec<Batch>,
}

#[derive(Default)]
pub(crate) struct Relay {
    queue: Mutex<Queue>,
    has_room: Condvar,
}

impl Relay {
    /// Leaves a batch to the thread that has the pen, if one takes it. It gets an empty one in return.
    fn leave(&self, batch: &mut Batch) -> bool {
        let mut queue = self.queue.lock();
        self.has_room.wait_while(&mut queue, |queue| {
            queue.is_open && queue.batches.len() >= MOST_QUEUED
        });
        if queue.is_open {
            let mut spare = queue.spare.pop().unwrap_or_default();
            spare.time = batch.time;
            queue.batches.push_back(std::mem::replace(batch, spare));
        }
        queue.is_open
    }

    /// The next batch of the queue. It takes no more once that is empty, or the stint is over.
    fn next(&self, done: Option<Batch>, is_over: bool) -> Option<Batch> {
        let mut queue = self.queue.lock();
        queue.spare.extend(done);
        let next = queue.batches.pop_front();
        queue.is_open &= next.is_some() && !is_over;
        if !queue.is_open || queue.batches.len() == MOST_QUEUED / 2 {
            self.has_room.notify_all();
        }
        if next.is_none() {
            queue.spare.truncate(MOST_SPARE);
        }
        next
    }

    /// Has a batch applied before anything else that its thread does to the table.
    pub fn post(&self, turns: &Turns, batch: &mut Batch) {
        batch.prepare();
        if self.leave(batch) {
            return;
        }
        turns.with_pen(|| {
            self.queue.lock().is_open = true;
            turns.apply(batch, |_| ());
            let mut done = None;
            for applied in 1.. {
                let Some(next) = self.next(done.take(), applied >= STINT) else {
                    return;
                };
                turns.apply(&next, |_| ());
                done.insert(next).clear();
            }
        });
    }
}
