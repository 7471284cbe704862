//! Times and durations as FRR spells them. Times are in UTC.

use query::text::{push_decimal, push_formatted};
use rib::Session;

const DAY: u32 = 86_400;

fn two_digits(number: u32) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

/// `HH:MM:SS` of the seconds within a day.
fn time_of_day(seconds: u32) -> [u8; 8] {
    let [[a, b], [c, d], [e, f]] =
        [seconds / 3600 % 24, seconds / 60 % 60, seconds % 60].map(two_digits);
    [a, b, b':', c, d, b':', e, f]
}

/// Appends `Fri Dec 25 04:44:28 2026`.
pub(crate) fn push_date(out: &mut Vec<u8>, epoch: u32) {
    // Years that begin in March have their leap day last, and repeat every 400 years.
    let days = epoch / DAY + 719_468;
    let day_of_era = days % 146_097;
    let year_of_era =
        (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let month = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * month + 2) / 5 + 1;
    let year = days / 146_097 * 400 + year_of_era + u32::from(month >= 10);

    let mut text = [b' '; 24];
    text[..3]
        .copy_from_slice(&b"ThuFriSatSunMonTueWed".as_chunks::<3>().0[(epoch / DAY % 7) as usize]);
    text[4..7].copy_from_slice(
        &b"MarAprMayJunJulAugSepOctNovDecJanFeb".as_chunks::<3>().0[month as usize],
    );
    text[8..10].copy_from_slice(&if day < 10 {
        [b' ', b'0' + day as u8]
    } else {
        two_digits(day)
    });
    text[11..19].copy_from_slice(&time_of_day(epoch));
    text[20..].copy_from_slice([year / 100, year % 100].map(two_digits).as_flattened());
    out.extend_from_slice(&text);
}

/// Appends `DAYS:HH:MM:SS`.
pub(crate) fn push_age(out: &mut Vec<u8>, seconds: u32) {
    push_decimal(out, seconds / DAY);
    out.push(b':');
    out.extend_from_slice(&time_of_day(seconds));
}

/// How long a session has been up or down. 0 where that is unknown.
pub(crate) fn uptime_seconds(session: &Session, now: u32) -> u32 {
    session.since.map_or(0, |since| now.saturating_sub(since))
}

/// Appends [`uptime_seconds`] in its three largest units, or `never`.
pub(crate) fn push_uptime(out: &mut Vec<u8>, session: &Session, now: u32) {
    match session.established {
        0 => out.extend_from_slice(b"never"),
        _ => push_duration(out, uptime_seconds(session, now)),
    }
}

/// Appends a time in its three largest units.
pub(crate) fn push_duration(out: &mut Vec<u8>, seconds: u32) {
    let (days, hours, minutes) = (seconds / DAY, seconds / 3600 % 24, seconds / 60 % 60);
    match days {
        0 => out.extend_from_slice(&time_of_day(seconds)),
        1..7 => push_formatted(out, format_args!("{days}d{hours:02}h{minutes:02}m")),
        7..365 => push_formatted(
            out,
            format_args!("{:02}w{}d{hours:02}h", days / 7, days % 7),
        ),
        _ => push_formatted(
            out,
            format_args!(
                "{:02}y{:02}w{}d",
                days / 365,
                days % 365 / 7,
                days % 365 % 7
            ),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use query::reply::written;

    #[test]
    fn dates_are_those_of_ctime() {
        for (epoch, text) in [
            (0, "Thu Jan  1 00:00:00 1970"),
            (951_868_799, "Tue Feb 29 23:59:59 2000"),
            (1_798_173_868, "Fri Dec 25 04:44:28 2026"),
            (u32::MAX, "Sun Feb  7 06:28:15 2106"),
        ] {
            assert_eq!(written(|out| push_date(out, epoch)), text.as_bytes());
        }
    }

    #[test]
    fn durations_change_their_units() {
        assert_eq!(
            written(|out| push_age(out, 12 * DAY + 3723)),
            b"12:01:02:03"
        );
        let session = Session {
            since: Some(0),
            established: 1,
            ..Session::default()
        };
        for (now, text) in [
            (3723, "01:02:03"),
            (DAY + 3723, "1d01h02m"),
            (9 * DAY, "01w2d00h"),
            (380 * DAY, "01y02w1d"),
        ] {
            assert_eq!(
                written(|out| push_uptime(out, &session, now)),
                text.as_bytes()
            );
        }
    }
}
