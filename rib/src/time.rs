//! An instant of the past, as exactly as changes are dated.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime};

/// Microseconds since 1970.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Time(pub u64);

impl Time {
    /// The least distance between two.
    pub const TICK: Duration = Duration::from_micros(1);
    /// The last that the seconds of BGP's tables and of MRT can name, in 2106.
    pub const LAST: Time = Time(u32::MAX as u64 * 1_000_000);

    /// The start of a second.
    pub fn of_seconds(seconds: u32) -> Time {
        Time(u64::from(seconds) * 1_000_000)
    }

    /// Its whole seconds.
    pub fn seconds(self) -> u32 {
        (self.min(Time::LAST).0 / 1_000_000) as u32
    }

    /// The microseconds after those.
    pub fn fraction(self) -> u32 {
        (self.0 % 1_000_000) as u32
    }

    /// How much later it is than another, or 0.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Time {
        Time(0)
            + time
                .duration_since(SystemTime::UNIX_EPOCH)
                .unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, duration: Duration) -> Time {
        Time((u128::from(self.0) + duration.as_micros()).min(Time::LAST.0.into()) as u64)
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, duration: Duration) -> Time {
        Time(u128::from(self.0).saturating_sub(duration.as_micros()) as u64)
    }
}

/// RFC 3339, in UTC. It has a fraction if that is not 0, or with `{:#}`.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = SystemTime::UNIX_EPOCH + Duration::from_micros(self.0.min(Time::LAST.0));
        let has_fraction = f.alternate() || self.fraction() != 0;
        if has_fraction {
            humantime::format_rfc3339_micros(time)
        } else {
            humantime::format_rfc3339_seconds(time)
        }
        .fmt(f)
    }
}
