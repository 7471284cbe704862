//! Tells CSV from a plain list, and finds its delimiter, its header and its column of addresses.

use std::borrow::Cow;
use std::cmp::Reverse;

use rib::Prefix;

use super::records::{Place, Record, Records, bare};
use super::{BadLookups, BodyLayout};
use crate::Column;

/// In the order in which they win a tie: a name may well have a comma, and seldom a semicolon.
const DELIMITERS: [u8; 3] = [b'\t', b';', b','];
/// So many rows are searched for an address.
const MOST_SAMPLED: usize = 20;
/// What the column of addresses is called, without case and without what joins words.
const USUAL_NAMES: [&str; 10] = [
    "ip",
    "ips",
    "ipaddress",
    "ipaddr",
    "address",
    "addresses",
    "addr",
    "prefix",
    "prefixes",
    "cidr",
];

/// Spreadsheets on Windows write Latin-1, or nearly so.
pub(super) fn decoded(cell: &[u8]) -> Cow<'_, str> {
    str::from_utf8(cell).map_or_else(
        |_| cell.iter().copied().map(char::from).collect(),
        Cow::Borrowed,
    )
}

fn is_address(cell: &[u8]) -> bool {
    Prefix::from_ascii(bare(cell)).is_ok()
}

fn letters(name: &str) -> String {
    name.trim().replace(['-', '_', ' '], "").to_lowercase()
}

fn delimiter_of(line: &[u8]) -> u8 {
    let unquoted = || line.split(|&byte| byte == b'"').step_by(2).flatten();
    let count = |delimiter: &u8| unquoted().filter(|&byte| byte == delimiter).count();
    DELIMITERS
        .into_iter()
        .rev()
        .max_by_key(count)
        .filter(|delimiter| count(delimiter) > 0)
        .unwrap_or(b',')
}

/// The first rows, as one delimiter cuts them.
struct Sample {
    delimiter: u8,
    rows: Vec<Record>,
    /// Where the search for each row began, and then where that for the next would.
    places: Vec<Place>,
    /// Why no more could be read.
    fault: Option<BadLookups>,
}

fn is_only_address(cell: &[u8]) -> bool {
    Prefix::from_ascii(cell.trim_ascii()).is_ok()
}

fn filled_cells(row: &Record) -> usize {
    row.cells()
        .filter(|cell| !cell.trim_ascii().is_empty())
        .count()
}

impl Sample {
    fn read(body: &[u8], start: Place, delimiter: u8) -> Sample {
        let mut records = Records::new(start, Some(delimiter));
        let mut sample = Sample {
            delimiter,
            rows: Vec::new(),
            places: vec![start],
            fault: None,
        };
        while sample.rows.len() < MOST_SAMPLED {
            let mut record = Record::default();
            match records.read(body, &mut record) {
                Ok(true) => sample.rows.push(record),
                outcome => {
                    return Sample {
                        fault: outcome.err(),
                        ..sample
                    };
                }
            }
            sample.places.push(records.place);
        }
        sample
    }

    /// By the delimiter of the first line, unless that is a title and another sets an address apart.
    fn of(body: &[u8], start: Place, first_line: &[u8]) -> Sample {
        let sets_address_apart = |sample: &Sample| {
            sample
                .rows
                .iter()
                .any(|row| row.width() > 1 && row.cells().any(is_only_address))
        };
        let usual = Sample::read(body, start, delimiter_of(first_line));
        if sets_address_apart(&usual) {
            return usual;
        }
        let mut others = DELIMITERS
            .into_iter()
            .map(|delimiter| Sample::read(body, start, delimiter));
        others.find(sets_address_apart).unwrap_or(usual)
    }

    /// How many rows stand above the header, or above the data if there is no header.
    fn title_rows(&self, wanted: Option<&str>) -> usize {
        let Some(first_data) = self
            .rows
            .iter()
            .position(|row| row.cells().any(is_only_address))
        else {
            return 0;
        };
        let above = &self.rows[..first_data];
        let is_heading = |cell: &[u8]| {
            let name = letters(&decoded(cell));
            wanted.map_or(USUAL_NAMES.contains(&name.as_str()), |wanted| {
                letters(wanted) == name
            })
        };
        let data = &self.rows[first_data];
        let column = data.cells().position(is_only_address).unwrap_or(0);
        // A header is as wide as the data, and has a name above the addresses.
        let may_be_header = |row: &Record| {
            row.width() >= filled_cells(data)
                && row
                    .cell(column)
                    .is_some_and(|cell| !cell.trim_ascii().is_empty())
        };
        let candidates = above
            .iter()
            .enumerate()
            .filter(|(_, row)| may_be_header(row));
        let rank = |(at, row): &(usize, &Record)| {
            (row.cells().any(is_heading), filled_cells(row), Reverse(*at))
        };
        match candidates.max_by_key(rank) {
            Some((header, _)) => header,
            None => above
                .iter()
                .take_while(|row| filled_cells(row) <= 1)
                .count(),
        }
    }
}

/// How a body in CSV is laid out.
pub(super) struct Sheet {
    pub delimiter: u8,
    /// Where the rows begin that get an answer.
    pub start: Place,
    /// The place of the addresses.
    pub column: usize,
    /// Each other column's place, and its name in the reply.
    pub others: Vec<(usize, String)>,
}

/// Names that differ from each other, and from each column of ours that the reply has.
fn distinct(names: Vec<String>, shown: &[Column]) -> Vec<String> {
    let mut taken: Vec<String> = Vec::new();
    for (name, number) in names.into_iter().zip(1..) {
        let mut name = if name.is_empty() {
            format!("column{number}")
        } else {
            name
        };
        if shown
            .iter()
            .map(|column| column.name())
            .chain(["line", "query", "error", "prefix"])
            .any(|ours| ours.eq_ignore_ascii_case(&name))
        {
            name.insert_str(0, "input_");
        }
        while taken
            .iter()
            .any(|earlier| earlier.eq_ignore_ascii_case(&name))
        {
            name += &format!("_{number}");
        }
        taken.push(name);
    }
    taken
}

/// The place of the column that a request names, by its heading or by its number from 1.
fn named_column(wanted: &str, headings: &[String]) -> Result<usize, BadLookups> {
    let by_name = headings
        .iter()
        .position(|heading| !heading.is_empty() && letters(heading) == letters(wanted));
    let by_number = wanted
        .parse::<usize>()
        .ok()
        .filter(|number| (1..=headings.len()).contains(number));
    by_name
        .or(by_number.map(|number| number - 1))
        .ok_or_else(|| BadLookups::NoColumn(wanted.into(), headings.to_vec()))
}

/// That which has a usual name, or else the first that has an address in a row of several.
fn likely_column(headings: &[String], sample: &[Record]) -> Option<usize> {
    let rows = sample.iter().filter(|row| {
        if headings.len() == 1 {
            row.line == sample[0].line
        } else {
            row.width() > 1
        }
    });
    let filled = rows
        .flat_map(|row| row.cells().take(headings.len()).enumerate())
        .filter(|(_, cell)| is_address(cell));
    let filled: Vec<usize> = filled.map(|(at, _)| at).collect();
    let is_usual = |&at: &usize| USUAL_NAMES.contains(&letters(&headings[at]).as_str());
    let named = || (0..headings.len()).filter(is_usual);
    // "Address" may be that of a street.
    named()
        .find(|at| filled.contains(at))
        .or(filled.first().copied())
        .or(named().next())
}

impl Sheet {
    /// `None` for a plain list.
    pub fn of(body: &[u8], layout: &BodyLayout) -> Result<Option<Sheet>, BadLookups> {
        let (mut start, wanted) = (Place::START, layout.column.as_deref());
        let is_csv = wanted.is_some() || layout.has_header == Some(true);
        let Some(line) = start
            .find_line(body, None)
            .filter(|line| is_csv || !is_address(line))
        else {
            return Ok(None);
        };
        // So a file tells Excel its delimiter.
        let declared = bare(line)
            .strip_prefix(b"sep=")
            .and_then(|rest| rest.first().copied());
        if declared.is_some() {
            start.skip_line(body);
        }
        let mut sample = match declared {
            Some(delimiter) => Sample::read(body, start, delimiter),
            None => Sample::of(body, start, line),
        };
        // A plain list may have any bad line, and CSV fails there again.
        if let Some(fault) = sample
            .fault
            .take()
            .filter(|_| sample.rows.is_empty() && is_csv)
        {
            return Err(fault);
        }
        let titles = if layout.has_header == Some(false) {
            0
        } else {
            sample.title_rows(wanted)
        };
        let rows = &sample.rows[titles..];
        let Some(first) = rows.first() else {
            return Ok(None);
        };
        let has_header = layout
            .has_header
            .unwrap_or_else(|| !first.cells().any(is_address));
        let heading = |cell| {
            if has_header {
                decoded(cell).trim().to_owned()
            } else {
                String::new()
            }
        };
        let headings: Vec<String> = first.cells().map(heading).collect();
        let column = wanted
            .map(|wanted| named_column(wanted, &headings))
            .transpose()?;
        let Some(column) = column
            .or_else(|| likely_column(&headings, rows))
            .or(is_csv.then_some(0))
        else {
            return Ok(None);
        };
        let others = distinct(headings, &layout.shown)
            .into_iter()
            .enumerate()
            .filter(|&(at, _)| at != column)
            .collect();
        let start = sample.places[titles + usize::from(has_header)];
        Ok(Some(Sheet {
            delimiter: sample.delimiter,
            start,
            column,
            others,
        }))
    }
}
