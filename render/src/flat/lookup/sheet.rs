//! Tells CSV from a plain list, and finds its delimiter, its header and its column of addresses.

use std::borrow::Cow;

use rib::Prefix;

use super::records::{Place, Record, Records, bare};
use super::{BadLookups, BodyLayout};
use crate::flat::Column;

/// In the order in which they win a tie: a name may well have a comma, and seldom a semicolon.
const DELIMITERS: [u8; 3] = [b'\t', b';', b','];
/// So many rows are searched for an address.
const MOST_SAMPLED: usize = 20;
/// What the column of addresses is called, without case and without what joins words.
const USUAL_NAMES: [&str; 10] =
    ["ip", "ips", "ipaddress", "ipaddr", "address", "addresses", "addr", "prefix", "prefixes", "cidr"];

/// Spreadsheets on Windows write Latin-1, or nearly so.
pub(super) fn decoded(cell: &[u8]) -> Cow<'_, str> {
    str::from_utf8(cell).map_or_else(|_| cell.iter().copied().map(char::from).collect(), Cow::Borrowed)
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
    DELIMITERS.into_iter().rev().max_by_key(count).filter(|delimiter| count(delimiter) > 0).unwrap_or(b',')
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

/// Names that differ from each other, and from every column of ours.
fn distinct(names: Vec<String>) -> Vec<String> {
    let mut taken: Vec<String> = Vec::new();
    for (name, number) in names.into_iter().zip(1..) {
        let mut name = if name.is_empty() { format!("column{number}") } else { name };
        if Column::NAMES.iter().chain(&["line", "query", "error"]).any(|ours| ours.eq_ignore_ascii_case(&name)) {
            name.insert_str(0, "input_");
        }
        while taken.iter().any(|earlier| earlier.eq_ignore_ascii_case(&name)) {
            name += &format!("_{number}");
        }
        taken.push(name);
    }
    taken
}

/// The place of the column that a request names, by its heading or by its number from 1.
fn named_column(wanted: &str, headings: &[String]) -> Result<usize, BadLookups> {
    let by_name = headings.iter().position(|heading| !heading.is_empty() && letters(heading) == letters(wanted));
    let by_number = wanted.parse::<usize>().ok().filter(|number| (1..=headings.len()).contains(number));
    by_name.or(by_number.map(|number| number - 1)).ok_or_else(|| BadLookups::NoColumn(wanted.into(), headings.to_vec()))
}

/// That which has a usual name, or else the first that has an address in a row of several.
fn likely_column(headings: &[String], sample: &[Record]) -> Option<usize> {
    let rows =
        sample.iter().filter(|row| if headings.len() == 1 { row.line == sample[0].line } else { row.width() > 1 });
    let filled = rows.flat_map(|row| row.cells().take(headings.len()).enumerate()).filter(|(_, cell)| is_address(cell));
    let filled: Vec<usize> = filled.map(|(at, _)| at).collect();
    let is_usual = |&at: &usize| USUAL_NAMES.contains(&letters(&headings[at]).as_str());
    let named = || (0..headings.len()).filter(is_usual);
    // "Address" may be that of a street.
    named().find(|at| filled.contains(at)).or(filled.first().copied()).or(named().next())
}

impl Sheet {
    /// `None` for a plain list.
    pub fn of(body: &[u8], layout: &BodyLayout) -> Result<Option<Sheet>, BadLookups> {
        let (mut start, wanted) = (Place::START, layout.column.as_deref());
        let is_csv = wanted.is_some() || layout.has_header == Some(true);
        let Some(line) = start.find_line(body, None).filter(|line| is_csv || !is_address(line)) else {
            return Ok(None);
        };
        // So a file tells Excel its delimiter.
        let declared = bare(line).strip_prefix(b"sep=").and_then(|rest| rest.first().copied());
        if declared.is_some() {
            start.skip_line(body);
        }
        let delimiter = declared.unwrap_or_else(|| delimiter_of(line));
        let (mut records, mut sample, mut second) = (Records::new(start, Some(delimiter)), Vec::new(), start);
        while sample.len() < MOST_SAMPLED {
            let mut record = Record::default();
            match records.read(body, &mut record) {
                Ok(true) => sample.push(record),
                Err(error) if sample.is_empty() && is_csv => return Err(error),
                // A plain list may have any bad line, and CSV fails there again.
                Ok(false) | Err(_) => break,
            }
            if sample.len() == 1 {
                second = records.place;
            }
        }
        let Some(first) = sample.first() else { return Ok(None) };
        let has_header = layout.has_header.unwrap_or_else(|| !first.cells().any(is_address));
        let heading = |cell| if has_header { decoded(cell).trim().to_owned() } else { String::new() };
        let headings: Vec<String> = first.cells().map(heading).collect();
        let column = wanted.map(|wanted| named_column(wanted, &headings)).transpose()?;
        let Some(column) = column.or_else(|| likely_column(&headings, &sample)).or(is_csv.then_some(0)) else {
            return Ok(None);
        };
        let others = distinct(headings).into_iter().enumerate().filter(|&(at, _)| at != column).collect();
        Ok(Some(Sheet { delimiter, start: if has_header { second } else { start }, column, others }))
    }
}
