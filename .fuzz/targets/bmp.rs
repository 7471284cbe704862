//! A BMP stream.
#![no_main]

libfuzzer_sys::fuzz_target!(|stream: &[u8]| fuzzing::converse(
    &mut ingest::bmp::Station::default(),
    rib::Rib::default(),
    stream
));
