#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("guppi", "raw"),
    |bytes: &[u8]| { fuzzing::recording("raw", bytes); }
);
