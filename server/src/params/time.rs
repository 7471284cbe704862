//! A TIME as people and programs write it.

use std::time::Duration;

use chrono::DateTime;
use render::Request;
use rib::{OfPath, Time};

use super::{AGAINST_AT, AT, BadParam, CHANGED_SINCE, Param, Params};

/// Seconds since 1970. Their decimals are read as they are, since a float would round them.
fn of_seconds(text: &str) -> Option<Time> {
    let (seconds, decimals) = text.split_once('.').unwrap_or((text, "0"));
    let are_digits = |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit());
    let micros = (are_digits(seconds) && are_digits(decimals)).then(|| format!("{decimals:0<6.6}"))?;
    Some(Time::of_seconds(seconds.parse().ok()?) + Duration::from_micros(micros.parse().ok()?))
}

fn of_rfc_3339(text: &str) -> Option<Time> {
    // In a URL, the plus of an offset has become a space.
    let with_plus = || text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    let time = DateTime::parse_from_rfc3339(text).ok().or_else(|| DateTime::parse_from_rfc3339(&with_plus()?).ok())?;
    u64::try_from(time.timestamp_micros()).ok().map(Time).filter(|&time| time <= Time::LAST)
}

pub fn parse_time(text: &str, now: Time) -> Option<Time> {
    match text.trim() {
        "now" => Some(now),
        text => match text.strip_prefix('-') {
            Some(distance) => humantime::parse_duration(distance).ok().map(|distance| now - distance),
            None => of_seconds(text).or_else(|| of_rfc_3339(text)),
        },
    }
}

impl<'a> Params<'a> {
    /// The same, with the times that a request has made of them. A distance must not move from page to page.
    pub fn with_fixed_times(&self, request: &Request) -> Params<'a> {
        let since = request.query.filter.of_path.iter().find_map(|clause| match clause.condition {
            OfPath::ChangedSince(seconds) => Some(format!("{}{seconds}", if clause.is_negated { "!" } else { "" })),
            _ => None,
        });
        let against = request.against.as_ref().and_then(|against| against.at);
        let [at, against] = [request.at, against].map(|time| time.map(|time| time.to_string()));
        let times = [(AT, at), (AGAINST_AT, against), (CHANGED_SINCE, since)];
        let given = times.into_iter().filter_map(|(param, time)| Some((param, time?)));
        given.fold(self.clone(), |params, (param, time)| params.with(param, time))
    }

    pub fn time(&self, param: Param) -> Result<Option<Time>, BadParam> {
        self.parsed(param, |text| parse_time(text, crate::clock::exactly_now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read_exactly_and_what_is_doubtful_is_refused() {
        let now = Time(1_800_000_000_000_000);
        for (text, micros) in [
            ("1700000000", 1_700_000_000_000_000),
            ("1700000000.1", 1_700_000_000_100_000),
            ("1700000000.1234569", 1_700_000_000_123_456),
            ("2023-11-14T22:13:20Z", 1_700_000_000_000_000),
            ("2023-11-14 23:13:20.5+01:00", 1_700_000_000_500_000),
            ("2023-11-14T23:13:20 01:00", 1_700_000_000_000_000),
            ("-1h30m", now.0 - 5_400_000_000),
            ("-1.5s", now.0 - 1_500_000),
            ("-900y", 0),
            (" now", now.0),
        ] {
            assert_eq!(parse_time(text, now), Some(Time(micros)), "{text}");
        }
        for text in [
            "",
            "1h",
            "-1",
            "-",
            "1700000000000",
            "1e9",
            "1.",
            "2023-11-14",
            "2023-11-14T22:13:20",
            "1969-12-31T23:59:59Z",
        ] {
            assert_eq!(parse_time(text, now), None, "{text}");
        }
    }
}
