//! A line of the vty socket.
#![no_main]

libfuzzer_sys::fuzz_target!(|line: &str| _ = ribstream::is_command(line));
