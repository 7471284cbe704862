//! One vty client.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use render::{CHUNK_BYTES, CHUNK_CAPACITY, Progress, Reply, ReplyError};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;

use crate::command::{self, Failure, MOST_COMMAND_BYTES, Status};
use crate::daemon::{Daemon, StopSignal};
use crate::pump::Pump;

struct Connection {
    stream: UnixStream,
    /// Replies that are not sent yet. Those of commands that arrived together leave together.
    output: Vec<u8>,
    /// When this task last let others run.
    turn_began: Instant,
    /// Keeps the daemon from exiting until a long reply has its status.
    stop: Option<StopSignal>,
}

/// Answers commands until the client leaves.
pub async fn serve(stream: UnixStream, daemon: Arc<Daemon>) -> io::Result<()> {
    // With room for a few chunks, the next one is rendered while the client reads the last.
    socket2::SockRef::from(&stream).set_send_buffer_size(2 * CHUNK_CAPACITY)?;
    let mut connection = Connection { stream, output: Vec::new(), turn_began: Instant::now(), stop: None };
    let mut input = Vec::with_capacity(2 * MOST_COMMAND_BYTES);
    // Whether the input is the rest of a command that was refused as too long.
    let mut skipping = false;
    while connection.stream.read_buf(&mut input).await? > 0 {
        let mut taken = 0;
        connection.turn_began = Instant::now();
        while let Some(length) = input[taken..].iter().position(|&byte| byte == 0) {
            if !std::mem::take(&mut skipping) {
                connection.answer(&daemon, &input[taken..taken + length]).await?;
            }
            taken += length + 1;
        }
        input.drain(..taken);
        if input.len() >= MOST_COMMAND_BYTES || skipping {
            if !std::mem::replace(&mut skipping, true) {
                connection.finish(Err(Failure::too_long()));
            }
            input.clear();
        }
        connection.flush().await?;
    }
    Ok(())
}

impl Connection {
    async fn answer(&mut self, daemon: &Daemon, line: &[u8]) -> io::Result<()> {
        let line = str::from_utf8(line).map_err(|_| Failure::new(Status::Unknown, "% The command is not valid UTF-8"));
        let outcome = match line.and_then(|line| command::execute(daemon, line)) {
            Ok((reply, _)) => self.send(reply, daemon).await?,
            Err(failure) => Err(failure),
        };
        self.finish(outcome);
        if self.output.len() >= CHUNK_BYTES / 2 || self.turn_began.elapsed() > Duration::from_millis(1) {
            self.flush().await?;
            tokio::task::yield_now().await;
            self.turn_began = Instant::now();
        }
        Ok(())
    }

    /// Leaves a short reply in the output, and sends a long one.
    async fn send(&mut self, mut reply: Box<dyn Reply>, daemon: &Daemon) -> io::Result<Result<(), Failure>> {
        let pump = match reply.fill(&mut self.output) {
            Ok(Progress::More) => Pump::new(reply, std::mem::take(&mut self.output)),
            ended => return Ok(ended.map(drop).map_err(|error| Failure::cut(&error))),
        };
        let stop = self.stop.insert(daemon.stop_signal());
        tokio::select! {
            biased;
            () = stop.raised() => Ok(Err(Failure::cut(&ReplyError::Stopped))),
            outcome = Self::send_chunks(&mut self.stream, pump) => outcome,
        }
    }

    async fn send_chunks(stream: &mut UnixStream, mut pump: Pump) -> io::Result<Result<(), Failure>> {
        while let Some(chunk) = poll_fn(|context| pump.poll_chunk(context)).await {
            // A search that finds nothing writes nothing, and must still notice that its client is gone.
            if stream.ready(Interest::WRITABLE).await?.is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            match chunk {
                Ok(chunk) => stream.write_all(&chunk).await?,
                Err(error) => return Ok(Err(Failure::cut(&error))),
            }
        }
        Ok(Ok(()))
    }

    /// Ends a reply. vtysh takes a closed socket for success, so a failure must be said.
    fn finish(&mut self, outcome: Result<(), Failure>) {
        let mut status = Status::Success;
        if let Err(failure) = outcome {
            self.output.extend_from_slice(failure.for_vty().as_bytes());
            status = failure.status;
        }
        self.output.extend_from_slice(&[0, 0, 0, status as u8]);
    }

    async fn flush(&mut self) -> io::Result<()> {
        // Clients need the four bytes that end a reply in one piece, and a long write may be split anywhere.
        let last = self.output.len().saturating_sub(if self.output.len() > 4096 && self.ends_a_reply() {
            4
        } else {
            usize::MAX
        });
        self.stream.write_all(&self.output[..last]).await?;
        self.stream.write_all(&self.output[last..]).await?;
        self.output.clear();
        self.stop = None;
        Ok(())
    }

    fn ends_a_reply(&self) -> bool {
        matches!(self.output[..], [.., 0, 0, 0, _])
    }
}
