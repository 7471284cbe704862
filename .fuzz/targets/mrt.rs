//! An MRT file.
#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(reader) = ingest::mrt::MrtReader::open(file) {
        let rib = rib::Rib::default();
        ingest::mrt::load(reader, &mut ingest::mrt::Tables::default(), &rib, &|| 0);
        fuzzing::show_everything(&rib);
    }
});
