//! The streaming JSON writer, which owns commas, nesting and escaping.
//!
//! Keys and constant members are put together at compile time, so writing one is a single copy of
//! known size. The only state is whether a comma is due, and once the methods are inlined that too
//! is mostly known at compile time. A document can therefore stop at any member and go on in
//! another buffer.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use query::cells::Fragment;
use query::paths::ChunkNumber;
use query::text::{
    push_address, push_decimal, push_destination, push_first, push_formatted, push_ipv4, push_ipv6,
    push_joined, push_octets, push_prefix,
};
use rib::{AsPath, Caveats, Destination, Distinguisher, Esi, Mac, Prefix, Status};

/// Writes members whose values are literals.
macro_rules! constants {
    ($json:expr, $($name:literal: $value:literal),+ $(,)?) => {
        $json.members(query::cells::Fragment(concat!($(",\"", $name, "\":", stringify!($value)),+)))
    };
}

/// Writes members whose values are [`Value`]s. One whose value is `None` is left out.
macro_rules! fields {
    ($json:expr, $($name:literal: $value:expr),+ $(,)?) => {{
        $($crate::json::Member::write_as($value, key!($name), $json);)+
    }};
}

/// Writes one JSON text into a buffer.
pub struct Json<'a> {
    out: &'a mut Vec<u8>,
    /// Whether the open object or array has a member already.
    comma: bool,
}

impl<'a> Json<'a> {
    /// A writer at the start of a text.
    #[inline(always)]
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Json { out, comma: false }
    }

    /// A writer inside an object or array that was opened earlier.
    #[inline(always)]
    pub fn resume(out: &'a mut Vec<u8>, has_members: bool) -> Self {
        Json {
            out,
            comma: has_members,
        }
    }

    #[inline(always)]
    fn separate(&mut self) {
        if std::mem::replace(&mut self.comma, true) {
            self.out.push(b',');
        }
    }

    /// Writes constant members.
    #[inline(always)]
    pub fn members(&mut self, Fragment(text): Fragment) {
        if std::mem::replace(&mut self.comma, true) {
            self.out.extend_from_slice(text.as_bytes());
        } else {
            self.out.extend_from_slice(&text.as_bytes()[1..]);
        }
    }

    /// Writes a key that is known at compile time.
    #[inline(always)]
    pub fn key(&mut self, key: Fragment) -> &mut Self {
        self.members(key);
        self.comma = false;
        self
    }

    /// Writes a key from a value that is written as a string.
    #[inline(always)]
    pub fn key_from(&mut self, name: impl Value) -> &mut Self {
        self.value(name);
        self.out.push(b':');
        self.comma = false;
        self
    }

    /// Writes the members that say how far a table can be trusted.
    pub fn status(&mut self, status: &Status) {
        fields!(self, "viewState": Word(status.state.name()), "viewStateSince": status.since);
        fields!(self, "viewStateReason": &*status.reason.text, "viewCaveats": status.reason.caveats);
    }

    /// Writes a scalar.
    #[inline(always)]
    pub fn value(&mut self, value: impl Value) {
        self.separate();
        value.write(self.out);
    }

    #[inline(always)]
    fn open(&mut self, bracket: u8) -> &mut Self {
        self.separate();
        self.out.push(bracket);
        self.comma = false;
        self
    }

    #[inline(always)]
    fn close(&mut self, bracket: u8) -> &mut Self {
        self.out.push(bracket);
        self.comma = true;
        self
    }

    /// Opens an object.
    #[inline(always)]
    pub fn begin_object(&mut self) -> &mut Self {
        self.open(b'{')
    }

    /// Closes an object.
    #[inline(always)]
    pub fn end_object(&mut self) -> &mut Self {
        self.close(b'}')
    }

    /// Opens an array.
    #[inline(always)]
    pub fn begin_array(&mut self) -> &mut Self {
        self.open(b'[')
    }

    /// Closes an array.
    #[inline(always)]
    pub fn end_array(&mut self) -> &mut Self {
        self.close(b']')
    }

    /// Writes an array of scalars.
    #[inline(always)]
    pub fn array(&mut self, items: impl IntoIterator<Item = impl Value>) {
        self.begin_array();
        push_joined(self.out, items, b',', |out, item| item.write(out));
        self.end_array();
    }

    /// Ends the line, which changes no meaning.
    #[inline(always)]
    pub fn newline(&mut self) {
        self.out.push(b'\n');
    }

    /// Writes members that depend on `key` alone, by copying them if they were the last to be written to this chunk. For
    /// one `recent`, they must always follow another member, or always be the first and not be empty.
    #[inline(always)]
    pub(crate) fn repeat(
        &mut self,
        recent: &mut Recent,
        chunk: ChunkNumber,
        key: [u64; 2],
        write: impl FnOnce(&mut Json<'_>),
    ) {
        let (start, comma) = (self.out.len(), std::mem::replace(&mut self.comma, true));
        if recent.key == Some((chunk, key)) {
            return self.out.extend_from_within(recent.place.clone());
        }
        write(&mut Json::resume(self.out, comma));
        *recent = Recent {
            key: Some((chunk, key)),
            place: start..self.out.len(),
        };
    }

    /// Writes a string of numbers and single spaces, and returns a copy of it with commas if it is short.
    #[inline(always)]
    pub(crate) fn spaced_numbers(
        &mut self,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> Option<NumberList> {
        self.separate();
        self.out.push(b'"');
        let start = self.out.len();
        write(self.out);
        let length = self.out.len() - start;
        self.out.extend_from_slice(&[b'"'; NumberList::MOST_BYTES]);
        let copy = self.out[start..]
            .first_chunk()
            .filter(|_| length <= NumberList::MOST_BYTES);
        let list = copy.map(|text: &[u8; _]| NumberList {
            text: text.map(|byte| if byte == b' ' { b',' } else { byte }),
            length,
        });
        self.out.truncate(start + length + 1);
        list
    }

    /// Writes such a copy as an array.
    #[inline(always)]
    pub(crate) fn number_list(&mut self, list: &NumberList) {
        self.begin_array();
        push_first(self.out, &list.text, list.length);
        self.end_array();
    }
}

/// Numbers as text, with commas between them.
pub(crate) struct NumberList {
    text: [u8; NumberList::MOST_BYTES],
    length: usize,
}

impl NumberList {
    const MOST_BYTES: usize = 48;
}

/// The last thing that was written with [`Json::repeat`].
#[derive(Default)]
pub(crate) struct Recent {
    key: Option<(ChunkNumber, [u64; 2])>,
    place: std::ops::Range<usize>,
}

#[inline(always)]
fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}

/// A scalar that can be written as JSON.
pub trait Value {
    /// Appends it.
    fn write(self, out: &mut Vec<u8>);
}

/// A string of the program's own, which needs no escaping.
#[derive(Clone, Copy)]
pub struct Word(pub &'static str);

/// A count that is `null` if it is not known.
pub(crate) struct Count(pub Option<u64>);

impl Value for Count {
    fn write(self, out: &mut Vec<u8>) {
        match self.0 {
            Some(count) => push_decimal(out, count),
            None => out.extend_from_slice(b"null"),
        }
    }
}

/// A string whose content a function appends. It must need no escaping.
pub struct Plain<F: FnOnce(&mut Vec<u8>)>(pub F);

impl<F: FnOnce(&mut Vec<u8>)> Value for Plain<F> {
    #[inline(always)]
    fn write(self, out: &mut Vec<u8>) {
        quoted(out, self.0);
    }
}

macro_rules! values {
    ($($($type:ty),+ => |$value:ident, $out:ident| $write:expr;)+) => {$($(
        impl Value for $type {
            #[inline(always)]
            fn write(self, $out: &mut Vec<u8>) {
                let $value = self;
                $write
            }
        }
    )+)+};
}

values! {
    u8, u16, u32, u64 => |number, out| push_decimal(out, number);
    usize => |number, out| push_decimal(out, number as u64);
    rib::Time => |time, out| query::text::push_time(out, time);
    bool => |flag, out| out.extend_from_slice(if flag { b"true" } else { b"false" });
    Word => |word, out| quoted(out, |out| out.extend_from_slice(word.0.as_bytes()));
    &str => |text, out| quoted(out, |out| push_escaped(out, text));
    IpAddr => |address, out| quoted(out, #[inline(always)] |out| push_address(out, address));
    Ipv4Addr => |address, out| quoted(out, |out| push_ipv4(out, address));
    Ipv6Addr => |address, out| quoted(out, |out| push_ipv6(out, address));
    Prefix => |prefix, out| quoted(out, #[inline(always)] |out| push_prefix(out, prefix));
    Destination => |prefix, out| quoted(out, #[inline(always)] |out| push_destination(out, prefix));
    Distinguisher => |distinguisher, out| quoted(out, |out| distinguisher.push_text(out));
    Mac, Esi => |octets, out| quoted(out, |out| push_octets(out, &octets.0));
    AsPath<'_> => |path, out| quoted(out, |out| path.push_text(out));
}

fn push_escaped(out: &mut Vec<u8>, text: &str) {
    // Without an early exit, this is checked many bytes at a time.
    let needs_escape = |byte: u8| (byte < 0x20) | (byte == b'"') | (byte == b'\\') | (byte == 0x7f);
    if !text
        .bytes()
        .fold(false, |found, byte| found | needs_escape(byte))
    {
        return out.extend_from_slice(text.as_bytes());
    }
    for &byte in text.as_bytes() {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            0..0x20 | 0x7f => push_formatted(out, format_args!("\\u{byte:04x}")),
            _ => out.push(byte),
        }
    }
}

/// What `fields!` can write: a value, or an optional one.
pub(crate) trait Member {
    fn write_as(self, key: Fragment, json: &mut Json<'_>);
}

impl<T: Value> Member for T {
    #[inline(always)]
    fn write_as(self, key: Fragment, json: &mut Json<'_>) {
        json.key(key).value(self);
    }
}

impl<T: Value> Member for Option<T> {
    #[inline(always)]
    fn write_as(self, key: Fragment, json: &mut Json<'_>) {
        if let Some(value) = self {
            json.key(key).value(value);
        }
    }
}

impl Value for Caveats {
    fn write(self, out: &mut Vec<u8>) {
        Json::new(out).array(self.iter().map(|caveat| Word(caveat.code())));
    }
}
