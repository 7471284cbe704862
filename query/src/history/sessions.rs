//! A line for each time that a session came or went.

use std::marker::PhantomData;
use std::net::IpAddr;

use rib::{Lost, Time};

use crate::cells::{Field, Kind, Line, Lines, Syntax};
use crate::paths::Each;
use crate::reply::TimeSlice;
use crate::text::push_address;
use crate::{CHUNK_BYTES, Progress, Reply, ReplyError};

/// What became of a session.
#[derive(Clone, Debug)]
pub enum Transition {
    /// It was established.
    Up,
    /// It ended.
    Down {
        /// Why, if that is known.
        reason: Option<String>,
        /// How many paths the peer had in the view until then. `None` if that is not known.
        paths: Option<u64>,
    },
}

/// One time that a session came or went.
#[derive(Clone, Debug)]
pub struct SessionChange {
    /// When it was recorded.
    pub time: Time,
    /// The router, if the session is not the daemon's own.
    pub router: Option<String>,
    /// The view that has its paths.
    pub view: String,
    /// The peer's address.
    pub peer: IpAddr,
    /// Its AS.
    pub peer_as: u32,
    /// What happened.
    pub transition: Transition,
}

/// The changes of some sessions, in order of time and a file at a time. Reading may wait for a disk or a network.
pub struct Sessions(pub Each<Result<Vec<SessionChange>, Lost>>);

impl Lines for Sessions {
    fn fields(&self) -> Vec<Field> {
        use Kind::*;
        let fields = [
            ("time", Time),
            ("router", Text),
            ("peer", Text),
            ("peerAs", Number),
            ("state", Text),
            ("reason", Text),
            ("paths", Number),
            ("view", Text),
        ];
        fields.map(|(name, kind)| Field::new(name, kind)).into()
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        Box::new(Listing {
            batches: self.0,
            batch: Vec::new().into_iter(),
            syntax: PhantomData::<S>,
        })
    }
}

fn write<S: Syntax>(out: &mut Vec<u8>, change: &SessionChange) {
    let (state, reason, paths) = match &change.transition {
        Transition::Up => ("up", None, None),
        Transition::Down { reason, paths } => ("down", reason.as_deref(), *paths),
    };
    let mut line = Line::<S>::begin(out);
    line.time(key!("time"), change.time);
    line.foreign(key!("router"), change.router.as_deref());
    line.text(key!("peer"), Some(change.peer), push_address);
    line.number(key!("peerAs"), Some(change.peer_as));
    line.word(key!("state"), Some(state));
    line.foreign(key!("reason"), reason);
    line.number(key!("paths"), paths);
    line.foreign(key!("view"), Some(&change.view));
    line.end();
}

struct Listing<S> {
    batches: Each<Result<Vec<SessionChange>, Lost>>,
    batch: std::vec::IntoIter<SessionChange>,
    syntax: PhantomData<S>,
}

impl<S: Syntax> Reply for Listing<S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        while out.len() < CHUNK_BYTES && !slice.is_over() {
            if let Some(change) = self.batch.next() {
                write::<S>(out, &change);
            } else if let Some(batch) = self.batches.next() {
                self.batch = batch?.into_iter();
            } else {
                return Ok(Progress::Done);
            }
        }
        Ok(Progress::More)
    }
}
