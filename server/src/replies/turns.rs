//! Places that requests wait for, in the order in which they came. One address cannot take them all.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

type Address = Option<IpAddr>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Waiting,
    Admitted,
}

#[derive(Default)]
struct Queue {
    /// By ticket.
    requests: BTreeMap<u64, (Address, Standing)>,
    next_ticket: u64,
}

impl Queue {
    /// The first that waits and may be admitted.
    fn next(&self, places: usize) -> Option<u64> {
        let share = (places * 3 / 4).max(1);
        let admitted = self
            .requests
            .values()
            .filter(|(_, standing)| *standing == Standing::Admitted);
        let holders: Vec<Address> = admitted.map(|&(address, _)| address).collect();
        let has_room = |address| {
            holders.len() < places
                && holders.iter().filter(|&&holder| holder == address).count() < share
        };
        let mut waiting = self
            .requests
            .iter()
            .filter(|(_, (_, standing))| *standing == Standing::Waiting);
        waiting
            .find(|(_, (address, _))| has_room(*address))
            .map(|(&ticket, _)| ticket)
    }
}

#[derive(Default)]
pub struct Turns {
    queue: Mutex<Queue>,
    changed: Notify,
}

/// A place, or one in the queue for it, until it is dropped.
pub struct Turn {
    turns: Arc<Turns>,
    ticket: u64,
}

impl Turns {
    /// Waits for one of so many places. A request that is dropped meanwhile leaves the queue.
    pub async fn take(self: &Arc<Turns>, address: Address, places: usize) -> Turn {
        let turn = self.join(address);
        loop {
            let changed = self.changed.notified();
            if self.admit(turn.ticket, address, places) {
                self.changed.notify_waiters();
                return turn;
            }
            changed.await;
        }
    }

    fn join(self: &Arc<Turns>, address: Address) -> Turn {
        let mut queue = self.queue.lock();
        let ticket = queue.next_ticket;
        queue.next_ticket += 1;
        queue.requests.insert(ticket, (address, Standing::Waiting));
        Turn {
            turns: self.clone(),
            ticket,
        }
    }

    fn admit(&self, ticket: u64, address: Address, places: usize) -> bool {
        let mut queue = self.queue.lock();
        let is_next = queue.next(places) == Some(ticket);
        if is_next {
            queue.requests.insert(ticket, (address, Standing::Admitted));
        }
        is_next
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.turns.queue.lock().requests.remove(&self.ticket);
        self.turns.changed.notify_waiters();
    }
}
