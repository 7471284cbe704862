//! Stored files with any bytes in them, and with checksums that fit those, give a reply or an error.

use std::path::Path;

use super::spoiling::{read_all, spoiled_copy};
use crate::support::fixture;

#[test]
fn no_spoiled_file_or_log_panics_or_hangs() {
    let mut rng = fastrand::Rng::with_seed(1);
    for archive in ["archive/v1", "archive/v2"].map(fixture) {
        let whole = read_all(Path::new(&archive));
        assert!(
            whole
                .iter()
                .all(|reply| reply.as_ref().is_some_and(|reply| !reply.is_empty()))
        );
        assert!(read_all(spoiled_copy(Path::new(&archive), &[0]).path()) == whole);
        let mut differing = 0;
        for _ in
            0..std::env::var("RIBSTREAM_TEST_SEEDS").map_or(6, |count| count.parse().unwrap()) * 50
        {
            let recipe = Vec::from_iter((0..1 + 3 * rng.usize(1..4)).map(|_| rng.u8(..)));
            differing +=
                usize::from(read_all(spoiled_copy(Path::new(&archive), &recipe).path()) != whole);
        }
        assert!(differing > 30, "{differing}");
    }
}
