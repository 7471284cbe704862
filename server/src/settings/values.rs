//! Values as people type them in flags and in the configuration file.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use rib::fib::{LOCAL_TABLE, MAIN_TABLE};
use rib::{Family, Prefix};

use super::DEFAULT_HTTP;

pub fn asn(text: &str) -> Result<u32, &'static str> {
    rib::text::parse_asn(text)
        .filter(|&asn| asn != 0)
        .ok_or("an AS number is from 1 to 4294967295")
}

pub fn address(text: &str) -> Result<IpAddr, &'static str> {
    text.trim()
        .parse()
        .map(|address: IpAddr| address.to_canonical())
        .map_err(|_| "expected an IPv4 or IPv6 address")
}

/// Words for people, such as a name.
pub fn line(text: &str) -> Result<String, &'static str> {
    let is_fine = text.len() <= 1024 && !text.contains(char::is_control);
    is_fine
        .then(|| text.into())
        .ok_or("it is one line of up to 1024 bytes, without control characters")
}

pub fn block(text: &str) -> Result<Prefix, rib::PrefixError> {
    text.trim().parse()
}

/// Reads `HOST:PORT`, also as the start of a URL, or a port on loopback.
pub fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let text = text
        .trim()
        .trim_start_matches("http://")
        .trim_end_matches('/');
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let expected = |cause: &dyn std::fmt::Display| {
        format!("{cause}; expected HOST:PORT, as in {DEFAULT_HTTP} or [::1]:8179")
    };
    let addresses = text.to_socket_addrs().map_err(|error| expected(&error))?;
    addresses
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| expected(&"the name has no address"))
}

/// A number times the unit that follows it.
fn scaled(text: &str, units: &[(&str, u64)]) -> Option<f64> {
    let text = text.trim().replace('_', "");
    let (number, unit) = text.split_at(
        text.find(|letter: char| !letter.is_ascii_digit() && letter != '.')
            .unwrap_or(text.len()),
    );
    let (_, factor) = units
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
    Some(number.parse::<f64>().ok()? * *factor as f64)
}

/// A whole number from 1, as in `1200000` or `1.2M`.
pub fn count<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let highest = (u64::MAX >> (64 - 8 * size_of::<T>())).min(1 << 40);
    // "1.000" is a thousand to some, so only a unit may follow a fraction.
    let is_plain_fraction = text.contains('.') && !text.contains(char::is_alphabetic);
    let number =
        scaled(text, &[("", 1), ("k", 1000), ("M", 1_000_000)]).filter(|_| !is_plain_fraction);
    let number = number
        .map(|number| number.round() as u64)
        .filter(|number| (1..=highest).contains(number));
    number
        .and_then(|number| number.try_into().ok())
        .ok_or_else(|| format!("expected a whole number from 1 to {highest}"))
}

const SIZE_UNITS: [(&str, u64); 14] = [
    ("", 1),
    ("B", 1),
    ("kB", 1000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("TB", 1_000_000_000_000),
    ("K", 1 << 10),
    ("M", 1 << 20),
    ("G", 1 << 30),
    ("T", 1 << 40),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
    ("TiB", 1 << 40),
];

pub fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = scaled(text, &SIZE_UNITS).filter(|bytes| (1.0..=1e12).contains(bytes));
    bytes
        .map(|bytes| bytes as usize)
        .ok_or("expected a size from 1 byte to 1000GB, as in 4096, 512KiB or 64MB")
}

/// A small number is refused, since whoever means gigabytes by it would lose an archive.
pub fn disk_size(text: &str) -> Result<u64, &'static str> {
    let bytes = scaled(text, &SIZE_UNITS).filter(|bytes| (1e4..=1e16).contains(bytes));
    bytes
        .map(|bytes| bytes as u64)
        .ok_or("expected a size from 10kB, as in 500MB, 10GiB or 2TB")
}

/// In milliseconds.
const TIME_UNITS: [(&str, u64); 9] = [
    ("", 1000),
    ("ms", 1),
    ("s", 1000),
    ("m", 60_000),
    ("min", 60_000),
    ("h", 3_600_000),
    ("d", 86_400_000),
    ("w", 7 * 86_400_000),
    ("y", 365 * 86_400_000),
];

pub fn duration_or_zero(text: &str) -> Result<Duration, &'static str> {
    let milliseconds =
        scaled(text, &TIME_UNITS).filter(|&milliseconds| milliseconds <= 365.0 * 86_400_000.0);
    milliseconds
        .map(|milliseconds| Duration::from_millis(milliseconds as u64))
        .ok_or("expected a time of up to a year, as in 90, 90s, 10m or 2h")
}

/// It needs its unit, and `M` is none, since whoever means days or months would lose an archive.
pub fn age(text: &str) -> Result<Duration, &'static str> {
    let milliseconds = scaled(text, &TIME_UNITS[2..]).filter(|_| !text.trim().ends_with('M'));
    milliseconds
        .filter(|milliseconds| (1000.0..=100.0 * 365.0 * 86_400_000.0).contains(milliseconds))
        .map(|milliseconds| Duration::from_millis(milliseconds as u64))
        .ok_or("expected a time with its unit, of up to 100 years, as in 12h, 30d or 2y")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    Some(duration_or_zero(text)?)
        .filter(|time| !time.is_zero())
        .ok_or("it cannot be 0")
}

pub fn family(text: &str) -> Result<Family, String> {
    let unknown = || {
        format!(
            "expected one of {}",
            Family::ALL.map(Family::keyword).join(", ")
        )
    };
    Family::named(text.trim()).ok_or_else(unknown)
}

pub fn families(text: &str) -> Result<query::Families, String> {
    match text.trim() {
        "all" => Ok(query::Families::Every),
        _ => family(text)
            .map(query::Families::Bare)
            .map_err(|expected| format!("{expected}, or all")),
    }
}

pub fn origin(text: &str) -> Result<String, &'static str> {
    let text = text.trim().trim_end_matches('/').to_ascii_lowercase();
    let is_origin = text == "*"
        || text
            .split_once("://")
            .is_some_and(|(_, host)| !host.is_empty() && !host.contains('/'));
    is_origin
        .then_some(text)
        .ok_or("expected an origin, as in https://lg.example.net, or *")
}

/// A table that routes may be installed in. A slip of one digit must not hit the main one.
pub fn kernel_table(text: &str) -> Result<u32, &'static str> {
    match text.trim().parse() {
        Ok(MAIN_TABLE) => {
            Err("that is the main table, which the host itself routes by; ask for it as 'main'")
        }
        Ok(LOCAL_TABLE) => Err("that is the table of the host's own addresses"),
        Ok(table @ 1..) => Ok(table),
        _ if text.trim().eq_ignore_ascii_case("main") => Ok(MAIN_TABLE),
        _ => Err("expected the number of a table, from 1 to 4294967295, or 'main'"),
    }
}

/// Where ROAs come from.
#[derive(Clone, PartialEq, Eq)]
pub enum RpkiSource {
    File(PathBuf),
    /// With its host and port.
    Cache(String),
}

pub fn rpki_source(text: &str) -> Result<RpkiSource, &'static str> {
    let has_port = |address: &str| {
        address
            .rsplit_once(':')
            .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
    };
    match text.trim().trim_end_matches('/').split_once("://") {
        None => Ok(RpkiSource::File(text.into())),
        Some(("rtr", address)) if has_port(address) => Ok(RpkiSource::Cache(address.into())),
        Some(_) => Err("expected a file, or rtr://HOST:PORT"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_units_and_refuse_what_is_doubtful() {
        assert_eq!(
            ["1.2M", " 1_200_000 ", "1200k"].map(count::<u64>),
            [Ok(1_200_000), Ok(1_200_000), Ok(1_200_000)]
        );
        assert!(
            ["0", "-1", "1.000", "1,000", "65536", ""]
                .into_iter()
                .all(|text| count::<u16>(text).is_err())
        );
        assert_eq!(
            ["64MB", "64 MiB", "7"].map(size),
            [Ok(64_000_000), Ok(64 << 20), Ok(7)]
        );
        assert_eq!(
            ["90", "1.5m", "250ms"].map(|text| duration(text).unwrap().as_millis()),
            [90_000, 90_000, 250]
        );
        assert!(
            ["0", "9999d", "soon"]
                .into_iter()
                .all(|text| duration(text).is_err())
        );
    }
}
