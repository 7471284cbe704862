//! Renders a long reply one chunk ahead of its client, off the threads that serve sockets.
//!
//! A reply has two buffers. While the socket takes one, the other is filled on the pool of render
//! threads, where replies take turns chunk by chunk. A buffer is filled again only once all of it has
//! been sent. So the client's pace drives the walk, and dropping the pump ends it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use parking_lot::Mutex;
use render::{CHUNK_CAPACITY, Progress, Reply, ReplyError};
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
        if buffer.capacity() == CHUNK_CAPACITY && buffers.len() < 4 {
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

type Rendered = (Box<dyn Reply>, Loan, Result<Progress, ReplyError>);

/// The chunks of a reply.
pub struct Pump {
    /// The reply, while it has more to give and waits for a buffer.
    idle: Option<Box<dyn Reply>>,
    rendering: Option<JoinHandle<Rendered>>,
    shelf: Arc<Mutex<Shelf>>,
    /// A chunk that was filled before the pump took over.
    first: Option<Loan>,
}

impl Pump {
    /// Goes on with a reply whose start is in `first`.
    pub fn new(reply: Box<dyn Reply>, first: Vec<u8>) -> Pump {
        let shelf = Arc::new(Mutex::new(Shelf { buffers: vec![Vec::new()], waiting: None }));
        Pump { idle: Some(reply), rendering: None, first: Some(Loan { buffer: first, shelf: shelf.clone() }), shelf }
    }

    fn render_if_possible(&mut self, context: &Context<'_>) {
        let mut shelf = self.shelf.lock();
        let Some(mut reply) = self.idle.take_if(|_| !shelf.buffers.is_empty()) else {
            shelf.waiting = self.idle.is_some().then(|| context.waker().clone());
            return;
        };
        let mut chunk = Loan { buffer: shelf.buffers.pop().unwrap_or_default(), shelf: self.shelf.clone() };
        drop(shelf);
        if chunk.buffer.capacity() < CHUNK_CAPACITY {
            chunk.buffer = spare::take();
        }
        self.rendering = Some(tokio::task::spawn_blocking(move || {
            let progress = reply.fill(&mut chunk.buffer);
            (reply, chunk, progress)
        }));
    }

    /// The next chunk, which is empty if a search found nothing in its time slice. It must be dropped once sent.
    pub fn poll_chunk(&mut self, context: &mut Context<'_>) -> Poll<Option<Result<Bytes, ReplyError>>> {
        self.render_if_possible(context);
        if let Some(first) = self.first.take() {
            return Poll::Ready(Some(Ok(Bytes::from_owner(first))));
        }
        let Some(rendering) = &mut self.rendering else {
            return if self.idle.is_some() { Poll::Pending } else { Poll::Ready(None) };
        };
        let rendered = ready!(Pin::new(rendering).poll(context));
        self.rendering = None;
        let (reply, chunk, progress) = rendered.map_err(|_| ReplyError::Stopped)?;
        if progress? == Progress::More {
            self.idle = Some(reply);
            self.render_if_possible(context);
        }
        Poll::Ready(Some(Ok(Bytes::from_owner(chunk))))
    }
}
