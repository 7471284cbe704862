//! Typed cells: what every operator gives, and every sink takes.

mod line;
mod packed;

pub(crate) use line::{Earlier, Position};
pub use line::{Line, Syntax};
pub use packed::{Abridged, Packed, Repeat};
use rib::Time;

use crate::Reply;

/// A key as JSON has it, or whole members, behind a comma. It is put together at compile time, by [`key!`](crate::key).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment(pub &'static str);

/// The [`Fragment`] of a key that needs no escaping.
#[macro_export]
macro_rules! key {
    ($name:literal) => {
        $crate::cells::Fragment(concat!(",\"", $name, "\":"))
    };
}

/// The [`Kind`] of what a method of [`Line`] writes.
#[macro_export]
#[rustfmt::skip]
macro_rules! kind_of {
    (number) => { $crate::cells::Kind::Number };
    (flag) => { $crate::cells::Kind::Flag };
    (numbers) => { $crate::cells::Kind::Numbers };
    (list) => { $crate::cells::Kind::Texts };
    ($text:ident) => { $crate::cells::Kind::Text };
}

/// Declares the enum `Column` of a source: each variant with its name, what it holds, and the method of [`Line`] that writes it.
#[macro_export]
macro_rules! column_enum {
    ($doc:literal; $($variant:ident $name:literal $about:literal $cell:ident;)+) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Column {
            $(#[doc = $about] $variant,)+
        }

        impl Column {
            /// Every column, in the usual order.
            pub const ALL: &[Column] = &[$(Column::$variant),+];
            /// Their names.
            pub const NAMES: &[&str] = &[$($name),+];

            /// Its key in NDJSON, and its heading in CSV.
            pub fn name(self) -> &'static str {
                Column::NAMES[self as usize]
            }

            /// What it holds.
            pub fn about(self) -> &'static str {
                [$($about),+][self as usize]
            }

            /// The type of its values.
            pub fn kind(self) -> $crate::cells::Kind {
                [$(kind_of!($cell)),+][self as usize]
            }

            pub(crate) fn key(self) -> $crate::cells::Fragment {
                [$(key!($name)),+][self as usize]
            }
        }
    };
}

/// The type of a cell. Any cell may be null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// True or false.
    Flag,
    /// A whole number, from 0.
    Number,
    /// An instant, to the microsecond.
    Time,
    /// UTF-8.
    Text,
    /// A list of texts.
    Texts,
    /// A list of numbers.
    Numbers,
}

/// The name and the type of a cell.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its heading. Only one from a client's file may be other than UTF-8.
    pub heading: Vec<u8>,
    /// Its type.
    pub kind: Kind,
    /// Whether a run of cells begins here, which [`Abridged`] rows may repeat as a whole. One begins at the first too.
    pub begins_run: bool,
}

impl Field {
    /// One of this name and type.
    pub fn new(name: impl AsRef<[u8]>, kind: Kind) -> Field {
        Field {
            heading: name.as_ref().into(),
            kind,
            begins_run: false,
        }
    }

    /// Its heading as text.
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.heading).into()
    }

    /// The same, where a syntax with keys has it inside an object of this name.
    pub fn inside(self, object: &str) -> Field {
        let mut heading = [object.as_bytes(), &self.heading].concat();
        heading[object.len()].make_ascii_uppercase();
        Field { heading, ..self }
    }
}

/// An answer that is rows of cells, before a sink has chosen their syntax.
pub trait Lines {
    /// The cells of each row, where rows have no keys.
    fn fields(&self) -> Vec<Field>;

    /// The rows alone, with no heading.
    fn spelled<S: Syntax>(self) -> Box<dyn Reply>;
}

/// What a [`Packed`] cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// Nothing.
    Null,
    /// True or false.
    Flag(bool),
    /// A number.
    Number(u64),
    /// An instant.
    Time(Time),
    /// UTF-8.
    Text(&'a [u8]),
    /// The cells of its items.
    List(&'a [u8]),
}
