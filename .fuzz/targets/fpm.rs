//! An FPM stream.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut stream, mut rest, mut changes) = (ingest::fpm::Stream::default(), bytes, Vec::new());
    while let Ok(Some(length)) = stream.read(rest, &mut changes) {
        rest = &rest[length..];
    }
    fuzzing::show_routes(None, changes);
});
