//! One vty client.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use render::{CHUNK_BYTES, CHUNK_CAPACITY, Progress, ReplyError};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;

use crate::command::{self, Failure, Status};
use crate::daemon::{Daemon, Phase, StopSignal};
use crate::pump::Pump;
use crate::replies::{Busy, Client, Prepared};
use crate::settings::Limits;

struct Connection {
    stream: UnixStream,
    client: Arc<Client>,
    /// The bytes of the present reply that have left the output.
    streamed: u64,
    /// Replies that are not sent yet. Those of commands that arrived together leave together.
    output: Vec<u8>,
    /// When this task last let others run.
    turn_began: Instant,
    /// Keeps the daemon from exiting until a long reply has its status.
    stop: Option<StopSignal>,
}

/// Ends a reply. vtysh takes a closed socket for success, so a failure must be said.
fn end_reply(output: &mut Vec<u8>, outcome: Result<(), Failure>) -> Status {
    let mut status = Status::Success;
    if let Err(failure) = outcome {
        output.extend_from_slice(failure.for_vty().as_bytes());
        status = failure.status;
    }
    output.extend_from_slice(&[0, 0, 0, status as u8]);
    status
}

/// Answers commands until the client leaves. One beyond the limit on connections has only a moment for each.
pub async fn serve(stream: UnixStream, daemon: Arc<Daemon>) -> io::Result<()> {
    let Some((_permit, is_extra)) = daemon.replies.vty_connections.admit(daemon.settings().limits.max_connections)
    else {
        let mut refusal = Vec::new();
        end_reply(&mut refusal, Err(Busy::connections(&daemon.settings().limits).into()));
        return socket2::SockRef::from(&stream).send(&refusal).map(drop);
    };
    let name = stream
        .peer_cred()
        .ok()
        .and_then(|peer| peer.pid())
        .map_or("a vty client".into(), |pid| format!("the vty client with pid {pid}"));
    let client = Client::new(name, is_extra);

    // With room for a few chunks, the next one is rendered while the client reads the last.
    socket2::SockRef::from(&stream).set_send_buffer_size(2 * CHUNK_CAPACITY)?;
    let mut connection =
        Connection { stream, client, streamed: 0, output: Vec::new(), turn_began: Instant::now(), stop: None };
    let mut input = Vec::with_capacity(16 << 10);
    // Whether the input is the rest of a command that was refused as too long.
    let mut skipping = false;
    while connection.read(&mut input).await? > 0 {
        let (mut taken, limits) = (0, &daemon.settings().limits);
        connection.turn_began = Instant::now();
        while let Some(length) = input[taken..].iter().position(|&byte| byte == 0) {
            if !std::mem::take(&mut skipping) {
                connection.answer(&daemon, limits, &input[taken..taken + length]).await?;
            }
            taken += length + 1;
        }
        input.drain(..taken);
        if input.len() >= limits.max_command || skipping {
            if !std::mem::replace(&mut skipping, true) {
                end_reply(&mut connection.output, Err(Failure::too_long(limits)));
            }
            input.clear();
        }
        connection.flush().await?;
    }
    Ok(())
}

impl Connection {
    async fn read(&mut self, input: &mut Vec<u8>) -> io::Result<usize> {
        let read = self.stream.read_buf(input);
        if self.client.is_extra { tokio::time::timeout(Duration::from_secs(2), read).await? } else { read.await }
    }

    async fn answer(&mut self, daemon: &Daemon, limits: &Limits, line: &[u8]) -> io::Result<()> {
        let (started, waiting) = (Instant::now(), self.output.len() as u64);
        let line = str::from_utf8(line).map_err(|_| Failure::new(Status::Unknown, "% The command is not valid UTF-8"));
        let outcome = match line.and_then(|line| command::execute(daemon, limits, line, None)) {
            Ok(prepared) if prepared.walks && self.client.is_extra => Err(Busy::connections(limits).into()),
            Ok(prepared) => self.send(prepared, daemon, limits).await?,
            Err(failure) => Err(failure),
        };
        let (status, now) = (end_reply(&mut self.output, outcome), Instant::now());
        let bytes = (std::mem::take(&mut self.streamed) + self.output.len() as u64).saturating_sub(waiting);
        daemon.counters.note_request("vty", status as u16, bytes, now - started);
        if self.output.len() >= CHUNK_BYTES / 2 || now - self.turn_began > Duration::from_millis(1) {
            self.flush().await?;
            tokio::task::yield_now().await;
            self.turn_began = Instant::now();
        }
        Ok(())
    }

    /// Leaves a short reply in the output, and sends a long one.
    async fn send(
        &mut self,
        mut prepared: Prepared,
        daemon: &Daemon,
        limits: &Limits,
    ) -> io::Result<Result<(), Failure>> {
        let start = self.output.len();
        match prepared.reply.fill(&mut self.output) {
            Ok(Progress::More) => {}
            ended => return Ok(ended.map(drop).map_err(|error| Failure::cut(&error))),
        }
        let reply = match prepared.walks.then(|| daemon.replies.admit_dump(limits)).transpose() {
            Ok(permit) => daemon.replies.watch(prepared.reply, prepared.footprint, &self.client, permit),
            Err(busy) => {
                self.output.truncate(start);
                return Ok(Err(busy.into()));
            }
        };
        let (pump, stop) = (Pump::new(reply, std::mem::take(&mut self.output)), self.stop.insert(daemon.stop_signal()));
        // The connection stays open after an abort, for the failing status to be read whenever the client wakes.
        tokio::select! {
            biased;
            () = stop.reached(Phase::Cutting) => Ok(Err(Failure::cut(&ReplyError::Stopped))),
            cause = self.client.aborted() => Ok(Err(Failure::cut(&cause))),
            outcome = Self::send_chunks(&mut self.stream, pump, &mut self.streamed) => outcome,
        }
    }

    async fn send_chunks(stream: &mut UnixStream, mut pump: Pump, sent: &mut u64) -> io::Result<Result<(), Failure>> {
        while let Some(chunk) = poll_fn(|context| pump.poll_chunk(context)).await {
            // A search that finds nothing writes nothing, and must still notice that its client is gone.
            if stream.ready(Interest::WRITABLE).await?.is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            match chunk {
                Ok(chunk) => *sent += stream.write_all(&chunk).await.map(|()| chunk.len() as u64)?,
                Err(error) => return Ok(Err(Failure::cut(&error))),
            }
        }
        Ok(Ok(()))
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
        // A connection that falls idle keeps little.
        if self.output.capacity() > CHUNK_CAPACITY {
            self.output = Vec::new();
        }
        Ok(())
    }

    fn ends_a_reply(&self) -> bool {
        matches!(self.output[..], [.., 0, 0, 0, _])
    }
}
