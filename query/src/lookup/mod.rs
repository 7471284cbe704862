//! Many lookups at once: an address or prefix on each line in, its paths out.

mod answers;
mod records;
mod sheet;

pub use answers::Answers;
use records::{Place, Record, Records, bare};
use rib::{Afi, PerAfi, Prefix, Reach};
use sheet::Sheet;

/// Why a body gets no answers at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "their messages say what they are")]
pub enum BadLookups {
    #[error("the body is UTF-16; send it as UTF-8")]
    Utf16,
    #[error("line {0}: the row is longer than {1} bytes; is a quote not closed?")]
    LongRow(u64, usize),
    #[error("line {0}: the row has more than {1} cells")]
    WideRow(u64, usize),
    #[error("line {0}: a quote is not closed")]
    OpenQuote(u64),
    #[error("column: there is no {0:?}; expected a number from 1 to {count}, or a heading of {1:?}", count = .1.len())]
    NoColumn(String, Vec<String>),
    #[error("the body has more than the {0} addresses of --max-lookups")]
    TooMany(usize),
}

/// What a request says of its body. `None` is to be found out.
#[derive(Clone)]
pub struct BodyLayout {
    /// The column of the addresses, by its heading or by its number from 1.
    pub column: Option<String>,
    /// Whether its first row names the columns.
    pub has_header: Option<bool>,
    /// The columns of the answer, whose names its own cannot keep.
    pub shown: Vec<crate::Column>,
}

/// The questions.
pub struct Lookups<B> {
    body: B,
    /// `None` for a plain list.
    sheet: Option<Sheet>,
    /// Which versions of IP they are of.
    has: PerAfi<bool>,
    /// How each selects. `None` is longest for an address, and exact for a prefix.
    reach: Option<Reach>,
}

impl<B: AsRef<[u8]>> Lookups<B> {
    /// Reads through a body, so that no fault of it shows in the middle of a reply.
    pub fn new(
        body: B,
        layout: &BodyLayout,
        reach: Option<Reach>,
        most: usize,
    ) -> Result<Lookups<B>, BadLookups> {
        if matches!(body.as_ref(), [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(BadLookups::Utf16);
        }
        let mut lookups = Lookups {
            sheet: Sheet::of(body.as_ref(), layout)?,
            body,
            has: PerAfi([false; 2]),
            reach,
        };
        let (mut records, mut record, mut count) = (lookups.records(), Record::default(), 0);
        while records.read(lookups.body.as_ref(), &mut record)? {
            count += 1;
            if count > most {
                return Err(BadLookups::TooMany(most));
            }
            let may_be_news = !lookups.has[Afi::Ipv4] || lookups.query(&record).contains(&b':');
            if may_be_news && let Ok((prefix, _)) = lookups.target(&record) {
                lookups.has[prefix.afi()] = true;
            }
        }
        Ok(lookups)
    }

    /// Whether any is of this version of IP.
    pub fn has(&self, afi: Afi) -> bool {
        self.has[afi]
    }

    fn records(&self) -> Records {
        let sheet = self.sheet.as_ref();
        Records::new(
            sheet.map_or(Place::START, |sheet| sheet.start),
            sheet.map(|sheet| sheet.delimiter),
        )
    }

    /// The columns that come back beside the answer.
    fn others(&self) -> &[(usize, String)] {
        self.sheet.as_ref().map_or(&[], |sheet| &sheet.others)
    }

    fn query<'a>(&self, record: &'a Record) -> &'a [u8] {
        match &self.sheet {
            Some(sheet) => record.cell(sheet.column).unwrap_or_default().trim_ascii(),
            None => record.cell(0).unwrap_or_default(),
        }
    }

    fn target(&self, record: &Record) -> Result<(Prefix, Reach), String> {
        let width = self.others().len() + 1;
        // Its address may be in another place then.
        if record.cells().skip(width).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "it has {} cells, and the first row {width}",
                record.width()
            ));
        }
        let text = if self.sheet.is_some() {
            bare(self.query(record))
        } else {
            self.query(record)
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
