//! A line of the vty socket.
#![no_main]

libfuzzer_sys::fuzz_target!(|line: &str| {
    ribstream::is_command(line);
});
