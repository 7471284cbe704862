//! In the binary that the tests run, threads that wait for each other's locks end the process and say where.

use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(1);

/// Where each thread of a deadlock waits, if there is a new one.
fn report() -> Option<String> {
    let rings = parking_lot::deadlock::check_deadlock();
    let threads = rings.iter().flatten();
    let traces = Vec::from_iter(threads.map(|thread| format!("{:?}", thread.backtrace())));
    (!traces.is_empty()).then(|| traces.join("\n"))
}

pub fn watch() {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(INTERVAL);
            if let Some(report) = report() {
                // Tests look for this word in every log.
                eprintln!("panicked: these threads wait for each other\n{report}");
                std::process::abort();
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use parking_lot::Mutex;

    use super::*;

    static LOCKS: [Mutex<()>; 2] = [Mutex::new(()), Mutex::new(())];
    static BOTH_HOLD_ONE: Barrier = Barrier::new(2);

    fn take_in_order(first: usize, second: usize) {
        let _first = LOCKS[first].lock();
        BOTH_HOLD_ONE.wait();
        drop(LOCKS[second].lock());
    }

    #[test]
    fn locks_that_are_taken_in_two_orders_are_reported() {
        assert_eq!(report(), None);
        std::thread::spawn(|| take_in_order(0, 1));
        std::thread::spawn(|| take_in_order(1, 0));
        let report = (0..6000).find_map(|_| {
            std::thread::sleep(Duration::from_millis(10));
            report()
        });
        assert_eq!(report.unwrap().matches("take_in_order").count(), 2);
    }
}
