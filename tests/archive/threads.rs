//! The steps of a recording share locks, and must never wait for each other in a ring.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use archive::past::{Archive, Clock, Identity, Location, Recording, Rules};
use rib::Rib;

use super::Folder;

const HOUR: Duration = Duration::from_secs(3600);
const RULES: Rules = Rules {
    max_age: HOUR,
    max_bytes: 1 << 30,
    max_backlog: 1 << 30,
    file_interval: HOUR,
    table_interval: HOUR,
    grace_time: HOUR,
};
const OTHER_STEPS: [fn(&Recording); 2] = [Recording::file_changes, |recording| {
    drop(recording.status())
}];

/// Logs until the backlog ends the run, while the other steps go on without a pause.
fn record_until_interrupted() {
    let folder = Folder::new();
    let archive = Archive::claim(
        &Location::Folder(folder.path().into()),
        &Identity::default(),
    )
    .unwrap();
    let recording =
        Recording::start(Arc::new(archive), Rib::default(), RULES, Clock::default()).unwrap();
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for step in OTHER_STEPS {
            let (recording, is_over) = (&recording, &is_over);
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    step(recording);
                }
            });
        }
        (0..5_000).for_each(|_| recording.log_changes());
        recording.set_rules(Rules {
            max_backlog: 0,
            ..RULES
        });
        recording.log_changes();
        is_over.store(true, Relaxed);
    });
    assert_eq!(recording.status().gaps, 1);
}

#[test]
fn logging_filing_and_scraping_never_block_each_other() {
    let (finish, finished) = mpsc::channel();
    std::thread::spawn(move || {
        (0..50).for_each(|_| record_until_interrupted());
        finish.send(()).unwrap();
    });
    finished
        .recv_timeout(Duration::from_secs(120))
        .expect("the recording has hung or failed");
}
