#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| fieldbench::fuzz::config(bytes));
