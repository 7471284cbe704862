//! Tells CSV from a plain list, and finds its delimiter, its header and its column of addresses.

use std::cmp::Reverse;

use rib::Prefix;

use super::records::{Place, Record, Records, bare};
use super::{BadLookups, BodyLayout};

/// In the order in which they win a tie: a name may well have a comma, and seldom a semicolon.
const DELIMITERS: [u8; 3] = [b'\t', b';', b','];
/// So many rows are searched for an address.
pub(super) const MOST_SAMPLED: usize = 20;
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

fn is_address(cell: &[u8]) -> bool {
    Prefix::from_ascii(bare(cell)).is_ok()
}

fn letters(name: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(name.as_ref())
        .trim()
        .replace(['-', '_', ' '], "")
        .to_lowercase()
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
    fn title_rows(&self, wanted: &[String]) -> usize {
        let Some(first_data) = self
            .rows
            .iter()
            .position(|row| row.cells().any(is_only_address))
        else {
            return 0;
        };
        let above = &self.rows[..first_data];
        let is_heading = |cell: &[u8]| {
            let name = letters(cell);
            match wanted {
                [] => USUAL_NAMES.contains(&name.as_str()),
                _ => wanted
                    .iter()
                    .flat_map(|list| list.split(',').chain([list.as_str()]))
                    .any(|wanted| letters(wanted) == name),
            }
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
    /// The place of each column of addresses.
    pub asked: Vec<usize>,
    /// Each column's name in the reply.
    pub names: Vec<Vec<u8>>,
}

/// Names that differ from each other, and from each of `ours`.
fn distinct(headings: &[&[u8]], ours: &[&str]) -> Vec<Vec<u8>> {
    let mut taken: Vec<Vec<u8>> = Vec::new();
    for (heading, number) in headings.iter().zip(1..) {
        let mut name = if heading.is_empty() {
            format!("column{number}").into()
        } else {
            heading.to_vec()
        };
        if ours
            .iter()
            .any(|ours| ours.as_bytes().eq_ignore_ascii_case(&name))
        {
            name.splice(..0, *b"input_");
        }
        while taken
            .iter()
            .any(|earlier| earlier.eq_ignore_ascii_case(&name))
        {
            name.extend(format!("_{number}").bytes());
        }
        taken.push(name);
    }
    taken
}

/// The places of the columns that a request names, each by its heading or by its number from 1.
fn named_columns(wanted: &[String], headings: &[&[u8]]) -> Result<Vec<usize>, BadLookups> {
    let find = |wanted: &str| {
        let by_name = headings
            .iter()
            .position(|heading| !heading.is_empty() && letters(heading) == letters(wanted));
        let by_number = wanted
            .trim()
            .parse::<usize>()
            .ok()
            .filter(|number| (1..=headings.len()).contains(number));
        by_name.or(by_number.map(|number| number - 1))
    };
    let missing = |wanted: &str| {
        let headings = headings
            .iter()
            .map(|heading| String::from_utf8_lossy(heading).into());
        BadLookups::NoColumn(wanted.into(), headings.collect())
    };
    let mut places = Vec::new();
    for list in wanted {
        // A heading may have a comma itself.
        let items = if find(list).is_some() {
            vec![list.as_str()]
        } else {
            list.split(',').collect()
        };
        for item in items {
            let place = find(item).ok_or_else(|| missing(item))?;
            if !places.contains(&place) {
                places.push(place);
            }
        }
    }
    Ok(places)
}

/// That which has a usual name, or else the first that has an address in a row of several.
fn likely_column(headings: &[&[u8]], sample: &[Record]) -> Option<usize> {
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
    let is_usual = |&at: &usize| USUAL_NAMES.contains(&letters(headings[at]).as_str());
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
        let mut start = Place::START;
        let wanted = &layout.columns[..];
        let is_csv = !wanted.is_empty() || layout.has_header == Some(true);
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
        let headings = Vec::from_iter(
            first
                .cells()
                .map(|cell| if has_header { cell.trim_ascii() } else { b"" }),
        );
        let mut asked = named_columns(wanted, &headings)?;
        if asked.is_empty() {
            let Some(column) = likely_column(&headings, rows).or(is_csv.then_some(0)) else {
                return Ok(None);
            };
            asked.push(column);
        }
        let mut ours = vec!["line", "query", "error", "prefix"];
        ours.extend(layout.shown.iter().map(|column| column.name()));
        ours.extend((asked.len() > 1).then_some("column"));
        let start = sample.places[titles + usize::from(has_header)];
        Ok(Some(Sheet {
            delimiter: sample.delimiter,
            start,
            asked,
            names: distinct(&headings, &ours),
        }))
    }

    /// The columns that come back beside the answer, with their places. A single one of addresses is the `query`.
    pub fn others(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.names
            .iter()
            .map(Vec::as_slice)
            .enumerate()
            .filter(|&(at, _)| self.asked != [at])
    }
}
