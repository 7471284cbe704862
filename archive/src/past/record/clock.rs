//! The times of changes. They never go back, whatever the clock of the host does.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use rib::Time;

/// What dates changes.
#[derive(Clone)]
pub struct Clock {
    wall: Arc<dyn Fn() -> Time + Send + Sync>,
    /// The time of what is replayed. `None` while changes are live.
    pub(in crate::past) pinned: Option<Time>,
    /// The last time that was given, and when.
    last: (Time, Instant),
}

impl Default for Clock {
    fn default() -> Clock {
        Clock::new(|| SystemTime::now().into())
    }
}

impl Clock {
    /// One that follows `wall`.
    pub fn new(wall: impl Fn() -> Time + Send + Sync + 'static) -> Clock {
        Clock {
            wall: Arc::new(wall),
            pinned: None,
            last: (Time(0), Instant::now()),
        }
    }

    /// One that stands at a time, until an [`Event::Clock`](rib::Event::Clock) moves it.
    pub fn pinned_at(time: Time) -> Clock {
        Clock {
            pinned: Some(time),
            ..Clock::default()
        }
    }

    pub(in crate::past) fn not_before(&mut self, time: Time) {
        if time > self.last.0 {
            self.last = (time, Instant::now());
        }
    }

    /// After a step back it runs at half speed, until the host's clock has caught up.
    pub(in crate::past) fn now(&mut self) -> Time {
        let (last, given) = self.last;
        let follow = |wall| {
            if wall >= last {
                wall
            } else {
                last + given.elapsed() / 2
            }
        };
        self.not_before(self.pinned.unwrap_or_else(|| follow((self.wall)())));
        self.last.0
    }

    /// A time after all so far, and not after any that follows.
    pub(in crate::past) fn tick(&mut self) -> Time {
        let next = self.now() + Time::TICK;
        self.not_before(next);
        next
    }
}
