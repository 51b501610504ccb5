#![no_main]

use phonara_fuzz::{drive, drivers};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drive(drivers::audio, bytes));
