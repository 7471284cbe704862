//! Decodes a long walk on a thread of its own, while the reply is being written. Decoding is over half of the work.

use std::sync::mpsc::{self, Receiver};

use rib::{Excerpt, Lost, Span, StoredTable};

use crate::past::ArchiveError;

/// A lookup or a page ends sooner, and is not worth a thread.
const READS_BEFORE_THREAD: usize = 8;
/// Enough to keep the reply busy while a row group is decoded.
const EXCERPTS_AHEAD: usize = 32;

type Table = Box<dyn StoredTable>;
type Read = Result<(Span, Excerpt), Lost>;

enum State {
    Unopened,
    Direct(Table),
    /// The thread ends when this is dropped.
    Ahead(Receiver<Read>),
}

pub struct ReadAhead {
    open: Box<dyn Fn() -> Result<Table, ArchiveError> + Send>,
    state: State,
    /// What is asked for next if the walk goes on.
    rest: Option<Span>,
    reads_in_order: usize,
}

impl ReadAhead {
    pub fn new(open: impl Fn() -> Result<Table, ArchiveError> + Send + 'static) -> ReadAhead {
        ReadAhead {
            open: Box::new(open),
            state: State::Unopened,
            rest: None,
            reads_in_order: 0,
        }
    }
}

fn start(mut table: Table, mut rest: Span) -> State {
    let (sender, receiver) = mpsc::sync_channel(EXCERPTS_AHEAD);
    let work = move || {
        while !rest.is_empty() {
            let mut excerpt = Excerpt::default();
            let read = table.read(rest, &mut excerpt);
            let next = read.as_ref().ok().map(|done| rest.after(done.last));
            match (sender.send(read.map(|done| (done, excerpt))), next) {
                (Ok(()), Some(next)) => rest = next,
                _ => return,
            }
        }
    };
    // Without a thread the walk goes on by itself.
    std::thread::Builder::new()
        .name("archive-read".into())
        .spawn(work)
        .map_or(State::Unopened, |_| State::Ahead(receiver))
}

impl StoredTable for ReadAhead {
    fn read(&mut self, span: Span, excerpt: &mut Excerpt) -> Result<Span, Lost> {
        let is_in_order = self.rest.take() == Some(span);
        self.reads_in_order = if is_in_order {
            self.reads_in_order + 1
        } else {
            0
        };
        let done = loop {
            self.state = match std::mem::replace(&mut self.state, State::Unopened) {
                State::Unopened => {
                    self.reads_in_order = 0;
                    State::Direct((self.open)()?)
                }
                State::Direct(table) if self.reads_in_order == READS_BEFORE_THREAD => {
                    start(table, span)
                }
                State::Direct(mut table) => {
                    let done = table.read(span, excerpt)?;
                    self.state = State::Direct(table);
                    break done;
                }
                State::Ahead(_) if !is_in_order => State::Unopened,
                State::Ahead(receiver) => {
                    let (done, ready) = receiver
                        .recv()
                        .map_err(|_| Lost::Stored("its reader has ended".into()))??;
                    excerpt.append(&ready);
                    self.state = State::Ahead(receiver);
                    break done;
                }
            };
        };
        self.rest = Some(span.after(done.last));
        Ok(done)
    }
}

#[cfg(test)]
mod tests {
    use rib::{Destination, Family};

    use super::*;

    fn nth(number: u8) -> Destination {
        Destination::parse(Family::ALL[0], &format!("{number}.0.0.0/8")).unwrap()
    }

    /// Does one /8 at a time, and fails at the 100th.
    struct Slices;

    impl StoredTable for Slices {
        fn read(&mut self, span: Span, _: &mut Excerpt) -> Result<Span, Lost> {
            let last = (1..100)
                .map(nth)
                .find(|&last| last >= span.first)
                .ok_or(Lost::NoRoom)?;
            Ok(Span { last, ..span })
        }
    }

    #[test]
    fn a_walk_gets_the_same_through_a_jump_and_until_a_fault() {
        let (mut table, all) = (
            ReadAhead::new(|| Ok(Box::new(Slices))),
            Span::all(Family::ALL[0]),
        );
        for number in (2..40).chain(20..100) {
            assert_eq!(
                table
                    .read(all.after(nth(number - 1)), &mut Excerpt::default())
                    .unwrap()
                    .last,
                nth(number)
            );
            assert_eq!(
                matches!(table.state, State::Ahead(_)),
                table.reads_in_order >= READS_BEFORE_THREAD
            );
        }
        assert!(matches!(table.state, State::Ahead(_)));
        assert_eq!(
            table
                .read(all.after(nth(99)), &mut Excerpt::default())
                .err(),
            Some(Lost::NoRoom)
        );
    }
}
