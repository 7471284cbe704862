//! Renders a long reply one chunk ahead of its client, off the threads that serve sockets.
//!
//! A reply has two buffers. While the socket takes one, the other is filled on the pool of render
//! threads, where replies take turns chunk by chunk. A buffer is filled again only once all of it has
//! been sent. So the client's pace drives the walk, and dropping the pump ends it.
//!
//! A long reply gets a buffer for each of a few cores, and is filled in parts that are sent in order.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use parking_lot::Mutex;
use query::{CHUNK_BYTES, CHUNK_CAPACITY, Progress, Reply, ReplyError};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

/// A few buffers that outlive their replies, so that each thread's allocator does not keep some of its own.
pub mod spare {
    use super::{CHUNK_CAPACITY, Mutex};

    static BUFFERS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

    pub fn take() -> Vec<u8> {
        let spare = BUFFERS.lock().pop();
        spare.unwrap_or_else(|| Vec::with_capacity(CHUNK_CAPACITY))
    }

    pub fn give_back(mut buffer: Vec<u8>) {
        buffer.clear();
        let mut buffers = BUFFERS.lock();
        if buffer.capacity() == CHUNK_CAPACITY && buffers.len() < 6 {
            buffers.push(buffer);
        }
    }
}

/// Where buffers lie between uses.
#[derive(Default)]
struct Shelf {
    buffers: Vec<Vec<u8>>,
    waiting: Option<Waker>,
}

impl Drop for Shelf {
    fn drop(&mut self) {
        self.buffers.drain(..).for_each(spare::give_back);
    }
}

/// A chunk on its way to the socket.
struct Loan {
    buffer: Vec<u8>,
    shelf: Arc<Mutex<Shelf>>,
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.buffer.clear();
        let mut shelf = self.shelf.lock();
        shelf.buffers.push(std::mem::take(&mut self.buffer));
        if let Some(waker) = shelf.waiting.take() {
            waker.wake();
        }
    }
}

/// A reply has sent this many chunks before it gets more cores, so that one whose client never reads holds two buffers.
const CHUNKS_BEFORE_PARTS: usize = 32;
/// A part is sized to fit one buffer, although its size can only be guessed.
const PART_BYTES: usize = CHUNK_BYTES * 7 / 8;
/// With more, the socket is the limit and the buffers would only take memory.
const MOST_PARTS: usize = 4;

static PARTS_AT_ONCE: LazyLock<usize> = LazyLock::new(|| {
    std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_PARTS)
});

/// Whether something that is filled is the reply itself, or a part that it has given away.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    Whole,
    Part,
}

type Rendered = (Box<dyn Reply>, Loan, Result<Progress, ReplyError>);

fn render(runtime: &Handle, mut reply: Box<dyn Reply>, mut chunk: Loan) -> JoinHandle<Rendered> {
    runtime.spawn_blocking(move || {
        let progress = reply.fill(&mut chunk.buffer);
        (reply, chunk, progress)
    })
}

/// The chunks of a reply.
pub struct Pump {
    /// The reply, while it has more to give and is not being filled.
    idle: Option<Box<dyn Reply>>,
    /// A part that has more to give and waits for a buffer. It comes before all in the queue.
    unfinished: Option<Box<dyn Reply>>,
    /// In the order that they are sent.
    queue: VecDeque<(Piece, JoinHandle<Rendered>)>,
    shelf: Arc<Mutex<Shelf>>,
    /// A chunk that was filled before the pump took over.
    first: Option<Loan>,
    chunks: usize,
    /// That on which it was made. Replies about the past have their own, so that their waiting holds up no other.
    runtime: Handle,
}

impl Pump {
    /// Goes on with a reply whose start is in `first`.
    pub fn new(reply: Box<dyn Reply>, first: Vec<u8>) -> Pump {
        let shelf = Arc::new(Mutex::new(Shelf {
            buffers: vec![Vec::new()],
            waiting: None,
        }));
        let first = Some(Loan {
            buffer: first,
            shelf: shelf.clone(),
        });
        Pump {
            idle: Some(reply),
            unfinished: None,
            queue: VecDeque::new(),
            shelf,
            first,
            chunks: 0,
            runtime: Handle::current(),
        }
    }

    /// A buffer. If there is none, the task is woken when one comes back.
    fn borrow(&self, context: &Context<'_>) -> Option<Loan> {
        let mut shelf = self.shelf.lock();
        shelf.waiting = shelf.buffers.is_empty().then(|| context.waker().clone());
        let buffer = shelf.buffers.pop()?;
        drop(shelf);
        let buffer = if buffer.capacity() < CHUNK_CAPACITY {
            spare::take()
        } else {
            buffer
        };
        Some(Loan {
            buffer,
            shelf: self.shelf.clone(),
        })
    }

    /// Starts one more rendering. `None` if it cannot.
    fn render_next(&mut self, context: &Context<'_>) -> Option<()> {
        if self.unfinished.is_some() {
            let chunk = self.borrow(context)?;
            self.queue.push_front((
                Piece::Part,
                render(&self.runtime, self.unfinished.take()?, chunk),
            ));
            return Some(());
        }
        let may_split = self.chunks >= CHUNKS_BEFORE_PARTS && *PARTS_AT_ONCE > 1;
        let has_work = self.idle.is_some() && (self.queue.is_empty() || may_split);
        let chunk = has_work.then(|| self.borrow(context))??;
        let piece = match self
            .idle
            .as_mut()
            .filter(|_| may_split)
            .and_then(|reply| reply.split(PART_BYTES))
        {
            Some(part) => (Piece::Part, render(&self.runtime, part, chunk)),
            None => (
                Piece::Whole,
                render(
                    &self.runtime,
                    self.idle.take_if(|_| self.queue.is_empty())?,
                    chunk,
                ),
            ),
        };
        self.queue.push_back(piece);
        Some(())
    }

    fn render_what_is_possible(&mut self, context: &Context<'_>) {
        while self.render_next(context).is_some() {}
    }

    /// The next chunk, which is empty if a search found nothing in its time slice. It must be dropped once sent.
    pub fn poll_chunk(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, ReplyError>>> {
        self.render_what_is_possible(context);
        if let Some(first) = self.first.take() {
            return Poll::Ready(Some(Ok(Bytes::from_owner(first))));
        }
        let Some((piece, rendering)) = self.queue.front_mut().filter(|_| self.unfinished.is_none())
        else {
            return if self.idle.is_some() {
                Poll::Pending
            } else {
                Poll::Ready(None)
            };
        };
        let (piece, rendered) = (*piece, ready!(Pin::new(rendering).poll(context)));
        self.queue.pop_front();
        let (reply, chunk, progress) = rendered.map_err(|_| ReplyError::Stopped)?;
        match (progress?, piece) {
            (Progress::More, Piece::Whole) => self.idle = Some(reply),
            (Progress::More, Piece::Part) => self.unfinished = Some(reply),
            (Progress::Done, _) => {}
        }
        self.chunks += 1;
        if self.chunks == CHUNKS_BEFORE_PARTS {
            self.shelf
                .lock()
                .buffers
                .extend((1..*PARTS_AT_ONCE).map(|_| Vec::new()));
        }
        self.render_what_is_possible(context);
        Poll::Ready(Some(Ok(Bytes::from_owner(chunk))))
    }
}
