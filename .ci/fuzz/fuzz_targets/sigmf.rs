#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("sigmf", "sigmf-meta"),
    |bytes: &[u8]| { fuzzing::recording("sigmf-meta", bytes); }
);
