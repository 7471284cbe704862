//! A reply as an HTTP body.

use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::Body;
use bytes::Bytes;
use http_body::Frame;
use render::{Progress, Reply, ReplyError};

use crate::pump::Pump;

/// Renders the first chunk at once, so that an early failure is an error status and a short reply has a length.
pub fn stream(mut reply: Box<dyn Reply>) -> Result<Body, ReplyError> {
    let mut first = Vec::with_capacity(4096);
    Ok(match reply.fill(&mut first)? {
        Progress::Done => Body::from(first),
        Progress::More => Body::new(Pump::new(reply, first)),
    })
}

impl http_body::Body for Pump {
    type Data = Bytes;
    type Error = ReplyError;

    /// After an error hyper closes the connection without the last chunk, which clients report.
    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, ReplyError>>> {
        self.get_mut().poll_chunk(context).map_ok(Frame::data)
    }
}
