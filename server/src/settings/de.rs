//! What `deserialize_with` names: a key's value is read by the parser of its flag.
//!
//! Every value arrives as a string, which the file's loader sees to. A function that returns `T: From<X>` serves a
//! field of `X` and one of `Option<X>`. No error repeats the value, which may be a password.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use archive::past::{Identity, Location};
use clap::ValueEnum;
use rib::{Family, Prefix};
use serde::de::value::Error as PlainError;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::{RpkiSource, values};

const NOT_ONE_VALUE: &str = "expected one value, not a list or table";

/// Reads one value with a parser.
struct One<T, C>(fn(&str) -> Result<T, C>);

impl<'de, T, C: Display> Visitor<'de> for One<T, C> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("one value")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, _: A) -> Result<T, A::Error> {
        Err(Error::custom(NOT_ONE_VALUE))
    }

    fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<T, A::Error> {
        Err(Error::custom(NOT_ONE_VALUE))
    }
}

impl<'de, T, C: Display> DeserializeSeed<'de> for One<T, C> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<T, D::Error> {
        from.deserialize_any(self)
    }
}

/// Reads a list with a parser. A single value is a list of one.
struct List<T, C>(fn(&str) -> Result<T, C>);

impl<'de, T, C: Display> Visitor<'de> for List<T, C> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("one value or a list")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        One(self.0).visit_str(text).map(|item| vec![item])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(One(self.0))? {
            list.push(item);
        }
        Ok(list)
    }
}

pub fn one<'de, D: Deserializer<'de>, T, C: Display>(
    from: D,
    parse: fn(&str) -> Result<T, C>,
) -> Result<T, D::Error> {
    One(parse).deserialize(from)
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    text.trim()
        .to_ascii_lowercase()
        .parse()
        .map_err(|_| "expected true or false")
}

fn parse_path(text: &str) -> Result<PathBuf, &'static str> {
    if text.is_empty() {
        Err("it cannot be empty")
    } else {
        Ok(text.into())
    }
}

fn parse_choice<T: ValueEnum>(text: &str) -> Result<T, String> {
    T::from_str(text, false).map_err(|_| {
        let choices = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<String> = choices.map(|choice| choice.get_name().into()).collect();
        format!("expected {}", names.join(" or "))
    })
}

pub fn switch<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    one(from, parse_switch)
}

pub fn choice<'de, D: Deserializer<'de>, T: ValueEnum>(from: D) -> Result<T, D::Error> {
    one(from, parse_choice)
}

pub fn count<'de, D: Deserializer<'de>, T: TryFrom<u64>>(from: D) -> Result<T, D::Error> {
    one(from, values::count)
}

pub fn optional_count<'de, D: Deserializer<'de>, T: TryFrom<u64>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    count(from).map(Some)
}

pub fn size<'de, D: Deserializer<'de>, T: From<usize>>(from: D) -> Result<T, D::Error> {
    one(from, values::size).map(T::from)
}

pub fn disk_size<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    one(from, values::disk_size)
}

pub fn age<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    one(from, values::age)
}

pub fn location<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Location>, D::Error> {
    one(from, str::parse).map(Some)
}

pub fn archive_name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    one(from, Identity::parse_name).map(Some)
}

pub fn duration<'de, D: Deserializer<'de>, T: From<Duration>>(from: D) -> Result<T, D::Error> {
    one(from, values::duration).map(T::from)
}

pub fn duration_or_zero<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    one(from, values::duration_or_zero)
}

pub fn asn<'de, D: Deserializer<'de>, T: From<u32>>(from: D) -> Result<T, D::Error> {
    one(from, values::asn).map(T::from)
}

pub fn address<'de, D: Deserializer<'de>, T: From<IpAddr>>(from: D) -> Result<T, D::Error> {
    one(from, values::address).map(T::from)
}

pub fn socket_address<'de, D: Deserializer<'de>, T: From<SocketAddr>>(
    from: D,
) -> Result<T, D::Error> {
    one(from, values::socket_address).map(T::from)
}

pub fn router_id<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Ipv4Addr>, D::Error> {
    one(from, str::parse).map(Some)
}

pub fn rpki_source<'de, D: Deserializer<'de>>(from: D) -> Result<Option<RpkiSource>, D::Error> {
    one(from, values::rpki_source).map(Some)
}

pub fn kernel_table<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    one(from, values::kernel_table).map(Some)
}

pub fn name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    one(from, str::parse).map(Some)
}

pub fn path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
    one(from, parse_path).map(Some)
}

pub fn names<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    from.deserialize_any(List(str::parse))
}

pub fn paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
    from.deserialize_any(List(parse_path))
}

pub fn blocks<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Prefix>, D::Error> {
    from.deserialize_any(List(values::block))
}

pub fn families<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Family>, D::Error> {
    from.deserialize_any(List(values::family))
}

pub fn origins<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    from.deserialize_any(List(values::origin))
}

/// The keys that a struct takes, with their aliases.
pub fn keys<T: DeserializeOwned>() -> &'static [&'static str] {
    /// It has no data, and only notes which fields it is asked for.
    struct Probe<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = PlainError;

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _name: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, PlainError> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, PlainError> {
            Err(Error::custom("there is no data"))
        }

        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut keys: &[&str] = &[];
    let _ = T::deserialize(Probe(&mut keys));
    keys
}
