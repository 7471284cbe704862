//! A query string.
#![no_main]

libfuzzer_sys::fuzz_target!(|query: &str| _ = ribstream::is_query(query));
