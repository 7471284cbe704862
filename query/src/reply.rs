//! Replies that are pulled, and simple ways to make and join them.

use std::time::{Duration, Instant};

/// A reply stops filling a buffer once it holds this much.
pub const CHUNK_BYTES: usize = 184 << 10;
/// A buffer of this capacity grows only for an unusually long path.
pub const CHUNK_CAPACITY: usize = 192 << 10;

/// Whether a reply has more to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It should be pulled again.
    More,
    /// It is whole.
    Done,
}

/// Why a reply that has begun cannot be finished.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplyError {
    /// An AS-path pattern ran out of steps.
    #[error(transparent)]
    Pattern(#[from] rib::PatternError),
    /// The table can no longer be read as it was.
    #[error("{0}; see --max-spill and --spill-dir")]
    Lost(rib::Lost),
    /// The archive cannot be read.
    #[error("{0}")]
    Stored(String),
    /// It held too much of old views and peers, which cannot be spilled.
    #[error("it held too much of an old table; read faster, or raise --snapshot-budget")]
    Evicted,
    /// Its client stopped reading.
    #[error("its client read nothing for longer than --stall-timeout")]
    Stalled,
    /// Its client stopped reading a large group-by while others waited.
    #[error(
        "group-by: its client stopped reading while other large ones waited; read faster, or give a limit"
    )]
    LostTurn,
    /// The compressor failed.
    #[error("cannot compress the reply: {0}")]
    Compression(String),
    /// The writer of a format failed.
    #[error("cannot encode the reply: {0}")]
    Encoding(String),
    /// A follower's place is no longer in the history.
    #[error(transparent)]
    Expired(#[from] rib::Expired),
    /// It has more groups than this.
    #[error("group-by: there are more than the {0} groups of --max-groups; narrow the query")]
    TooManyGroups(usize),
    /// The thread that rendered it is gone.
    #[error("the daemon is stopping")]
    Stopped,
}

impl From<rib::Lost> for ReplyError {
    fn from(lost: rib::Lost) -> ReplyError {
        match lost {
            rib::Lost::Stored(cause) => ReplyError::Stored(cause),
            other => ReplyError::Lost(other),
        }
    }
}

impl From<rib::QueryError> for ReplyError {
    fn from(error: rib::QueryError) -> ReplyError {
        match error {
            rib::QueryError::Pattern(error) => error.into(),
            rib::QueryError::Lost(lost) => lost.into(),
        }
    }
}

/// A document that is written only as fast as it is read.
pub trait Reply: Send {
    /// Appends the next part, until `out` holds about [`CHUNK_BYTES`] or about a millisecond has
    /// passed. So it may append nothing. It is not called again after `Done` or an error.
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError>;

    /// Takes about this many bytes off its front, as a reply that another core can fill. `None` if it cannot just now.
    ///
    /// It must not be filled again until all such parts are done.
    fn split(&mut self, _bytes: usize) -> Option<Box<dyn Reply>> {
        None
    }
}

/// The time that one [`Reply::fill`] may take. It begins when it is first asked about.
#[derive(Default)]
pub struct TimeSlice(Option<Instant>);

impl TimeSlice {
    /// Whether the reply should return now.
    pub fn is_over(&mut self) -> bool {
        let now = Instant::now();
        now - *self.0.get_or_insert(now) > Duration::from_millis(1)
    }
}

struct Fixed(Vec<u8>);

impl Reply for Fixed {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        out.append(&mut self.0);
        Ok(Progress::Done)
    }
}

/// A short reply that is ready.
pub fn fixed(bytes: impl Into<Vec<u8>>) -> Box<dyn Reply> {
    Box::new(Fixed(bytes.into()))
}

/// A reply of many short texts, each made when its turn comes.
pub fn pieces(texts: impl Iterator<Item = String> + Send + 'static) -> Box<dyn Reply> {
    struct Pieces<I>(I);

    impl<I: Iterator<Item = String> + Send> Reply for Pieces<I> {
        fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
            let mut slice = TimeSlice::default();
            while out.len() < CHUNK_BYTES / 2 && !slice.is_over() {
                let Some(text) = self.0.next() else {
                    return Ok(Progress::Done);
                };
                out.extend_from_slice(text.as_bytes());
            }
            Ok(Progress::More)
        }
    }

    Box::new(Pieces(texts))
}

/// A reply that can be taken as far as its first bytes before anything is sent.
pub struct Held {
    first: Vec<u8>,
    /// `None` once it is done.
    rest: Option<Box<dyn Reply>>,
}

impl Held {
    /// One that has not begun.
    pub fn new(reply: Box<dyn Reply>) -> Held {
        Held {
            first: Vec::new(),
            rest: Some(reply),
        }
    }

    /// Goes on for about a millisecond. It is `Done` with the first bytes, or at the end of a reply that has none.
    pub fn step(&mut self) -> Result<Progress, ReplyError> {
        if let Some(rest) = &mut self.rest
            && rest.fill(&mut self.first)? == Progress::Done
        {
            self.rest = None;
        }
        Ok(if self.first.is_empty() && self.rest.is_some() {
            Progress::More
        } else {
            Progress::Done
        })
    }
}

impl Reply for Held {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let first = std::mem::take(&mut self.first);
        out.extend_from_slice(&first);
        match &mut self.rest {
            None => Ok(Progress::Done),
            Some(_) if !first.is_empty() => Ok(Progress::More),
            Some(rest) => rest.fill(out),
        }
    }
}

/// All of a reply that is known to be small.
pub fn to_vec(mut reply: Box<dyn Reply>) -> Result<Vec<u8>, ReplyError> {
    let mut whole = Vec::new();
    let mut chunk = Vec::new();
    loop {
        let progress = reply.fill(&mut chunk)?;
        whole.append(&mut chunk);
        if progress == Progress::Done {
            return Ok(whole);
        }
    }
}

/// Replies one after another. Each is made when its turn comes, and dropped with its snapshot when it is done.
pub fn chain(
    parts: impl IntoIterator<Item = Box<dyn Reply>, IntoIter: Send + 'static>,
) -> Box<dyn Reply> {
    struct Chain<I> {
        current: Option<Box<dyn Reply>>,
        rest: I,
    }

    impl<I: Iterator<Item = Box<dyn Reply>> + Send> Reply for Chain<I> {
        fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
            // Enough that the usual few parts make one chunk, and few enough to bound the time.
            for _ in 0..9 {
                if out.len() >= CHUNK_BYTES {
                    break;
                }
                let Some(mut part) = self.current.take().or_else(|| self.rest.next()) else {
                    return Ok(Progress::Done);
                };
                if part.fill(out)? == Progress::More {
                    self.current = Some(part);
                    break;
                }
            }
            Ok(Progress::More)
        }

        fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
            self.current.as_mut()?.split(bytes)
        }
    }

    Box::new(Chain {
        current: None,
        rest: parts.into_iter(),
    })
}

/// A head, one piece for each item, and a tail.
pub fn list<T, F>(
    head: Vec<u8>,
    items: impl IntoIterator<Item = T, IntoIter: Send + 'static>,
    piece: F,
    tail: Vec<u8>,
) -> Box<dyn Reply>
where
    T: Send + 'static,
    F: FnMut(&mut Vec<u8>, T, bool) + Send + 'static,
{
    struct List<I, F> {
        ends: (Vec<u8>, Vec<u8>),
        items: std::iter::Enumerate<I>,
        /// Is told whether another item came before.
        piece: F,
    }

    impl<I: Iterator + Send, F: FnMut(&mut Vec<u8>, I::Item, bool) + Send> Reply for List<I, F> {
        fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
            out.append(&mut self.ends.0);
            for (index, item) in &mut self.items {
                (self.piece)(out, item, index > 0);
                // Indenting may yet double it.
                if out.len() >= CHUNK_BYTES / 4 {
                    return Ok(Progress::More);
                }
            }
            out.append(&mut self.ends.1);
            Ok(Progress::Done)
        }
    }

    Box::new(List {
        ends: (head, tail),
        items: items.into_iter().enumerate(),
        piece,
    })
}

/// The bytes that `write` appends to nothing.
pub fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out);
    out
}
