//! The time of day.

use std::time::SystemTime;

/// Seconds since 1970.
pub fn now() -> u32 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_secs() as u32)
}

/// The same, with a fraction.
pub fn exactly_now() -> rib::Time {
    SystemTime::now().into()
}
