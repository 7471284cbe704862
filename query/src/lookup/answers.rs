//! The reply to a bulk lookup.

use std::marker::PhantomData;
use std::sync::Arc;

use rib::{Cursor, Family, Foreseen, Prefix, Reach, Row, Scope, Snapshot, Snapshots};

use super::divided::Divided;
use super::records::{Record, Records};
use super::{Lookups, query};
use crate::cells::{Field, Kind, Line, Lines, Syntax};
use crate::paths::{Columns, Context, MOST_VIEWS};
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use crate::{Column, Refusal, Selection};

/// This many lines are read ahead, so that their cache misses overlap.
const BATCH: usize = rib::WARM_BATCH;
/// In the past it is so many for all views together, so that they share the parts of the files that they read.
const PAST_BATCH: usize = 4096;

struct Question {
    /// The place of its row among those that were read ahead.
    row: usize,
    column: usize,
    target: Result<(Prefix, Reach), String>,
}

/// One family's part in the answers.
struct Table {
    context: Context,
    scope: Scope,
    cursor: Cursor,
    /// What the open questions of its version of IP will come to, the next last.
    foreseen: Vec<Foreseen>,
}

impl Table {
    fn fork(&self) -> Table {
        Table {
            context: Context::new(self.context.snapshot.clone(), self.context.family, 0),
            scope: self.scope.clone(),
            cursor: self.cursor.fork(),
            foreseen: Vec::new(),
        }
    }
}

/// How far the present question is answered.
#[derive(Clone, Copy)]
enum Stage {
    New,
    /// The table at this place is the next to be asked.
    Before(usize),
    /// The cursor of the table at this place is at it.
    Searching {
        table: usize,
        has_found: bool,
    },
}

pub(super) struct Answering<B, S> {
    lookups: Arc<Lookups<B>>,
    records: Records,
    /// How many of those it has yet to read.
    unread: usize,
    /// Their memory serves each batch.
    rows: Vec<Record>,
    questions: Vec<Question>,
    /// Those of them that wait for their answer.
    open: std::ops::Range<usize>,
    stage: Stage,
    tables: Vec<Table>,
    columns: Columns,
    syntax: PhantomData<S>,
}

impl<B: AsRef<[u8]>, S: Syntax> Answering<B, S> {
    fn new(lookups: Arc<Lookups<B>>, tables: Vec<Table>, columns: Columns) -> Self {
        let is_past = tables
            .iter()
            .any(|table| table.context.snapshot.time().is_some());
        let batch = if is_past {
            BATCH.max(PAST_BATCH / tables.len())
        } else {
            BATCH
        };
        Answering {
            records: lookups.body.records(),
            unread: lookups.rows,
            rows: std::iter::repeat_with(Record::default)
                .take(batch.min(lookups.rows))
                .collect(),
            lookups,
            questions: Vec::new(),
            open: 0..0,
            stage: Stage::New,
            tables,
            columns,
            syntax: PhantomData,
        }
    }

    /// Whether another could answer some of its rows. That of a past time would read the same parts of files again.
    pub fn is_divisible(&self) -> bool {
        /// Each fork has a cursor for each table.
        const MOST_TABLES: usize = 16;
        let is_live = |table: &Table| table.context.snapshot.time().is_none();
        self.unread > 0 && self.tables.len() <= MOST_TABLES && self.tables.iter().all(is_live)
    }

    /// Whether it has answered all that it has read.
    pub fn is_between_rows(&self) -> bool {
        self.open.is_empty()
    }

    /// Another with no rows of its own.
    pub fn fork(&self) -> Self {
        let tables = self.tables.iter().map(Table::fork).collect();
        Answering {
            unread: 0,
            ..Answering::new(self.lookups.clone(), tables, self.columns.clone())
        }
    }

    /// Leaves its next rows to a fork.
    pub fn hand_over(&mut self, fork: &mut Self, rows: usize) {
        fork.records.place = self.records.place;
        fork.unread = rows.min(self.unread);
        self.unread -= fork.unread;
        for _ in 0..fork.unread {
            // The body has been read once without a fault.
            let _ = self
                .records
                .read(self.lookups.body.bytes.as_ref(), &mut self.rows[0]);
        }
    }

    /// Reads the next few lines. Says whether there were any.
    fn read_ahead(&mut self) -> Result<bool, ReplyError> {
        self.questions.clear();
        for (row, record) in self.rows.iter_mut().enumerate().take(self.unread) {
            self.unread -= 1;
            // The body has been read once without a fault.
            if self.records.read(self.lookups.body.bytes.as_ref(), record) != Ok(true) {
                break;
            }
            let question = |&column: &usize| Question {
                row,
                column,
                target: self.lookups.target(record, column),
            };
            self.questions
                .extend(self.lookups.body.asked().iter().map(question));
        }
        self.open = 0..self.questions.len();
        self.foresee()?;
        Ok(!self.open.is_empty())
    }

    /// Has each table look ahead at the questions that it has yet to be asked.
    fn foresee(&mut self) -> Result<(), ReplyError> {
        let asked = match self.stage {
            Stage::New => 0,
            Stage::Before(table) => table,
            Stage::Searching { table, .. } => table + 1,
        };
        let mut targets = Vec::with_capacity(self.open.len());
        for (at, table) in self.tables.iter_mut().enumerate() {
            let open = self.questions[self.open.clone()]
                .iter()
                .skip(usize::from(at < asked));
            targets.clear();
            targets.extend(open.filter_map(|question| question.target.as_ref().ok()));
            targets
                .retain(|(target, _): &(Prefix, Reach)| table.context.family.holds(target.afi()));
            table.foreseen.clear();
            table
                .cursor
                .foresee(&mut table.context.snapshot, &targets, &mut table.foreseen)?;
            table.foreseen.reverse();
        }
        Ok(())
    }

    /// Writes a line for the present question.
    fn write(&self, out: &mut Vec<u8>, answer: impl FnOnce(&mut Line<'_, S>)) {
        let Question {
            row,
            column,
            target,
        } = &self.questions[self.open.start];
        let record = &self.rows[*row];
        let mut line = Line::<S>::begin(out);
        line.number(key!("line"), Some(record.line));
        if let Some(name) = self.lookups.body.name_among_several(*column) {
            line.raw(b"column", Some(name));
        }
        line.foreign(
            key!("query"),
            Some(&String::from_utf8_lossy(query(record, *column))),
        );
        line.is_sparse = true;
        line.foreign(key!("error"), target.as_ref().err().map(String::as_str));
        line.is_sparse = false;
        for (at, name) in self.lookups.body.others() {
            line.raw(name, record.cell(at));
        }
        answer(&mut line);
        line.end();
    }

    fn write_nothing(&self, out: &mut Vec<u8>, table: usize) {
        self.write(out, |line| {
            if S::HAS_KEYS {
                line.word(key!("prefix"), None);
            }
            self.columns.write_table(line, &self.tables[table].context);
        });
    }

    fn write_row(&self, out: &mut Vec<u8>, table: usize, row: &Row) {
        self.write(out, |line| {
            self.columns.write(line, &self.tables[table].context, row)
        });
    }

    /// Goes on to the next table from `first` on that can answer the present question, or else to the next question.
    fn go_to_table(&mut self, first: usize) {
        let target = self.questions[self.open.start].target.as_ref().ok();
        let can_answer = |&at: &usize| {
            target.is_some_and(|(prefix, _)| self.tables[at].context.family.holds(prefix.afi()))
        };
        let next = (first..self.tables.len()).find(can_answer);
        self.stage = next.map_or(Stage::New, Stage::Before);
        self.open.start += usize::from(next.is_none());
    }

    /// Answers the present question for a table, or else points its cursor at that.
    fn ask(&mut self, out: &mut Vec<u8>, at: usize) -> Result<(), ReplyError> {
        let foreseen = self.tables[at].foreseen.pop().unwrap_or(Foreseen::Unknown);
        let (prefix, reach) = match (foreseen, &self.questions[self.open.start].target) {
            (Foreseen::At(prefix), _) => (prefix, Reach::Exact),
            (Foreseen::Unknown, &Ok(target)) => target,
            (Foreseen::Only(row), _) => {
                self.write_row(out, at, &row);
                self.go_to_table(at + 1);
                return Ok(());
            }
            (Foreseen::Nothing | Foreseen::Unknown, _) => {
                self.write_nothing(out, at);
                self.go_to_table(at + 1);
                return Ok(());
            }
        };
        let table = &mut self.tables[at];
        table.scope.reach = reach;
        table.scope.prefixes.clear();
        table.scope.prefixes.push(prefix);
        table
            .cursor
            .restart(&mut table.context.snapshot, &table.scope)?;
        self.stage = Stage::Searching {
            table: at,
            has_found: false,
        };
        Ok(())
    }

    /// Writes all rows that fit, whatever the time: after a pause, a large prefix is ranked again.
    fn write_rows(&mut self, out: &mut Vec<u8>, table: usize) {
        while let Some(row) = self.tables[table]
            .cursor
            .rows()
            .first()
            .filter(|_| out.len() < CHUNK_BYTES)
        {
            self.write_row(out, table, row);
            self.tables[table].cursor.consume(1);
        }
        self.stage = Stage::Searching {
            table,
            has_found: true,
        };
    }

    /// Takes one step of the present question.
    fn answer(&mut self, out: &mut Vec<u8>) -> Result<(), ReplyError> {
        match self.stage {
            Stage::New if self.questions[self.open.start].target.is_err() => {
                self.write(out, |line| line.pad(self.columns.list.len()));
                self.open.start += 1;
            }
            Stage::New => self.go_to_table(0),
            Stage::Before(table) => self.ask(out, table)?,
            Stage::Searching { table, .. } if !self.tables[table].cursor.rows().is_empty() => {
                self.write_rows(out, table);
            }
            Stage::Searching { table, .. } if !self.tables[table].cursor.is_finished() => {
                let table = &mut self.tables[table];
                table.cursor.step(&mut table.context.snapshot)?;
            }
            Stage::Searching { table, has_found } => {
                if !has_found {
                    self.write_nothing(out, table);
                }
                self.go_to_table(table + 1);
            }
        }
        Ok(())
    }

    /// Writes answers as [`Reply::fill`] does. With `until_gap` it stops when those that it has read ahead are written.
    pub fn fill(&mut self, out: &mut Vec<u8>, until_gap: bool) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        for table in &mut self.tables {
            table.cursor.resume(&mut table.context.snapshot)?;
        }
        // What was foreseen of the past holds, and is costly to find.
        if !self.open.is_empty()
            && self
                .tables
                .iter()
                .all(|table| table.context.snapshot.time().is_none())
        {
            self.foresee()?;
        }
        let mut is_late = false;
        let mut progress = Progress::More;
        for step in 0.. {
            // Reading the clock costs as much as a step.
            is_late |= step % 64 == 0 && slice.is_over();
            let is_between_rows = || {
                self.tables
                    .iter()
                    .all(|table| table.cursor.rows().is_empty())
            };
            if out.len() >= CHUNK_BYTES
                || is_late && is_between_rows()
                || until_gap && step > 0 && self.open.is_empty()
            {
                break;
            }
            if self.open.is_empty() && !self.read_ahead()? {
                progress = Progress::Done;
                break;
            }
            self.answer(out)?;
        }
        for table in &mut self.tables {
            table.cursor.pause(&mut table.context.snapshot);
        }
        Ok(progress)
    }
}

/// A line for each path that answers a question, and one for each view that has none, or if it is malformed.
pub struct Answers<B> {
    lookups: Lookups<B>,
    tables: Vec<Table>,
    columns: Columns,
}

impl<B> Answers<B> {
    /// `families` differ only in their version of IP, and have all those of the questions.
    pub fn new(
        selection: &Selection,
        named: Option<&[Column]>,
        snapshots: &Snapshots,
        families: &[Family],
        lookups: Lookups<B>,
    ) -> Result<Answers<B>, Refusal> {
        if snapshots.iter().nth(MOST_VIEWS).is_some() {
            return Err(Refusal::TooManyViews(MOST_VIEWS));
        }
        let table = |snapshot: &Snapshot, family: Family| {
            let context = Context::new(snapshot.clone(), family, 0);
            let scope = selection.query.scope(family);
            let mut cursor = Cursor::new(
                &context.snapshot,
                scope.clone(),
                selection.query.filter.clone(),
            );
            // What it would remember is for each table.
            if snapshots.len() == 1 {
                cursor.expect_lookups(&context.snapshot, lookups.rows as u64);
            }
            Table {
                cursor,
                foreseen: Vec::new(),
                context,
                scope,
            }
        };
        Ok(Answers {
            tables: snapshots
                .iter()
                .flat_map(|view| families.iter().map(move |&family| table(&view, family)))
                .collect(),
            columns: Columns::of(selection, named, selection.families.list()[0]),
            lookups,
        })
    }
}

impl<B: AsRef<[u8]> + Send + Sync + 'static> Lines for Answers<B> {
    fn fields(&self) -> Vec<Field> {
        let body = &self.lookups.body;
        let mut fields = vec![Field::new("line", Kind::Number)];
        fields.extend((body.asked().len() > 1).then(|| Field::new("column", Kind::Text)));
        fields.extend(["query", "error"].map(|name| Field::new(name, Kind::Text)));
        fields.extend(body.others().map(|(_, name)| Field::new(name, Kind::Text)));
        fields.extend(self.columns.fields());
        fields
    }

    fn spelled<S: Syntax>(self) -> Box<dyn Reply> {
        let answering = Answering::<B, S>::new(Arc::new(self.lookups), self.tables, self.columns);
        Box::new(Divided::new(answering))
    }
}
