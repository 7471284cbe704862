//! One vty client.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use query::{CHUNK_BYTES, CHUNK_CAPACITY, Progress, ReplyError};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;

use super::ending::end_reply;
use super::forward::{Downstream, forward};
use super::series::Candidates;
use super::{SOCKET_NAME, ZEBRA_SOCKET_NAME, lookahead};
use crate::command::{self, Failure, Status};
use crate::daemon::{Daemon, Phase, StopSignal};
use crate::pump::Pump;
use crate::replies::{Busy, Client, Prepared, Work};
use crate::settings::Limits;
use crate::upstream::{self, Link, Show};

const MAY_BE_SECRET: &str = "% ribstream passes on only commands that are known to print no password; ask FRR's own socket for this one";

/// Which of FRR's daemons a socket stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Bgpd,
    Zebra,
    /// One of which nothing is mirrored.
    Other,
}

struct Connection {
    stream: UnixStream,
    client: Arc<Client>,
    role: Role,
    /// To the real daemon, if there is one.
    upstream: Option<Link>,
    /// The bytes of the present reply that have left the output.
    streamed: u64,
    /// Replies that are not sent yet. Those of commands that arrived together leave together.
    output: Vec<u8>,
    /// When this task last let others run.
    turn_began: Instant,
    /// Keeps the daemon from exiting until a long reply has its status.
    stop: Option<StopSignal>,
}

/// Starts to serve a client, or refuses it before the next is accepted, so that a crowd cannot use up our files.
pub fn admit(stream: UnixStream, socket_name: Arc<str>, daemon: Arc<Daemon>) {
    let limits = &daemon.settings().limits;
    let Some((permit, is_extra)) = daemon
        .replies
        .vty_connections
        .admit(limits.max_connections, limits.extra_connections)
    else {
        let mut refusal = Vec::new();
        end_reply(&mut refusal, Err(Busy::connections(limits).into()));
        let _ = socket2::SockRef::from(&stream).send(&refusal);
        return;
    };
    tokio::spawn(async move {
        let _ = serve(stream, socket_name, daemon, is_extra).await;
        drop(permit);
    });
}

/// Answers commands until the client leaves. One beyond the limit on connections has only a moment for each.
async fn serve(
    stream: UnixStream,
    socket_name: Arc<str>,
    daemon: Arc<Daemon>,
    is_extra: bool,
) -> io::Result<()> {
    let name = stream
        .peer_cred()
        .ok()
        .and_then(|peer| peer.pid())
        .map_or("a vty client".into(), |pid| {
            format!("the vty client with pid {pid}")
        });
    let client = Client::new(name, is_extra);

    // With room for a few chunks, the next one is rendered while the client reads the last.
    socket2::SockRef::from(&stream).set_send_buffer_size(2 * CHUNK_CAPACITY)?;
    let role = match &*socket_name {
        SOCKET_NAME => Role::Bgpd,
        ZEBRA_SOCKET_NAME if daemon.settings().mirrors_kernel() => Role::Zebra,
        _ => Role::Other,
    };
    let upstream = daemon
        .settings()
        .upstream_vty
        .as_ref()
        .map(|directory| Link::new(directory.join(&*socket_name)));
    // In front of a router, each command is decided on its own. A client beyond the limit may look up nothing.
    let takes_series = role == Role::Bgpd && upstream.is_none() && !is_extra;
    let mut connection = Connection {
        stream,
        client,
        role,
        upstream,
        streamed: 0,
        output: Vec::new(),
        turn_began: Instant::now(),
        stop: None,
    };
    let mut input = Vec::with_capacity(16 << 10);
    // Whether the input is the rest of a command that was refused as too long.
    let mut skipping = false;
    while connection.read(&mut input).await? > 0 {
        let (mut taken, limits) = (0, &daemon.settings().limits);
        connection.turn_began = Instant::now();
        let mut warmed = 0;
        while let Some(length) = memchr::memchr(0, &input[taken..]) {
            if taken >= warmed {
                if takes_series
                    && !skipping
                    && let Some(series) = Candidates::find(&input[taken..], limits.max_command)
                    && let answered @ 1.. = series.answer(&daemon, &mut connection.output)
                {
                    taken += answered;
                    connection.take_turns().await?;
                    continue;
                }
                warmed = taken + lookahead::warm(&daemon, &input[taken..]);
            }
            if !std::mem::take(&mut skipping) {
                connection
                    .answer(&daemon, limits, &input[taken..taken + length])
                    .await?;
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
        if self.client.is_extra {
            tokio::time::timeout(Duration::from_secs(2), read).await?
        } else {
            read.await
        }
    }

    async fn answer(&mut self, daemon: &Daemon, limits: &Limits, line: &[u8]) -> io::Result<()> {
        let started = Instant::now();
        let line = str::from_utf8(line)
            .map_err(|_| Failure::new(Status::Unknown, "% The command is not valid UTF-8"));
        let passed_on = line
            .as_ref()
            .ok()
            .and_then(|line| self.for_router(daemon, limits, line));
        if passed_on.is_some() {
            // Earlier replies must not wait for the router.
            self.flush().await?;
        }
        let waiting = self.output.len() as u64;
        let outcome = match (passed_on, line) {
            // Boxed, or its size would slow every command.
            (Some(command), _) => Box::pin(self.pass_on(&command, daemon, limits)).await?,
            (None, Ok(line)) => self
                .answer_here(daemon, limits, line)
                .await?
                .map(|()| Status::Success as u8),
            (None, Err(failure)) => Err(failure),
        };
        let (status, now) = (end_reply(&mut self.output, outcome), Instant::now());
        let bytes =
            (std::mem::take(&mut self.streamed) + self.output.len() as u64).saturating_sub(waiting);
        daemon
            .counters
            .note_request("vty", status.into(), bytes, now - started);
        self.take_turns().await
    }

    /// Sends the output and lets other tasks run, if either is due.
    async fn take_turns(&mut self) -> io::Result<()> {
        if self.output.len() >= CHUNK_BYTES / 2
            || self.turn_began.elapsed() > Duration::from_millis(1)
        {
            self.flush().await?;
            tokio::task::yield_now().await;
            self.turn_began = Instant::now();
        }
        Ok(())
    }

    fn for_router(&self, daemon: &Daemon, limits: &Limits, line: &str) -> Option<Show> {
        let command = self
            .upstream
            .as_ref()
            .and_then(|_| Show::of(line))
            .filter(|_| line.len() < limits.max_command)?;
        let is_passed_on = match self.role {
            Role::Bgpd => upstream::is_for_router(daemon, command.as_str()),
            Role::Zebra => upstream::is_for_zebra(daemon, command.as_str()),
            Role::Other => true,
        };
        is_passed_on.then_some(command)
    }

    async fn pass_on(
        &mut self,
        command: &Show,
        daemon: &Daemon,
        limits: &Limits,
    ) -> io::Result<Result<u8, Failure>> {
        let Some(command) = command.vetted() else {
            return Ok(Err(Failure::new(Status::Failed, MAY_BE_SECRET)));
        };
        let link = self.upstream.as_mut().ok_or(io::ErrorKind::NotConnected)?;
        let client = Downstream {
            stream: &mut self.stream,
            output: &mut self.output,
            streamed: &mut self.streamed,
        };
        tokio::select! {
            biased;
            () = self.stop.insert(daemon.stop_signal()).reached(Phase::Cutting) => Ok(Err(Failure::cut(ReplyError::Stopped))),
            outcome = forward(link, &command, client, limits) => outcome,
        }
    }

    async fn answer_here(
        &mut self,
        daemon: &Daemon,
        limits: &Limits,
        line: &str,
    ) -> io::Result<Result<(), Failure>> {
        let prepared = match self.role {
            Role::Zebra => command::execute_as_zebra(daemon, limits, line),
            Role::Bgpd | Role::Other => command::execute(daemon, limits, line, None),
        };
        match prepared {
            Ok(prepared) if prepared.work != Work::Light && self.client.is_extra => {
                Ok(Err(Busy::connections(limits).into()))
            }
            Ok(prepared) => self.send(prepared, daemon, limits).await,
            Err(failure) => Ok(Err(failure)),
        }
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
            ended => return Ok(ended.map(drop).map_err(Failure::cut)),
        }
        let reply = match (prepared.work != Work::Light)
            .then(|| daemon.replies.admit_dump(limits))
            .transpose()
        {
            Ok(permit) => daemon.replies.watch(prepared.reply, &self.client, permit),
            Err(busy) => {
                self.output.truncate(start);
                return Ok(Err(busy.into()));
            }
        };
        let (pump, stop) = (
            Pump::new(reply, std::mem::take(&mut self.output)),
            self.stop.insert(daemon.stop_signal()),
        );
        // The connection stays open after an abort, for the failing status to be read whenever the client wakes.
        tokio::select! {
            biased;
            () = stop.reached(Phase::Cutting) => Ok(Err(Failure::cut(ReplyError::Stopped))),
            cause = self.client.aborted() => Ok(Err(Failure::cut(cause))),
            outcome = Self::send_chunks(&mut self.stream, pump, &mut self.streamed) => outcome,
        }
    }

    async fn send_chunks(
        stream: &mut UnixStream,
        mut pump: Pump,
        sent: &mut u64,
    ) -> io::Result<Result<(), Failure>> {
        while let Some(chunk) = poll_fn(|context| pump.poll_chunk(context)).await {
            // A search that finds nothing writes nothing, and must still notice that its client is gone.
            if stream.ready(Interest::WRITABLE).await?.is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            match chunk {
                Ok(chunk) => {
                    *sent += stream
                        .write_all(&chunk)
                        .await
                        .map(|()| chunk.len() as u64)?
                }
                Err(error) => return Ok(Err(Failure::cut(error))),
            }
        }
        Ok(Ok(()))
    }

    async fn flush(&mut self) -> io::Result<()> {
        // Clients need the four bytes that end a reply in one piece, and a long write may be split anywhere.
        let last =
            self.output
                .len()
                .saturating_sub(if self.output.len() > 4096 && self.ends_a_reply() {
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
