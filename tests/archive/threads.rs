//! The workers of a recording share a lock with the table and with each other, and must never wait for each other in a ring.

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
/// Logs until the backlog ends the run, while the other workers go on without a pause.
fn record_until_interrupted() {
    let folder = Folder::new();
    let archive = Archive::claim(
        &Location::Folder(folder.path().into()),
        &Identity::default(),
    )
    .unwrap();
    let (recording, mut workers) =
        Recording::start(Arc::new(archive), Rib::default(), RULES, Clock::default()).unwrap();
    let is_over = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        let others: [Box<dyn FnMut() + Send>; 3] = [
            Box::new(|| workers.filer.step()),
            Box::new(|| _ = workers.tidier.step()),
            Box::new(|| drop(recording.status())),
        ];
        for mut step in others {
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    step();
                }
            });
        }
        (0..5_000).for_each(|_| _ = workers.logger.step());
        recording.set_rules(Rules {
            max_backlog: 0,
            ..RULES
        });
        while recording.status().gaps == 0 {
            workers.logger.step();
        }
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
