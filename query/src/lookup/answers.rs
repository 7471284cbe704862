//! The reply to a bulk lookup.

use std::marker::PhantomData;

use rib::{Cursor, Family, Prefix, Reach, Scope, Snapshot, Snapshots};

use super::records::{Record, Records};
use super::{Lookups, query};
use crate::cells::{Field, Kind, Line, Lines, Syntax};
use crate::paths::{Columns, Context, MOST_VIEWS};
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice};
use crate::{Column, Refusal, Selection};

/// This many lines are read ahead, so that their cache misses overlap.
const BATCH: usize = 32;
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
}

/// How far the present question is answered.
#[derive(Clone, Copy)]
enum Stage {
    New,
    /// The cursor of the table at this place is at it.
    Searching {
        table: usize,
        has_found: bool,
    },
}

struct Answering<B, S> {
    lookups: Lookups<B>,
    records: Records,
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
    /// Reads the next few lines. Says whether there were any.
    fn read_ahead(&mut self) -> Result<bool, ReplyError> {
        self.questions.clear();
        for (row, record) in self.rows.iter_mut().enumerate() {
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
        for Table { context, .. } in &mut self.tables {
            let targets = self.questions[self.open.clone()]
                .iter()
                .filter_map(|question| Some(question.target.as_ref().ok()?.0));
            let family = context.family;
            let targets = targets.filter(|target| family.holds(target.afi()));
            match context.snapshot.time() {
                None => context.snapshot.warm(family, targets)?,
                Some(_) => context.snapshot.foresee(family, targets)?,
            }
        }
        Ok(!self.open.is_empty())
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

    /// Points the next table from `first` on at the present question. Returns `false` if none is left for it.
    fn begin(&mut self, first: usize) -> Result<bool, ReplyError> {
        let Ok((prefix, reach)) = self.questions[self.open.start].target else {
            return Ok(false);
        };
        let Some(table) = (first..self.tables.len())
            .find(|&at| self.tables[at].context.family.holds(prefix.afi()))
        else {
            return Ok(false);
        };
        let Table {
            context,
            scope,
            cursor,
        } = &mut self.tables[table];
        scope.reach = reach;
        scope.prefixes.splice(.., [prefix]);
        cursor.restart(&mut context.snapshot, scope)?;
        self.stage = Stage::Searching {
            table,
            has_found: false,
        };
        Ok(true)
    }

    /// Writes all rows that fit, whatever the time: after a pause, a large prefix is ranked again.
    fn write_rows(&mut self, out: &mut Vec<u8>, table: usize) {
        while let Some(row) = self.tables[table]
            .cursor
            .rows()
            .first()
            .filter(|_| out.len() < CHUNK_BYTES)
        {
            self.write(out, |line| {
                self.columns.write(line, &self.tables[table].context, row)
            });
            self.tables[table].cursor.consume(1);
        }
        self.stage = Stage::Searching {
            table,
            has_found: true,
        };
    }

    /// Takes one step of the present question.
    fn answer(&mut self, out: &mut Vec<u8>) -> Result<(), ReplyError> {
        let cells = self.columns.list.len();
        match self.stage {
            Stage::New => {
                if self.begin(0)? {
                    return Ok(());
                }
                self.write(out, |line| line.pad(cells));
            }
            Stage::Searching { table, .. } if !self.tables[table].cursor.rows().is_empty() => {
                self.write_rows(out, table);
                return Ok(());
            }
            Stage::Searching { table, .. } if !self.tables[table].cursor.is_finished() => {
                let Table {
                    context, cursor, ..
                } = &mut self.tables[table];
                return Ok(cursor.step(&mut context.snapshot)?);
            }
            Stage::Searching { table, has_found } => {
                if !has_found {
                    self.write(out, |line| {
                        if S::HAS_KEYS {
                            line.word(key!("prefix"), None);
                        }
                        self.columns.write_table(line, &self.tables[table].context);
                    });
                }
                if self.begin(table + 1)? {
                    return Ok(());
                }
            }
        }
        self.stage = Stage::New;
        self.open.start += 1;
        Ok(())
    }
}

impl<B: AsRef<[u8]> + Send, S: Syntax> Reply for Answering<B, S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        self.tables
            .iter_mut()
            .try_for_each(|table| table.cursor.resume(&mut table.context.snapshot))?;
        let mut is_late = false;
        for step in 0.. {
            // Reading the clock costs as much as a step.
            is_late |= step % 16 == 0 && slice.is_over();
            if out.len() >= CHUNK_BYTES
                || is_late
                    && self
                        .tables
                        .iter()
                        .all(|table| table.cursor.rows().is_empty())
            {
                break;
            }
            if self.open.is_empty() && !self.read_ahead()? {
                return Ok(Progress::Done);
            }
            self.answer(out)?;
        }
        self.tables
            .iter_mut()
            .for_each(|table| table.cursor.pause(&mut table.context.snapshot));
        Ok(Progress::More)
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
            Table {
                cursor: Cursor::new(
                    &context.snapshot,
                    scope.clone(),
                    selection.query.filter.clone(),
                ),
                context,
                scope,
            }
        };
        Ok(Answers {
            lookups,
            tables: snapshots
                .iter()
                .flat_map(|view| families.iter().map(move |&family| table(&view, family)))
                .collect(),
            columns: Columns::of(selection, named, selection.families.list()[0]),
        })
    }
}

impl<B: AsRef<[u8]> + Send + 'static> Lines for Answers<B> {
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
        let is_past = self
            .tables
            .iter()
            .any(|table| table.context.snapshot.time().is_some());
        let batch = if is_past {
            BATCH.max(PAST_BATCH / self.tables.len())
        } else {
            BATCH
        };
        Box::new(Answering {
            records: self.lookups.body.records(),
            lookups: self.lookups,
            rows: std::iter::repeat_with(Record::default)
                .take(batch)
                .collect(),
            questions: Vec::new(),
            open: 0..0,
            stage: Stage::New,
            tables: self.tables,
            columns: self.columns,
            syntax: PhantomData::<S>,
        })
    }
}
