//! An MRT file.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut rib = rib::Rib::default();
    if ingest::mrt::load(file, &mut rib).is_ok() {
        fuzzing::show_everything(&rib);
    }
});
