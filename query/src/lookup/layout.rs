//! What a client says of the body of a bulk lookup, and why one is refused.

/// Why a body gets no answers at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "their messages say what they are")]
pub enum BadLookups {
    #[error("the body is UTF-16; send it as UTF-8")]
    Utf16,
    #[error(
        "line {0}: a cell is not UTF-8; save the file as UTF-8, or ask for format=csv, which gives its bytes back"
    )]
    NotUtf8(u64),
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

/// How a body goes on from an earlier one of the same file.
#[derive(Clone, Copy)]
pub struct Resumption {
    /// So many of its first rows only show the file's layout.
    pub skipped: usize,
    /// The number of the line after them.
    pub line: u64,
}

/// What a request says of its body. What it leaves open is found out.
#[derive(Clone)]
pub struct BodyLayout {
    /// The columns of the addresses, by their headings or by their numbers from 1.
    pub columns: Vec<String>,
    /// Whether its first row names the columns.
    pub has_header: Option<bool>,
    /// The columns of the answer, whose names its own cannot keep.
    pub shown: Vec<crate::Column>,
    /// `None` if it begins a file.
    pub resumption: Option<Resumption>,
}
