//! A TIME as people and programs write it.

use std::time::Duration;

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use query::{Question, Request};
use rib::{OfPath, Time};

use super::{AGAINST_AT, AT, BadParam, CHANGED_SINCE, Param, Params};

/// Seconds since 1970. Their decimals are read as they are, since a float would round them.
fn of_seconds(text: &str) -> Option<Time> {
    let (seconds, decimals) = text.split_once('.').unwrap_or((text, "0"));
    let are_digits =
        |digits: &str| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit());
    let micros =
        (are_digits(seconds) && are_digits(decimals)).then(|| format!("{decimals:0<6.6}"))?;
    Some(Time::of_seconds(seconds.parse().ok()?) + Duration::from_micros(micros.parse().ok()?))
}

/// Whether a number is more likely a year, a month or a day than some seconds of the early 1970s.
fn looks_like_a_date(text: &str) -> bool {
    let whole = text.split_once('.').map_or(text, |(whole, _)| whole);
    whole
        .parse::<u32>()
        .is_ok_and(|number| matches!(number, 1970..=2106 | 100_000..=99_999_999))
}

/// ISO 8601: a date, perhaps with a time of day, which is in UTC unless it has an offset.
fn of_calendar(text: &str) -> Option<Time> {
    // In a URL, the plus of an offset has become a space.
    let with_offset = || {
        let (time, offset) = text.rsplit_once(' ')?;
        let sign = if offset.starts_with(['+', '-']) {
            ""
        } else {
            "+"
        };
        Some(if offset.eq_ignore_ascii_case("UTC") {
            time.into()
        } else {
            format!("{time}{sign}{offset}")
        })
    };
    let pieces = Pieces::parse(text)
        .ok()
        .or_else(|| Pieces::parse(&with_offset()?).ok().map(Pieces::into_owned))?;
    // The offset of a named zone is not known here.
    let offset = pieces.to_numeric_offset().or(pieces
        .time_zone_annotation()
        .is_none()
        .then_some(Offset::UTC))?;
    let time = offset
        .to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default()))
        .ok()?;
    u64::try_from(time.as_microsecond())
        .ok()
        .map(Time)
        .filter(|&time| time <= Time::LAST)
}

/// Every time that a user or a user's file gives is read here.
pub fn parse_time(text: &str, now: Time) -> Option<Time> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("now") {
        return Some(now);
    }
    if let Some(distance) = text.strip_prefix('-').or(text.strip_suffix(" ago")) {
        return humantime::parse_duration(distance)
            .ok()
            .map(|distance| now - distance);
    }
    of_seconds(text)
        .filter(|_| !looks_like_a_date(text))
        .or_else(|| of_calendar(text))
}

impl<'a> Params<'a> {
    /// The same, with the times that a request has made of them. A distance must not move from page to page.
    pub fn with_fixed_times(&self, request: &Request) -> Params<'a> {
        let since = request
            .selection
            .query
            .filter
            .of_path
            .iter()
            .find_map(|clause| match clause.condition {
                OfPath::ChangedSince(seconds) => Some(format!(
                    "{}{}",
                    if clause.is_negated { "!" } else { "" },
                    Time::of_seconds(seconds)
                )),
                _ => None,
            });
        let against = match &request.question {
            Question::Diff(comparison) => comparison.there.at,
            _ => None,
        };
        let [at, against] =
            [request.selection.at, against].map(|time| time.map(|time| time.to_string()));
        let times = [(AT, at), (AGAINST_AT, against), (CHANGED_SINCE, since)];
        let given = times
            .into_iter()
            .filter_map(|(param, time)| Some((param, time?)));
        given.fold(self.clone(), |params, (param, time)| {
            params.with(param, time)
        })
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
            ("2023-11-14T23:13:20+0100", 1_700_000_000_000_000),
            ("2023-11-14 23:13:20 +0100", 1_700_000_000_000_000),
            ("2023-11-14 23:13:20 0100", 1_700_000_000_000_000),
            ("2023-11-14 17:13:20 -05:00", 1_700_000_000_000_000),
            ("2023-11-14 22:13:20", 1_700_000_000_000_000),
            ("2023-11-14 22:13:20 UTC", 1_700_000_000_000_000),
            ("2023-11-14t22:13", 1_699_999_980_000_000),
            ("20231114T221320Z", 1_700_000_000_000_000),
            ("2023-11-14", 1_699_920_000_000_000),
            ("20231114", 1_699_920_000_000_000),
            ("0", 0),
            ("90m ago", now.0 - 5_400_000_000),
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
            "2023",
            "202311",
            "14112023",
            "20231114.2213",
            "2023-02-30",
            "11/14/2023",
            "2023-11-14T22:13:20[Europe/Berlin]",
            "1969-12-31T23:59:59Z",
        ] {
            assert_eq!(parse_time(text, now), None, "{text}");
        }
    }
}
