//! A query string.
#![no_main]

libfuzzer_sys::fuzz_target!(|query: &str| {
    ribstream::is_query(query);
});
