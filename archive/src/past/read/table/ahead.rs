//! Decodes a long walk on threads of its own, while the reply is being written. They take its pieces in turn.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use rib::{Destination, Excerpt, Lost, Span, StoredTable};

use super::Plan;
use super::foreseen::Foreseen;
use super::merge::Merge;

/// A lookup or a page ends sooner, and is not worth a thread.
const READS_BEFORE_THREADS: usize = 8;
/// A little more than a row group gives, so that no thread waits for its turn to begin the next.
const EXCERPTS_AHEAD: usize = 20;

/// How many more threads the tables of one reply may have.
#[derive(Clone)]
pub struct Helpers(Arc<AtomicUsize>);

impl Default for Helpers {
    /// Enough for a view and its companion.
    fn default() -> Helpers {
        Helpers(Arc::new(AtomicUsize::new(2 * crate::past::threads())))
    }
}

/// What a thread has read.
struct Batch {
    done: Span,
    excerpt: Excerpt,
    ends_piece: bool,
}

/// Threads at work. They end when this is dropped.
struct Crew {
    receivers: Vec<mpsc::Receiver<Result<Batch, Lost>>>,
    turn: usize,
    helpers: Helpers,
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.helpers
            .0
            .fetch_add(crate::past::threads(), Ordering::Relaxed);
    }
}

/// Reads every so-manyth piece of a span, until nobody listens.
fn work(
    plan: &Arc<Plan>,
    mut rest: Span,
    turn: usize,
    sender: &mpsc::SyncSender<Result<Batch, Lost>>,
) -> Result<(), Lost> {
    let mut table = Merge::new(plan)?;
    let pieces = std::iter::from_fn(|| {
        let piece = (!rest.is_empty()).then(|| plan.first_piece(rest))?;
        rest = rest.after(piece.last);
        Some(piece)
    });
    for mut left in pieces.skip(turn).step_by(crate::past::threads()) {
        while !left.is_empty() {
            let first = left.first;
            let mut excerpt = Excerpt::default();
            while !left.is_empty() && !excerpt.is_full() {
                left = left.after(table.read(left, &mut excerpt)?.last);
            }
            let ends_piece = left.is_empty();
            let last = if ends_piece {
                left.last
            } else {
                excerpt.last_prefix().unwrap_or(first)
            };
            if sender
                .send(Ok(Batch {
                    done: Span { first, last },
                    excerpt,
                    ends_piece,
                }))
                .is_err()
            {
                return Ok(());
            }
        }
    }
    Ok(())
}

impl Crew {
    /// `None` if there are no threads to be had.
    fn start(plan: &Arc<Plan>, span: Span, helpers: &Helpers) -> Option<Crew> {
        let count = crate::past::threads();
        helpers
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| {
                free.checked_sub(count)
            })
            .ok()?;
        let mut crew = Crew {
            receivers: Vec::new(),
            turn: 0,
            helpers: helpers.clone(),
        };
        for turn in 0..count {
            let (sender, receiver) = mpsc::sync_channel(EXCERPTS_AHEAD);
            let plan = plan.clone();
            let run = move || {
                work(&plan, span, turn, &sender).map_err(|lost| sender.send(Err(lost)).is_ok())
            };
            thread::Builder::new()
                .name("archive-read".into())
                .spawn(run)
                .ok()?;
            crew.receivers.push(receiver);
        }
        Some(crew)
    }

    fn read(&mut self, excerpt: &mut Excerpt) -> Result<Span, Lost> {
        let batch = self.receivers[self.turn]
            .recv()
            .map_err(|_| Lost::Stored("its reader has ended".into()))??;
        self.turn = (self.turn + usize::from(batch.ends_piece)) % self.receivers.len();
        _ = excerpt.append(&batch.excerpt);
        Ok(batch.done)
    }
}

enum State {
    Unopened,
    Direct(Box<Merge>),
    Ahead(Crew),
}

pub struct ReadAhead {
    plan: Arc<Plan>,
    helpers: Helpers,
    state: State,
    foreseen: Foreseen,
    /// What is asked for next if the walk goes on.
    rest: Option<Span>,
    reads_in_order: usize,
}

impl ReadAhead {
    pub fn new(plan: Plan, helpers: Helpers) -> ReadAhead {
        ReadAhead {
            plan: Arc::new(plan),
            helpers,
            state: State::Unopened,
            foreseen: Foreseen::default(),
            rest: None,
            reads_in_order: 0,
        }
    }
}

impl StoredTable for ReadAhead {
    fn read(&mut self, span: Span, excerpt: &mut Excerpt) -> Result<Span, Lost> {
        if self.foreseen.read(span, excerpt) {
            return Ok(span);
        }
        let is_in_order = self.rest.take() == Some(span);
        self.reads_in_order = if is_in_order {
            self.reads_in_order + 1
        } else {
            0
        };
        match self.state {
            State::Ahead(_) if !is_in_order => self.state = State::Unopened,
            State::Direct(_) if self.reads_in_order == READS_BEFORE_THREADS => {
                Crew::start(&self.plan, span, &self.helpers)
                    .into_iter()
                    .for_each(|crew| self.state = State::Ahead(crew));
            }
            _ => {}
        }
        let done = loop {
            match &mut self.state {
                State::Unopened => self.state = State::Direct(Box::new(Merge::new(&self.plan)?)),
                State::Direct(table) => break table.read(span, excerpt)?,
                State::Ahead(crew) => break crew.read(excerpt)?,
            }
        };
        self.rest = Some(span.after(done.last));
        Ok(done)
    }

    fn foresee(&mut self, targets: Vec<Destination>) -> Result<(), Lost> {
        self.foreseen = Foreseen::default();
        self.foreseen = Foreseen::new(&self.plan, targets)?;
        Ok(())
    }
}
