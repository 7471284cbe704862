//! The JSON that rpki-client, Routinator and StayRTR write, read as a stream.

use std::io::{self, BufRead, BufReader, Read};

use rib::{Aspa, Prefix, Vrp};
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Why a file gives no payloads.
#[derive(Debug, thiserror::Error)]
pub enum RoaFileError {
    /// It cannot be read or decompressed.
    #[error("{0}")]
    Read(#[from] io::Error),
    /// It is cut short, or not the JSON of a validator.
    #[error("it is not the JSON of an RPKI validator: {0}")]
    Json(#[from] serde_json::Error),
}

/// A value that is written as text, or as a number.
struct Lenient<T>(fn(&str) -> Option<T>, fn(u64) -> Option<T>, &'static str);

impl<T> Visitor<'_> for Lenient<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.2)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        let shown = &text[..text.floor_char_boundary(60)];
        self.0(text.trim()).ok_or_else(|| E::custom(format_args!("{shown:?} is not {}", self.2)))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        self.1(number).ok_or_else(|| E::custom(format_args!("{number} is not {}", self.2)))
    }
}

fn asn<'a, D: Deserializer<'a>>(from: D) -> Result<u32, D::Error> {
    from.deserialize_any(Lenient(
        rib::text::parse_asn,
        |number| number.try_into().ok(),
        "an AS number",
    ))
}

fn prefix<'a, D: Deserializer<'a>>(from: D) -> Result<Prefix, D::Error> {
    from.deserialize_any(Lenient(|text| text.parse().ok(), |_| None, "a prefix"))
}

fn length<'a, D: Deserializer<'a>>(from: D) -> Result<Option<u8>, D::Error> {
    from.deserialize_any(Lenient(
        |text| text.parse().ok(),
        |number| number.try_into().ok(),
        "a prefix length",
    ))
    .map(Some)
}

fn end_of(expires: Option<u64>) -> Option<u32> {
    // StayRTR writes 0 for an entry that never ends.
    expires.filter(|&time| time > 0)?.try_into().ok()
}

#[derive(Deserialize)]
struct Asn(#[serde(deserialize_with = "asn")] u32);

/// rpki-client has the first name of the customer, and Routinator the second.
#[derive(Deserialize)]
struct AspaEntry {
    #[serde(rename = "customer_asid", alias = "customer")]
    customer: Asn,
    providers: Vec<Asn>,
    expires: Option<u64>,
}

impl From<AspaEntry> for Aspa {
    fn from(entry: AspaEntry) -> Aspa {
        Aspa {
            customer: entry.customer.0,
            providers: entry.providers.into_iter().map(|asn| asn.0).collect(),
            expires: end_of(entry.expires).unwrap_or(u32::MAX),
        }
    }
}

/// Until 2023, each version of IP had ASPAs of its own.
#[derive(Deserialize)]
struct AspasByFamily {
    ipv4: Vec<AspaEntry>,
    ipv6: Vec<AspaEntry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(deserialize_with = "asn")]
    asn: u32,
    #[serde(deserialize_with = "prefix")]
    prefix: Prefix,
    #[serde(
        default,
        rename = "maxLength",
        alias = "max_length",
        deserialize_with = "length"
    )]
    max_length: Option<u8>,
    expires: Option<u64>,
}

#[derive(Deserialize)]
#[serde(try_from = "Entry")]
struct Payload(Vrp);

impl TryFrom<Entry> for Payload {
    type Error = String;

    fn try_from(
        Entry {
            asn,
            prefix,
            max_length,
            expires,
        }: Entry,
    ) -> Result<Payload, String> {
        let expires = end_of(expires);
        let max_length = max_length.unwrap_or(prefix.length());
        Vrp::new(prefix, max_length, asn, expires)
            .map(Payload)
            .ok_or_else(|| format!("{prefix} cannot have maxLength {max_length}"))
    }
}

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    metadata: Value,
    roas: Vec<Payload>,
    aspas: Option<Vec<AspaEntry>>,
    provider_authorizations: Option<AspasByFamily>,
}

/// What a validator's file has.
pub struct Contents {
    /// All its payloads.
    pub vrps: Vec<Vrp>,
    /// `None` if its validator does not give any.
    pub aspas: Option<Vec<Aspa>>,
    /// When it was made, if it says: in RFC 3339, or in seconds since 1970.
    pub generated: Option<String>,
}

/// rpki-client has the first of these keys, and Routinator the other two. StayRTR has some of them.
fn generation_time(metadata: &Value) -> Option<String> {
    ["buildtime", "generated", "generatedTime"]
        .into_iter()
        .find_map(|key| match &metadata[key] {
            Value::String(text) if !text.is_empty() => Some(text.clone()),
            Value::Number(seconds) if seconds.as_u64() != Some(0) => Some(seconds.to_string()),
            _ => None,
        })
}

/// Reads a file, plain or compressed. One bad entry fails it, since a partial set makes good routes invalid.
pub fn read(source: impl Read + Send) -> Result<Contents, RoaFileError> {
    /// Twenty times today's RPKI. It bounds what a compressed file can cost.
    const MOST_BYTES: u64 = 2 << 30;
    let mut text =
        BufReader::with_capacity(64 << 10, crate::mrt::decompress(source)?.take(MOST_BYTES));
    if text.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        text.consume(3);
    }
    let document: Document = serde_json::from_reader(text)?;
    let vrps = document.roas.into_iter().map(|payload| payload.0).collect();
    let of_both = |mut both: AspasByFamily| {
        both.ipv4.append(&mut both.ipv6);
        both.ipv4
    };
    let aspas = document
        .aspas
        .or(document.provider_authorizations.map(of_both));
    Ok(Contents {
        vrps,
        aspas: aspas.map(|entries| entries.into_iter().map(Aspa::from).collect()),
        generated: generation_time(&document.metadata),
    })
}
