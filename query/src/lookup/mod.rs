//! Many lookups at once: an address or prefix on each line in, its paths out.

mod answers;
mod batches;
mod divided;
mod layout;
mod records;
mod sheet;

pub use answers::Answers;
pub use batches::{Batch, BatchError, Batches};
use records::{Place, Record, Records, bare};
use rib::{Afi, PerAfi, Prefix, Reach};
use sheet::Sheet;

pub use self::layout::{BadLookups, BodyLayout, Resumption};
use crate::Sink;

/// A body whose layout is known.
struct Body<B> {
    bytes: B,
    /// `None` for a plain list.
    sheet: Option<Sheet>,
    /// Where the rows begin that get an answer.
    start: Place,
}

impl<B: AsRef<[u8]>> Body<B> {
    fn open(bytes: B, layout: &BodyLayout) -> Result<Body<B>, BadLookups> {
        if matches!(bytes.as_ref(), [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(BadLookups::Utf16);
        }
        let sheet = Sheet::of(bytes.as_ref(), layout)?;
        let start = sheet.as_ref().map_or(Place::START, |sheet| sheet.start);
        let mut body = Body {
            bytes,
            sheet,
            start,
        };
        if let Some(Resumption { skipped, line }) = layout.resumption {
            let mut records = body.records();
            let mut record = Record::default();
            for _ in 0..skipped {
                if !records.read(body.bytes.as_ref(), &mut record)? {
                    break;
                }
            }
            body.start = Place {
                line,
                ..records.place
            };
        }
        Ok(body)
    }

    fn records(&self) -> Records {
        Records::new(self.start, self.sheet.as_ref().map(|sheet| sheet.delimiter))
    }

    /// The place of each column of addresses.
    fn asked(&self) -> &[usize] {
        self.sheet.as_ref().map_or(&[0], |sheet| &sheet.asked)
    }

    fn others(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.sheet.iter().flat_map(Sheet::others)
    }

    /// The name of a column of addresses, where there are several.
    fn name_among_several(&self, column: usize) -> Option<&[u8]> {
        self.sheet
            .as_ref()
            .filter(|sheet| sheet.asked.len() > 1)
            .map(|sheet| &sheet.names[column][..])
    }
}

/// The questions.
pub struct Lookups<B> {
    body: Body<B>,
    /// Which versions of IP they are of.
    has: PerAfi<bool>,
    /// How many rows they are in.
    rows: usize,
    /// How each selects. `None` is longest for an address, and exact for a prefix.
    reach: Option<Reach>,
}

fn query(record: &Record, column: usize) -> &[u8] {
    record.cell(column).unwrap_or_default().trim_ascii()
}

impl<B: AsRef<[u8]>> Lookups<B> {
    /// Reads through a body, so that no fault of it shows in the middle of a reply.
    pub fn new(
        body: B,
        layout: &BodyLayout,
        reach: Option<Reach>,
        sink: Sink,
        most: usize,
    ) -> Result<Lookups<B>, BadLookups> {
        let mut lookups = Lookups {
            body: Body::open(body, layout)?,
            has: PerAfi([false; 2]),
            rows: 0,
            reach,
        };
        let fits_sink = |cell: &[u8]| sink == Sink::Csv || str::from_utf8(cell).is_ok();
        if let Some(sheet) = lookups
            .body
            .sheet
            .as_ref()
            .filter(|sheet| !sheet.others().all(|(_, name)| fits_sink(name)))
        {
            return Err(BadLookups::NotUtf8(sheet.start.line - 1));
        }
        let mut records = lookups.body.records();
        let mut record = Record::default();
        while records.read(lookups.body.bytes.as_ref(), &mut record)? {
            lookups.rows += 1;
            if lookups.rows * lookups.body.asked().len() > most {
                return Err(BadLookups::TooMany(most));
            }
            if !lookups
                .body
                .others()
                .filter_map(|(at, _)| record.cell(at))
                .all(fits_sink)
            {
                return Err(BadLookups::NotUtf8(record.line));
            }
            for &column in lookups.body.asked() {
                let may_be_news = !lookups.has[Afi::Ipv4] || query(&record, column).contains(&b':');
                if may_be_news && let Ok((prefix, _)) = lookups.target(&record, column) {
                    lookups.has[prefix.afi()] = true;
                }
            }
        }
        Ok(lookups)
    }

    /// Whether any is of this version of IP.
    pub fn has(&self, afi: Afi) -> bool {
        self.has[afi]
    }

    fn target(&self, record: &Record, column: usize) -> Result<(Prefix, Reach), String> {
        let sheet = self.body.sheet.as_ref();
        let width = sheet.map_or(1, |sheet| sheet.names.len());
        // Its address may be in another place then.
        if record.cells().skip(width).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "it has {} cells, and the first row {width}",
                record.width()
            ));
        }
        let text = if sheet.is_some() {
            bare(query(record, column))
        } else {
            query(record, column)
        };
        let prefix = Prefix::from_ascii(text).map_err(|error| error.to_string())?;
        if text.contains(&b'/') {
            return Ok((prefix, self.reach.unwrap_or(Reach::Exact)));
        }
        // A server that listens on both versions logs an IPv4 client as `::ffff:192.0.2.1`.
        Ok((
            Prefix::host(prefix.address().to_canonical()),
            self.reach.unwrap_or(Reach::Longest),
        ))
    }
}
