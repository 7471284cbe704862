//! The differences between two tables, prefix by prefix.
//!
//! Both sides are walked in the table's order and merged, so it takes no more memory than two dumps. Of each prefix,
//! the most preferred path that matches is compared, by the cells that a flat line would have for it.

mod output;

use std::cmp::Ordering;

use output::Output;
use rib::{Clause, Destination, Family, OfPeer, Rank, Row, Snapshot, Time};

use crate::flat::line::Line;
use crate::flat::parquet::{self, Packed};
use crate::flat::{Column, Columns};
use crate::layout::Context;
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use crate::request::{Format, Refusal, Request, Subject, Views};
use crate::source::Source;

/// How a prefix differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Only the request's own side has a matching path.
    OnlyHere,
    /// Only the other has.
    OnlyThere,
    /// Both have, and they differ.
    Different,
}

impl Op {
    /// Each, in the order of [`NAMES`](Self::NAMES).
    pub const ALL: [Op; 3] = [Op::OnlyHere, Op::OnlyThere, Op::Different];
    /// How replies and requests name them.
    pub const NAMES: [&str; 3] = ["only-here", "only-there", "different"];
}

/// What the other side of a diff has in place of the request's own. `None` is the same.
#[derive(Clone, Debug, Default)]
pub struct Against {
    /// Its view.
    pub view: Option<Views>,
    /// Its conditions on the peer.
    pub peers: Option<Vec<Clause<OfPeer>>>,
    /// Its time.
    pub at: Option<Time>,
    /// Which differences are not listed.
    pub left_out: Vec<Op>,
}

impl Request {
    /// The request for the other side of its diff.
    pub fn other_side(&self) -> Request {
        let (mut other, against) = (self.clone(), self.against.clone().unwrap_or_default());
        other.views = against.view.unwrap_or(other.views);
        other.at = against.at.or(other.at);
        if let Some(peers) = against.peers {
            other.query.filter.of_peer = peers;
        }
        other
    }

    /// The families in which two views are compared.
    pub fn compared_families(&self, sides: &[Snapshot; 2]) -> Vec<Family> {
        let is_in_either = |family: &Family| {
            sides
                .iter()
                .any(|side| self.families.in_view(side).contains(family))
        };
        self.families
            .list()
            .iter()
            .copied()
            .filter(is_in_either)
            .collect()
    }
}

/// A mistyped peer would pass for one that sends nothing. `views` are those in which the request is asked.
fn check_peers(request: &Request, views: &[Snapshot]) -> Result<(), Refusal> {
    let named = request
        .query
        .filter
        .of_peer
        .iter()
        .flat_map(|clause| match clause.required() {
            Some(OfPeer::Address(addresses)) => &addresses[..],
            _ => &[],
        });
    let is_known = |address| {
        views
            .iter()
            .any(|view| view.peers().any(|(_, peer)| peer.address() == address))
    };
    named
        .copied()
        .find(|&address| !is_known(address))
        .map_or(Ok(()), |address| Err(Refusal::NoSuchPeer(address)))
}

/// The walk of one side. The first row of each prefix is the one to compare.
fn side(
    request: &Request,
    snapshot: &Snapshot,
    family: Family,
    compared: &Columns,
) -> Result<Source, Refusal> {
    let mut request = Request {
        subject: Subject::Routes(None, Default::default()),
        ..request.clone()
    };
    request.query.limit = None;
    // That is the best path then, which is found much faster. Only a router may choose none.
    let filter = &mut request.query.filter;
    if filter.rank == Rank::Any && !filter.picks_paths() && snapshot.views().count() == 1 {
        filter.rank = Rank::Best;
    }
    let mut source = crate::respond::source(&request, snapshot.clone(), family, 0)?;
    source.cursor.ignore_best_of_neighbor();
    if !compared.shows_best() {
        source.cursor.ignore_best();
    }
    Ok(source)
}

/// Drops the rows that follow one that was compared. Says whether it takes a step to know the next prefix.
fn needs_step(source: &mut Source) -> bool {
    let later = source
        .cursor
        .rows()
        .iter()
        .take_while(|row| !row.opens)
        .count();
    source.cursor.consume(later);
    source.cursor.rows().is_empty() && !source.cursor.is_finished()
}

/// The path of one side.
#[derive(Clone, Copy)]
struct Found<'a> {
    context: &'a Context,
    row: &'a Row,
}

struct Comparer {
    columns: Columns,
    cells: [Vec<u8>; 2],
}

impl Comparer {
    fn are_alike(&mut self, both: [Found<'_>; 2]) -> bool {
        if self.columns.list == [Column::AsPath] {
            let [here, there] =
                both.map(|found| found.context.snapshot.attrs(found.row.path.attrs).as_path());
            // Any other may be cut into segments in more than one way.
            if here.is_one_sequence() && there.is_one_sequence() {
                return here == there;
            }
        }
        for (cells, found) in self.cells.iter_mut().zip(both) {
            cells.clear();
            self.columns
                .write(&mut Line::<Packed>::begin(cells), found.context, found.row);
        }
        self.cells[0] == self.cells[1]
    }
}

/// The reply to a request that has an [`Against`].
pub struct Diff {
    /// Both sides of each family that is left, the next last.
    tables: Vec<[Source; 2]>,
    comparer: Comparer,
    output: Output,
    left_out: Vec<Op>,
    /// By [`Op`].
    totals: [u64; 3],
    limit: Option<u64>,
    last: Option<Destination>,
    /// Once a limit has ended it before the last difference, the prefix that the next page comes after.
    next_after: Option<Destination>,
}

impl Diff {
    /// One between the request's own view and the other.
    pub fn new(request: &Request, sides: [Snapshot; 2]) -> Result<Diff, Refusal> {
        let (other, against) = (
            request.other_side(),
            request.against.clone().unwrap_or_default(),
        );
        if against.peers.is_some() {
            check_peers(request, &sides[..1])?;
            check_peers(&other, &sides[1..])?;
        } else {
            check_peers(request, &sides)?;
        }
        let columns = Columns::listed(
            request
                .columns
                .clone()
                .unwrap_or_else(|| vec![Column::AsPath]),
        );
        let (families, mut tables) = (request.compared_families(&sides), Vec::new());
        for &family in families.iter().rev() {
            tables.push([
                side(request, &sides[0], family, &columns)?,
                side(&other, &sides[1], family, &columns)?,
            ]);
        }
        Ok(Diff {
            tables,
            output: Output::new(request, &families, &columns),
            comparer: Comparer {
                columns,
                cells: Default::default(),
            },
            left_out: against.left_out,
            totals: [0; 3],
            limit: request.query.limit,
            last: None,
            next_after: None,
        })
    }

    /// The same as a reply in any format.
    pub fn into_reply(self) -> Box<dyn Reply> {
        match self.output.format {
            Some(Format::Parquet) => parquet::file(self.output.cells().into_iter(), Box::new(self)),
            _ => Box::new(self),
        }
    }

    /// How many differences it has listed so far.
    pub fn listed(&self) -> u64 {
        self.totals.iter().sum()
    }

    /// Once it is done, the `after` of the next page, if there is one.
    pub fn next_after(&self) -> Option<Destination> {
        self.next_after
    }

    /// Goes on for about a millisecond, and writes nothing.
    pub fn search(&mut self) -> Result<Progress, ReplyError> {
        self.output.format = None;
        self.fill(&mut Vec::new())
    }

    /// Compares prefixes until a side has no more rows. Returns `false` at the end of the family, or of the page.
    fn merge(&mut self, out: &mut Vec<u8>) -> bool {
        let Some(sides) = self.tables.last_mut() else {
            return false;
        };
        while out.len() < CHUNK_BYTES && !(needs_step(&mut sides[0]) | needs_step(&mut sides[1])) {
            let next = sides.each_ref().map(|side| {
                side.cursor.rows().first().map(|row| Found {
                    context: &side.context,
                    row,
                })
            });
            let (shown, op) = match next {
                [None, None] => return false,
                [Some(_), None] => (next, Some(Op::OnlyHere)),
                [None, Some(_)] => (next, Some(Op::OnlyThere)),
                [Some(here), Some(there)] => match here.row.path.prefix.cmp(&there.row.path.prefix)
                {
                    Ordering::Less => ([Some(here), None], Some(Op::OnlyHere)),
                    Ordering::Greater => ([None, Some(there)], Some(Op::OnlyThere)),
                    Ordering::Equal => (
                        next,
                        (!self.comparer.are_alike([here, there])).then_some(Op::Different),
                    ),
                },
            };
            if let Some((op, either)) = op
                .filter(|op| !self.left_out.contains(op))
                .zip(shown[0].or(shown[1]))
            {
                if self.limit == Some(self.totals.iter().sum()) {
                    self.next_after = self.last;
                    return false;
                }
                self.output.add(out, op, either.row.path.prefix, shown);
                self.totals[op as usize] += 1;
                self.last = Some(either.row.path.prefix);
            }
            let taken = shown.map(|found| usize::from(found.is_some()));
            sides
                .iter_mut()
                .zip(taken)
                .for_each(|(side, rows)| side.cursor.consume(rows));
        }
        true
    }

    /// As [`Reply::fill`], for the present family.
    fn fill_family(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        self.tables
            .last_mut()
            .into_iter()
            .flatten()
            .try_for_each(Source::resume)?;
        while self.merge(out) {
            let sides = self.tables.last_mut().into_iter().flatten();
            if out.len() >= CHUNK_BYTES || slice.is_over() {
                sides.for_each(Source::pause);
                return Ok(Progress::More);
            }
            for Source {
                cursor, context, ..
            } in sides.filter(|side| side.cursor.rows().is_empty())
            {
                cursor.step(&mut context.snapshot)?;
            }
        }
        Ok(Progress::Done)
    }
}

impl Reply for Diff {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.output.begin(out);
        if self.fill_family(out)? == Progress::More {
            return Ok(Progress::More);
        }
        self.tables.pop();
        if !self.tables.is_empty() && self.next_after.is_none() {
            return Ok(Progress::More);
        }
        self.output.end(out, self.totals, self.next_after);
        Ok(Progress::Done)
    }
}
