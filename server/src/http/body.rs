//! A reply as an HTTP body.
//!
//! A reply has one buffer. It is lent to the connection and comes back when the socket has taken all
//! of it, and only then is more rendered. So the client's pace drives the walk, and a client that
//! hangs up drops the body, and with it the snapshot.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use axum::body::Body;
use bytes::Bytes;
use http_body::Frame;
use parking_lot::Mutex;
use render::{CHUNK_CAPACITY, Progress, Reply, ReplyError};

/// Renders the first chunk at once, so that an early failure is an error status and a short reply has a length.
pub fn stream(mut reply: Box<dyn Reply>) -> Result<Body, ReplyError> {
    let mut buffer = Vec::with_capacity(CHUNK_CAPACITY >> 6);
    Ok(match reply.fill(&mut buffer)? {
        Progress::Done => Body::from(buffer),
        Progress::More => {
            let shelf = Arc::new(Mutex::new(Shelf { buffer: Some(buffer), waiting: None }));
            Body::new(Streamed { reply: Some(reply), shelf })
        }
    })
}

/// Where the buffer lies between loans.
struct Shelf {
    buffer: Option<Vec<u8>>,
    waiting: Option<Waker>,
}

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
        shelf.buffer = Some(std::mem::take(&mut self.buffer));
        if let Some(waker) = shelf.waiting.take() {
            waker.wake();
        }
    }
}

struct Streamed {
    /// `None` once it is done.
    reply: Option<Box<dyn Reply>>,
    shelf: Arc<Mutex<Shelf>>,
}

impl http_body::Body for Streamed {
    type Data = Bytes;
    type Error = ReplyError;

    /// After an error hyper closes the connection without the last chunk, which clients report.
    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, ReplyError>>> {
        let this = self.get_mut();
        let Some(reply) = &mut this.reply else { return Poll::Ready(None) };
        let mut shelf = this.shelf.lock();
        let Some(buffer) = &mut shelf.buffer else {
            shelf.waiting = Some(context.waker().clone());
            return Poll::Pending;
        };
        if buffer.is_empty() && reply.fill(buffer)? == Progress::Done {
            this.reply = None;
        }
        let Some(buffer) = shelf.buffer.take_if(|buffer| !buffer.is_empty()) else {
            // A search that found nothing in its time slice lets other tasks run.
            context.waker().wake_by_ref();
            return Poll::Pending;
        };
        drop(shelf);
        Poll::Ready(Some(Ok(Frame::data(Bytes::from_owner(Loan { buffer, shelf: this.shelf.clone() })))))
    }
}
