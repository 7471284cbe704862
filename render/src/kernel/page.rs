//! Where a page ends. It has a number of prefixes, each with its routes in all tables of the request.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use query::reply::{Progress, ReplyError, TimeSlice};
use rib::Prefix;
use rib::fib::{Fib, Walk};

use super::mirror::{Mirror, Section};
use super::request::PREFIXES_PER_STEP;
use super::request::{Refusal, Request};

/// A merge of the prefixes that each table lists.
pub struct PageSearch {
    request: Request,
    fib: Fib,
    walks: Vec<Walk>,
    /// The places of the walks whose next prefix is not found yet.
    searching: Vec<usize>,
    /// The next prefix of each other that has one.
    next: BinaryHeap<Reverse<(Prefix, usize)>>,
    /// How many more prefixes the page takes.
    room: u64,
    last: Option<Prefix>,
}

impl PageSearch {
    /// `None` for a request without a limit.
    pub fn new(request: &Request, mirror: &Mirror) -> Result<Option<PageSearch>, Refusal> {
        Ok(PageSearch::of(
            request,
            &mirror.fib,
            &request.sections(mirror)?,
        ))
    }

    pub(super) fn of(request: &Request, fib: &Fib, sections: &[Section]) -> Option<PageSearch> {
        Some(PageSearch {
            room: request.query.limit?,
            request: request.clone(),
            fib: fib.clone(),
            walks: sections
                .iter()
                .map(|section| request.walk(fib, section.table))
                .collect(),
            searching: (0..sections.len()).collect(),
            next: BinaryHeap::new(),
            last: None,
        })
    }

    fn search(&mut self, place: usize) {
        let mut visited = 0;
        let mut found = None;
        self.walks[place].step(&self.fib, |prefix, entries| {
            visited += 1;
            if found.is_some() || visited > PREFIXES_PER_STEP {
                return false;
            }
            found = self
                .request
                .lists(&self.fib, prefix, entries)
                .then_some(prefix);
            true
        });
        match found {
            Some(prefix) => self.next.push(Reverse((prefix, place))),
            None if self.walks[place].is_finished() => {}
            None => self.searching.push(place),
        }
    }

    /// Goes on for about a millisecond.
    pub fn step(&mut self) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        while !slice.is_over() {
            if let Some(place) = self.searching.pop() {
                self.search(place);
                continue;
            }
            let Some(&Reverse((prefix, place))) = self.next.peek() else {
                return Ok(Progress::Done);
            };
            if self.last != Some(prefix) {
                if self.room == 0 {
                    return Ok(Progress::Done);
                }
                self.room -= 1;
                self.last = Some(prefix);
            }
            self.next.pop();
            self.searching.push(place);
        }
        Ok(Progress::More)
    }

    /// Once the search is over, the `after` of the next page, if there is one.
    pub fn next_after(&self) -> Option<Prefix> {
        self.last.filter(|_| !self.next.is_empty())
    }
}
