//! Passes a `show` command on to the router, and streams its reply back.

use std::io;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;

use crate::command::{Failure, Status};
use crate::settings::Limits;
use crate::upstream::{Link, LinkError, Piece, SafeShow};

/// The client's side of a reply.
pub struct Downstream<'a> {
    pub stream: &'a mut UnixStream,
    /// Empty at the start. The last piece of the reply is left in it.
    pub output: &'a mut Vec<u8>,
    /// The bytes that have left it.
    pub streamed: &'a mut u64,
}

/// The router's status. Only one piece is held at a time, so a slow client slows the reading.
pub async fn forward(
    link: &mut Link,
    command: &SafeShow,
    client: Downstream<'_>,
    limits: &Limits,
) -> io::Result<Result<u8, Failure>> {
    let mut outcome = link
        .ask(command, client.output, limits.upstream_timeout)
        .await;
    loop {
        match outcome {
            Ok(Piece::More) => {}
            Ok(Piece::Last(status)) => return Ok(Ok(status)),
            Err(cause) => {
                return Ok(Err(failure(
                    &cause,
                    *client.streamed > 0 || !client.output.is_empty(),
                )));
            }
        }
        *client.streamed += client.output.len() as u64;
        let mut piece = std::mem::take(client.output);
        match tokio::time::timeout(limits.stall_timeout, client.stream.write_all(&piece)).await {
            Ok(written) => written?,
            Err(_) => {
                link.close();
                return Ok(Err(Failure::cut(
                    "the client read nothing for the time of --stall-timeout",
                )));
            }
        }
        piece.clear();
        *client.output = piece;
        outcome = link.more(client.output, limits.upstream_timeout).await;
    }
}

fn failure(cause: &LinkError, has_begun: bool) -> Failure {
    if has_begun {
        Failure::cut(cause)
    } else {
        Failure::new(Status::Failed, format!("% No answer: {cause}"))
    }
}
