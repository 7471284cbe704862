//! What clients hold of the daemon: counted places, and the long replies that can be taken away from them.

mod quota;
mod turns;
mod watch;

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Condvar, Mutex};
use query::{Progress, Reply, ReplyError};
pub use quota::{Permit, Quota};
use tokio::sync::Notify;
pub use turns::{Turn, Turns};
pub use watch::watch_for_ever;

use crate::settings::Limits;

/// One connection, as its replies know it.
#[derive(Default)]
pub struct Client {
    /// How the log names it.
    pub name: String,
    /// Where it connects from. `None` at a socket of the host.
    pub address: Option<IpAddr>,
    /// Whether it came in beyond the limit, and so gets only what costs nothing.
    pub is_extra: bool,
    /// Why its reply was taken away. Its task is not polling the reply, so it must be told.
    cause: Mutex<Option<ReplyError>>,
    aborted: Notify,
}

impl Client {
    pub fn new(name: String, is_extra: bool) -> Arc<Client> {
        Arc::new(Client {
            name,
            is_extra,
            ..Client::default()
        })
    }

    pub fn at(address: SocketAddr, is_extra: bool) -> Arc<Client> {
        Arc::new(Client {
            name: address.to_string(),
            address: Some(address.ip()),
            is_extra,
            ..Client::default()
        })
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
    pub dumps: Quota,
    pub followers: Quota,
    pub http_connections: Quota,
    pub vty_connections: Quota,
    pub body_bytes: Quota,
    pub of_the_past: Arc<Turns>,
    /// By a number that rises with their start.
    slots: Mutex<BTreeMap<u64, Weak<Slot>>>,
    next_slot: AtomicU64,
    has_slots: Condvar,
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
        self.slot
            .reply
            .lock()
            .as_mut()
            .map_err(|cause| cause.clone())?
            .fill(out)
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        self.slot.idle.store(0, Ordering::Relaxed);
        let part = self.slot.reply.lock().as_mut().ok()?.split(bytes)?;
        Some(Box::new(WatchedPart {
            part,
            slot: self.slot.clone(),
        }))
    }
}

/// A part may take many chunks, and a client that reads those has not stalled.
struct WatchedPart {
    part: Box<dyn Reply>,
    slot: Arc<Slot>,
}

impl Reply for WatchedPart {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.slot.idle.store(0, Ordering::Relaxed);
        self.part.fill(out)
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
        self.dumps.take(1, limits.max_dumps).ok_or(Busy(
            limits.max_dumps,
            "dumps under way",
            "max-dumps",
        ))
    }

    /// The same reply, which can now be taken away from its client.
    pub fn watch(
        self: &Arc<Self>,
        reply: Box<dyn Reply>,
        client: &Arc<Client>,
        permit: Option<Permit>,
    ) -> Box<dyn Reply> {
        *client.cause.lock() = None;
        let slot = Arc::new(Slot {
            reply: Mutex::new(Ok(reply)),
            client: client.clone(),
            idle: AtomicU64::new(0),
        });
        let number = self.next_slot.fetch_add(1, Ordering::Relaxed);
        self.slots.lock().insert(number, Arc::downgrade(&slot));
        self.has_slots.notify_one();
        Box::new(Watched {
            slot,
            number,
            replies: self.clone(),
            _permit: permit,
        })
    }
}

/// What a reply takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// It reads counters, as summaries and metrics do, and no limit refuses it.
    Light,
    /// It may walk the table.
    Walk,
    /// It walks before its first byte, and may be refused until then.
    Count,
}

impl Work {
    pub fn of(request: &query::Request) -> Work {
        match request.question {
            query::Question::Groups(..) => Work::Count,
            _ if request.walks() => Work::Walk,
            _ => Work::Light,
        }
    }
}

/// A reply that has not begun.
pub struct Prepared {
    pub reply: Box<dyn Reply>,
    pub format: query::Format,

    pub work: Work,
    /// The worst of the tables that it shows, if any, with the caveats of them all.
    pub status: Option<rib::Status>,
    /// Whether the reply itself gives that.
    pub tells_status: bool,
}

impl Prepared {
    /// One that holds no table.
    pub fn light(reply: Box<dyn Reply>, format: query::Format) -> Prepared {
        Prepared {
            reply,
            format,
            work: Work::Light,
            status: None,
            tells_status: false,
        }
    }

    /// One that walks tables, and has no place for their status.
    pub fn walk(
        reply: Box<dyn Reply>,
        format: query::Format,
        status: Option<rib::Status>,
    ) -> Prepared {
        Prepared {
            reply,
            format,
            work: Work::Walk,
            status,
            tells_status: false,
        }
    }

    /// The reply to a request. A document gives its status itself.
    pub fn new(
        request: &query::Request,
        snapshots: rib::Snapshots,
    ) -> Result<Prepared, query::Refusal> {
        let status_of = if request.walks() {
            query::status
        } else {
            rib::Snapshot::status
        };
        let status = request.selection.status(&snapshots, status_of);
        let is_past = snapshots.catalog().time().is_some();
        let reply = render::respond(request, snapshots, crate::clock::now())?;
        Ok(Prepared {
            reply: if is_past {
                crate::past::Batched::around(reply)
            } else {
                reply
            },
            format: request.format(),
            work: Work::of(request),
            status,
            tells_status: request.subject().is_some(),
        })
    }
}
