//! The spellings of a list of differences.

use columnar::Kind;
use rib::{Destination, Family};

use super::{Found, Op};
use crate::flat::line::{Csv, Line, Ndjson, Syntax};
use crate::flat::parquet::{self, Packed};
use crate::flat::{Column, Columns, push_heading};
use crate::json::{Json, push_joined};
use crate::request::{Format, Request};
use crate::text::{push_address, push_destination, push_formatted};

pub(super) struct Output {
    /// `None` gives only the totals.
    pub format: Option<Format>,
    /// Whether a prefix does not tell its family.
    names_family: bool,
    has_distinguishers: bool,
    /// Those of each side: the peer, and what is compared.
    shown: Columns,
    has_begun: bool,
    cell: Vec<u8>,
}

impl Output {
    pub fn new(request: &Request, families: &[Family], compared: &Columns) -> Output {
        let others = compared
            .list
            .iter()
            .filter(|column| !matches!(column, Column::Prefix | Column::Rd | Column::Peer));
        Output {
            format: (!request.count).then_some(request.format),
            names_family: families.len() > 1 && families.iter().any(|family| !family.is_unicast()),
            has_distinguishers: families.iter().any(|family| family.has_distinguishers()),
            shown: Columns::listed([Column::Peer].into_iter().chain(others.copied()).collect()),
            has_begun: false,
            cell: Vec::new(),
        }
    }

    /// The name and type of each cell, where lines have no keys.
    pub fn cells(&self) -> Vec<(String, Kind)> {
        let own = [
            ("op", true),
            ("family", self.names_family),
            ("prefix", true),
            ("rd", self.has_distinguishers),
        ];
        let own = own
            .into_iter()
            .filter(|&(_, is_there)| is_there)
            .map(|(name, _)| (name.into(), Kind::Text));
        own.chain(
            ["here", "there"]
                .into_iter()
                .flat_map(|side| parquet::fields_of(side, &self.shown)),
        )
        .collect()
    }

    /// Only the first call counts.
    pub fn begin(&mut self, out: &mut Vec<u8>) {
        if !std::mem::replace(&mut self.has_begun, true) && self.format == Some(Format::Csv) {
            push_heading(out, self.cells().iter().map(|(name, _)| name.as_str()));
        }
    }

    pub fn add(
        &mut self,
        out: &mut Vec<u8>,
        op: Op,
        prefix: Destination,
        sides: [Option<Found<'_>>; 2],
    ) {
        match self.format {
            None => {}
            Some(Format::Text) => self.text_lines(out, prefix, sides),
            Some(Format::Csv) => self.flat_line::<Csv>(out, op, prefix, sides),
            Some(Format::Parquet) => self.flat_line::<Packed>(out, op, prefix, sides),
            Some(_) => self.flat_line::<Ndjson>(out, op, prefix, sides),
        }
    }

    fn flat_line<S: Syntax>(
        &self,
        out: &mut Vec<u8>,
        op: Op,
        prefix: Destination,
        sides: [Option<Found<'_>>; 2],
    ) {
        let mut line = Line::<S>::begin(out);
        line.word(key!("op"), Some(Op::NAMES[op as usize]));
        if self.names_family {
            line.word(key!("family"), Some(prefix.family().keyword()));
        }
        line.text(key!("prefix"), Some(prefix), push_destination);
        if self.has_distinguishers {
            let distinguisher = prefix
                .family()
                .has_distinguishers()
                .then(|| prefix.distinguisher());
            line.text(key!("rd"), distinguisher, |out, rd| rd.push_text(out));
        }
        for (key, side) in [key!("here"), key!("there")].into_iter().zip(sides) {
            line.group(key, side, self.shown.list.len(), |line, found| {
                self.shown.write(line, found.context, found.row)
            });
        }
        line.end();
    }

    /// As diff(1) marks them: `<` is here, and `>` there.
    fn text_lines(
        &mut self,
        out: &mut Vec<u8>,
        prefix: Destination,
        sides: [Option<Found<'_>>; 2],
    ) {
        for (mark, side) in ['<', '>'].into_iter().zip(sides) {
            let Some(Found { context, row }) = side else {
                continue;
            };
            push_formatted(out, format_args!("{mark} {prefix} "));
            if self.names_family {
                push_formatted(out, format_args!("({}) ", prefix.family().keyword()));
            }
            out.extend_from_slice(b"from ");
            push_address(out, context.snapshot.peer(row.path.peer).address());
            for &column in &self.shown.list[1..] {
                self.cell.clear();
                Columns::listed(vec![column]).write(
                    &mut Line::<Packed>::begin(&mut self.cell),
                    context,
                    row,
                );
                self.cell.pop();
                push_formatted(out, format_args!("; {} ", column.name()));
                push_cell(out, column, &self.cell);
            }
            out.push(b'\n');
        }
    }

    pub fn end(
        &self,
        out: &mut Vec<u8>,
        [only_here, only_there, different]: [u64; 3],
        next_after: Option<Destination>,
    ) {
        match (self.format, next_after) {
            (None, _) => {
                let json = &mut Json::new(out);
                fields!(json.begin_object(), "onlyHere": only_here);
                fields!(json, "onlyThere": only_there, "different": different);
                json.end_object().newline();
            }
            (Some(Format::Text), Some(last)) => {
                line!(out, "% More differences follow after {last}")
            }
            _ => {}
        }
    }
}

/// Appends a [`Packed`] cell for people.
fn push_cell(out: &mut Vec<u8>, column: Column, cell: &[u8]) {
    let start = out.len();
    let push =
        |out: &mut Vec<u8>, cell| out.extend_from_slice(Packed::content(cell).unwrap_or_default());
    if column.is_list() {
        push_joined(out, Packed::items(cell), b' ', push);
    } else {
        push(out, cell);
    }
    if out.len() == start {
        out.extend_from_slice(b"none");
    }
}
