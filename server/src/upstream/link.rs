//! One connection to a daemon of FRR.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use super::SafeShow;
use crate::command::Status;

const READ_BYTES: usize = 64 << 10;
/// A reply that begins with `%` and is no longer than this may be a refusal, and is held back until its status.
const REFUSAL_BYTES: usize = 16 << 10;

/// Why the router's reply is not all there.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("cannot reach the router at {path}: {cause}", path = .0.display(), cause = .1)]
    Unreachable(PathBuf, io::Error),
    #[error("the router has sent nothing for {0:?}, which is the limit of --upstream-timeout")]
    Silent(Duration),
    #[error("the router closed the connection")]
    Closed,
}

/// How far a reply has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece {
    More,
    /// With the router's status byte.
    Last(u8),
}

/// How FRR ends the reply to a line that is none of its commands.
const NO_MATCH: [Piece; 3] = [
    Piece::Last(Status::Unknown as u8),
    Piece::Last(Status::Ambiguous as u8),
    Piece::Last(Status::Incomplete as u8),
];

/// It connects when it is first needed, and again whenever the router has restarted.
pub struct Link {
    path: PathBuf,
    stream: Option<UnixStream>,
    /// Whether a command is still unanswered, or half answered.
    is_busy: bool,
}

impl Link {
    pub fn new(path: PathBuf) -> Link {
        Link {
            path,
            stream: None,
            is_busy: false,
        }
    }

    /// Sends a command, and appends the first piece of its reply to `text`.
    pub async fn ask(
        &mut self,
        command: &SafeShow,
        text: &mut Vec<u8>,
        patience: Duration,
    ) -> Result<Piece, LinkError> {
        let start = text.len();
        let mut piece = Piece::Last(Status::Unknown as u8);
        for line in command.readings() {
            text.truncate(start);
            piece = self.ask_line(line, text, patience).await?;
            if !NO_MATCH.contains(&piece) {
                break;
            }
        }
        Ok(piece)
    }

    async fn ask_line(
        &mut self,
        line: &str,
        text: &mut Vec<u8>,
        patience: Duration,
    ) -> Result<Piece, LinkError> {
        let (start, was_open) = (text.len(), self.stream.is_some() && !self.is_busy);
        let mut outcome = self.begin(line, text, patience).await;
        if was_open && matches!(outcome, Err(LinkError::Closed)) {
            text.truncate(start);
            outcome = self.begin(line, text, patience).await;
        }
        // FRR knows some commands only after `enable`, which changes nothing but the connection.
        if outcome.as_ref().is_ok_and(|piece| NO_MATCH.contains(piece)) {
            let mut piece = self.begin("enable", text, patience).await?;
            // An unfinished reply would close the connection, and `enable` would go with it.
            while piece == Piece::More {
                text.truncate(start);
                piece = self.more(text, patience).await?;
            }
            text.truncate(start);
            outcome = self.begin(line, text, patience).await;
        }
        outcome
    }

    /// Appends the next piece of the reply to `text`.
    pub async fn more(
        &mut self,
        text: &mut Vec<u8>,
        patience: Duration,
    ) -> Result<Piece, LinkError> {
        let stream = self.stream.as_mut().ok_or(LinkError::Closed)?;
        let read = tokio::time::timeout(patience, read_piece(stream, text)).await;
        let piece = read
            .map_err(|_| LinkError::Silent(patience))?
            .map_err(|_| LinkError::Closed)?;
        self.is_busy = piece == Piece::More;
        Ok(piece)
    }

    pub fn close(&mut self) {
        self.stream = None;
    }

    async fn begin(
        &mut self,
        line: &str,
        text: &mut Vec<u8>,
        patience: Duration,
    ) -> Result<Piece, LinkError> {
        // The rest of an unfinished reply must not pass for the next one.
        if self.is_busy {
            self.close();
        }
        self.is_busy = true;
        tokio::time::timeout(patience, self.send(line))
            .await
            .map_err(|_| LinkError::Silent(patience))??;
        let start = text.len();
        loop {
            let piece = self.more(text, patience).await?;
            let may_be_refusal =
                text[start..].starts_with(b"%") && text.len() - start < REFUSAL_BYTES;
            if piece != Piece::More || !may_be_refusal {
                return Ok(piece);
            }
        }
    }

    async fn send(&mut self, line: &str) -> Result<(), LinkError> {
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => self
                .connect()
                .await
                .map_err(|cause| LinkError::Unreachable(self.path.clone(), cause))?,
        };
        let framed = [line.as_bytes(), b"\0"].concat();
        self.stream
            .insert(stream)
            .write_all(&framed)
            .await
            .map_err(|_| LinkError::Closed)
    }

    async fn connect(&self) -> io::Result<UnixStream> {
        loop {
            match UnixStream::connect(&self.path).await {
                // FRR lets only a few connections wait.
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    tokio::time::sleep(Duration::from_millis(10)).await
                }
                Ok(stream)
                    if stream.peer_cred()?.pid() == Some(std::process::id().cast_signed()) =>
                {
                    return Err(io::Error::other("it is this daemon's own socket"));
                }
                outcome => return outcome,
            }
        }
    }
}

/// Text has no zero byte, so the first one begins the four bytes that end a reply.
async fn read_piece(stream: &mut UnixStream, text: &mut Vec<u8>) -> io::Result<Piece> {
    let start = text.len();
    text.reserve(READ_BYTES);
    if stream.read_buf(text).await? == 0 {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let Some(length) = memchr::memchr(0, &text[start..]) else {
        return Ok(Piece::More);
    };
    let mut end = text.split_off(start + length);
    let had = end.len();
    end.resize(4, 0);
    stream.read_exact(&mut end[had.min(4)..]).await?;
    Ok(Piece::Last(end[3]))
}
