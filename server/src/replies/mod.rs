//! What clients hold of the daemon: counted places, and the long replies that may pin old tables.

mod gauge;
mod watch;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

pub use gauge::{Gauge, Permit};
use parking_lot::{Condvar, Mutex};
use render::{Progress, Reply, ReplyError};
use rib::Footprint;
use tokio::sync::Notify;
pub use watch::watch_for_ever;

use crate::settings::Limits;

/// One connection, as its replies know it.
#[derive(Default)]
pub struct Client {
    /// How the log names it.
    pub name: String,
    /// Whether it came in beyond the limit, and so gets only what costs nothing.
    pub is_extra: bool,
    /// Why its reply was taken away. Its task is not polling the reply, so it must be told.
    cause: Mutex<Option<ReplyError>>,
    aborted: Notify,
}

impl Client {
    pub fn new(name: String, is_extra: bool) -> Arc<Client> {
        Arc::new(Client { name, is_extra, ..Client::default() })
    }

    /// Waits until its present reply is taken away.
    pub async fn aborted(&self) -> ReplyError {
        loop {
            self.aborted.notified().await;
            if let Some(cause) = self.cause.lock().take() {
                return cause;
            }
        }
    }
}

/// A limit is reached, for now.
#[derive(Debug, thiserror::Error)]
#[error("there are {0} {1}, which is the limit of --{2}; try again shortly")]
pub struct Busy(pub usize, pub &'static str, pub &'static str);

impl Busy {
    pub fn connections(limits: &Limits) -> Busy {
        Busy(limits.max_connections, "connections", "max-connections")
    }
}

/// A long reply, where the watch can reach it.
struct Slot {
    reply: Mutex<Result<Box<dyn Reply>, ReplyError>>,
    footprint: Footprint,
    client: Arc<Client>,
    /// The milliseconds since it was last pulled, as the watch counts them.
    idle: AtomicU64,
}

impl Slot {
    fn abort(&self, cause: ReplyError) {
        let reply = std::mem::replace(&mut *self.reply.lock(), Err(cause.clone()));
        drop(reply);
        *self.client.cause.lock() = Some(cause);
        self.client.aborted.notify_one();
    }
}

#[derive(Default)]
pub struct Replies {
    pub dumps: Gauge,
    pub followers: Gauge,
    pub http_connections: Gauge,
    pub vty_connections: Gauge,
    pub body_bytes: Gauge,
    /// By a number that rises with their start.
    slots: Mutex<BTreeMap<u64, Weak<Slot>>>,
    next_slot: AtomicU64,
    has_slots: Condvar,
    /// What a save in progress holds, for which no client is blamed.
    pub excused: Mutex<Footprint>,
}

struct Watched {
    slot: Arc<Slot>,
    number: u64,
    replies: Arc<Replies>,
    _permit: Option<Permit>,
}

impl Reply for Watched {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.slot.idle.store(0, Ordering::Relaxed);
        self.slot.reply.lock().as_mut().map_err(|cause| cause.clone())?.fill(out)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.replies.slots.lock().remove(&self.number);
    }
}

impl Replies {
    /// A place for one walk of the table.
    pub fn admit_dump(&self, limits: &Limits) -> Result<Permit, Busy> {
        self.dumps.take(1, limits.max_dumps).ok_or(Busy(limits.max_dumps, "dumps under way", "max-dumps"))
    }

    /// The same reply, which can now be taken away from its client.
    pub fn watch(
        self: &Arc<Self>,
        reply: Box<dyn Reply>,
        footprint: Footprint,
        client: &Arc<Client>,
        permit: Option<Permit>,
    ) -> Box<dyn Reply> {
        *client.cause.lock() = None;
        let slot =
            Arc::new(Slot { reply: Mutex::new(Ok(reply)), footprint, client: client.clone(), idle: AtomicU64::new(0) });
        let number = self.next_slot.fetch_add(1, Ordering::Relaxed);
        self.slots.lock().insert(number, Arc::downgrade(&slot));
        self.has_slots.notify_one();
        Box::new(Watched { slot, number, replies: self.clone(), _permit: permit })
    }
}

/// A reply that has not begun.
pub struct Prepared {
    pub reply: Box<dyn Reply>,
    pub format: render::Format,
    pub footprint: Footprint,
    /// Whether it may walk the table. Summaries and metrics do not, and no limit refuses them.
    pub walks: bool,
    /// The worst state of the tables that it shows, if any.
    pub state: Option<rib::Completeness>,
    /// The reason for that, unless the reply itself gives it.
    pub reason: Option<String>,
}

impl Prepared {
    /// One that holds no table.
    pub fn light(reply: Box<dyn Reply>, format: render::Format) -> Prepared {
        Prepared { reply, format, footprint: Footprint::default(), walks: false, state: None, reason: None }
    }

    /// One that walks one table.
    pub fn walk(reply: Box<dyn Reply>, format: render::Format, snapshot: &rib::Snapshot, afi: rib::Afi) -> Prepared {
        let (footprint, state) = (Footprint::of(std::slice::from_ref(snapshot)), Some(snapshot.state(afi)));
        Prepared { reply, format, footprint, walks: true, state, reason: Some(render::reason(snapshot, afi)) }
    }

    pub fn new(request: &render::Request, snapshots: Vec<rib::Snapshot>) -> Result<Prepared, render::Refusal> {
        let footprint = Footprint::of(&snapshots);
        let tables =
            snapshots.iter().flat_map(|snapshot| request.families.list().iter().map(move |&afi| (snapshot, afi)));
        let worst = tables.max_by_key(|(snapshot, afi)| snapshot.state(*afi));
        let state = worst.map(|(snapshot, afi)| snapshot.state(afi));
        let is_in_reply = matches!(request.format, render::Format::Json | render::Format::Text) && !request.count;
        let reason = worst.filter(|_| !is_in_reply).map(|(snapshot, afi)| render::reason(snapshot, afi));
        let reply = render::respond(request, snapshots, crate::daemon::now())?;
        Ok(Prepared { reply, format: request.format, footprint, walks: request.subject.walks(), state, reason })
    }
}
