//! The files and logs of an archive, in each format.
#![no_main]

#[path = "../../tests/archive/spoiling.rs"]
mod spoiling;

libfuzzer_sys::fuzz_target!(|recipe: &[u8]| {
    let fixtures =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/archive");
    for format in ["v1", "v2"] {
        spoiling::read_all(spoiling::spoiled_copy(&fixtures.join(format), recipe).path());
    }
});
