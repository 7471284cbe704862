//! Many lookups at once: an address or prefix on each line in, its paths out.

use columnar::Kind;
use rib::{Cursor, Family, Prefix, Reach, Scope, Snapshot};

use super::column::Columns;
use super::line::{Csv, Line, Ndjson, Syntax};
use super::parquet::{self, Packed};
use crate::layout::Context;
use crate::reply::{CHUNK_BYTES, Progress, Reply, ReplyError, TimeSlice, chain};
use crate::request::{Format, Request};

/// This many lines are read ahead, so that their cache misses overlap.
const BATCH: usize = 32;
/// How much of a bad line is repeated.
const MOST_ECHOED_BYTES: usize = 64;

/// The questions.
pub struct Lookups<B> {
    /// Their text.
    pub body: B,
    /// How each selects. `None` is longest for an address, and exact for a prefix.
    pub reach: Option<Reach>,
}

struct Question {
    line: u64,
    /// Where it is in the body.
    text: std::ops::Range<usize>,
    target: Result<(Prefix, Reach), String>,
}

struct Answers<B, S> {
    lookups: Lookups<B>,
    /// The offset and number of the next line.
    unread: (usize, u64),
    /// The present question is the last.
    questions: Vec<Question>,
    /// Whether the cursor is at the present question, and if so whether it has found anything.
    found: Option<bool>,

    context: Context,
    scope: Scope,
    cursor: Cursor,
    columns: Columns,
    _syntax: S,
}

/// Where the question of a line is: after any BOM and blanks, and before any comment. If empty, it gets no answer.
fn question_in(line: &[u8]) -> std::ops::Range<usize> {
    let rest = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
    let text = rest.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii_end();
    let start = line.len() - rest.len();
    start..start + text.len()
}

/// How many of these whole lines get an answer.
pub fn count_lookups(lines: &[u8]) -> usize {
    lines.split(|&byte| byte == b'\n').filter(|line| !question_in(line).is_empty()).count()
}

fn parse(text: &[u8], family: Family, reach: Option<Reach>) -> Result<(Prefix, Reach), String> {
    let prefix = Prefix::from_ascii(text).map_err(|error| format!("{error}"))?;
    if !family.holds(prefix.afi()) {
        return Err(format!("it is {}; ask /bgp/{}/lookup", prefix.afi(), family.twin_in(prefix.afi()).keyword()));
    }
    Ok((prefix, reach.unwrap_or(if text.contains(&b'/') { Reach::Exact } else { Reach::Longest })))
}

impl<B: AsRef<[u8]>, S: Syntax> Answers<B, S> {
    /// Reads the next few lines. Says whether there were any.
    fn read_ahead(&mut self) -> Result<bool, ReplyError> {
        let (body, first) = (self.lookups.body.as_ref(), self.unread);
        for line in body[first.0..].split_inclusive(|&byte| byte == b'\n').take(BATCH) {
            let (offset, number) = self.unread;
            self.unread = (offset + line.len(), number + 1);
            let place = question_in(line);
            let text = &line[place.clone()];
            if !text.is_empty() {
                let start = offset + place.start;
                let target = parse(text, self.context.family, self.lookups.reach);
                self.questions.push(Question {
                    line: number,
                    text: start..start + text.len().min(MOST_ECHOED_BYTES),
                    target,
                });
            }
        }
        self.questions.reverse();
        let targets = self.questions.iter().filter_map(|question| Some(question.target.as_ref().ok()?.0));
        self.context.snapshot.warm(self.context.family, targets)?;
        Ok(self.unread != first)
    }

    fn write(&self, out: &mut Vec<u8>, question: &Question, rest: impl FnOnce(&mut Line<'_, S>)) {
        let mut line = Line::<S>::begin(out);
        line.number(key!("line"), Some(question.line));
        line.foreign(key!("query"), Some(&String::from_utf8_lossy(&self.lookups.body.as_ref()[question.text.clone()])));
        line.is_sparse = true;
        line.foreign(key!("error"), question.target.as_ref().err().map(String::as_str));
        line.is_sparse = false;
        rest(&mut line);
        line.end();
    }

    /// Takes one step of the present question.
    fn answer(&mut self, out: &mut Vec<u8>) -> Result<(), ReplyError> {
        let Some(question) = self.questions.last() else { return Ok(()) };
        let cells = self.columns.list.len();
        match (&question.target, self.found) {
            (Err(_), _) => self.write(out, question, |line| line.pad(cells)),
            (&Ok((prefix, reach)), None) => {
                self.scope.reach = reach;
                self.scope.prefixes.splice(.., [prefix]);
                self.cursor.restart(&mut self.context.snapshot, &self.scope)?;
                self.found = Some(false);
                return Ok(());
            }
            // All that fit, whatever the time: after a pause, a large prefix is ranked again.
            _ if !self.cursor.rows().is_empty() => {
                while let Some(row) = self.cursor.rows().first().filter(|_| out.len() < CHUNK_BYTES) {
                    self.write(out, question, |line| self.columns.write(line, &self.context, row));
                    self.cursor.consume(1);
                }
                self.found = Some(true);
                return Ok(());
            }
            _ if !self.cursor.is_finished() => {
                return Ok(self.cursor.step(&mut self.context.snapshot)?);
            }
            (_, Some(true)) => {}
            (_, Some(false)) => self.write(out, question, |line| {
                line.word(key!("prefix"), None);
                line.pad(cells - 1);
            }),
        }
        self.found = None;
        self.questions.pop();
        Ok(())
    }
}

impl<B: AsRef<[u8]> + Send, S: Syntax> Reply for Answers<B, S> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        let mut slice = TimeSlice::default();
        self.cursor.resume(&mut self.context.snapshot)?;
        let mut is_late = false;
        for step in 0.. {
            // Reading the clock costs as much as a step.
            is_late |= step % 16 == 0 && slice.is_over();
            if out.len() >= CHUNK_BYTES || is_late && self.cursor.rows().is_empty() {
                break;
            }
            if self.questions.is_empty() && !self.read_ahead()? {
                return Ok(Progress::Done);
            }
            self.answer(out)?;
        }
        self.cursor.pause(&mut self.context.snapshot);
        Ok(Progress::More)
    }
}

/// A line for each path that answers a question, and one for each question that has none or is malformed.
pub fn lookups<B: AsRef<[u8]> + Send + 'static>(
    request: &Request,
    snapshot: Snapshot,
    family: Family,
    lookups: Lookups<B>,
) -> Box<dyn Reply> {
    fn answers<B, S>(request: &Request, context: Context, lookups: Lookups<B>, syntax: S) -> Answers<B, S> {
        let (scope, columns) = (request.query.scope(context.family), Columns::of(request, context.family));
        let cursor = Cursor::new(&context.snapshot, scope.clone(), request.query.filter.clone());
        let (unread, questions) = ((0, 1), Vec::new());
        Answers { lookups, unread, questions, found: None, context, scope, cursor, columns, _syntax: syntax }
    }
    let context = Context::new(snapshot, family, 0);
    const LEADING: [(&str, Kind); 3] = [("line", Kind::Number), ("query", Kind::Text), ("error", Kind::Text)];
    match request.format {
        Format::Csv => {
            let heading = super::csv_heading(request, &LEADING.map(|(name, _)| name));
            chain([heading, Box::new(answers(request, context, lookups, Csv))])
        }
        Format::Parquet => {
            let (leading, columns) = (LEADING.map(|(name, kind)| (name.into(), kind)), Columns::of(request, family));
            parquet::file(
                leading.into_iter().chain(parquet::fields(&columns)),
                Box::new(answers(request, context, lookups, Packed)),
            )
        }
        _ => Box::new(answers(request, context, lookups, Ndjson)),
    }
}
