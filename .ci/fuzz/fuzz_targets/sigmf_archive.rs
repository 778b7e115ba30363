#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("sigmf_archive", "sigmf"),
    |bytes: &[u8]| { fuzzing::recording("sigmf", bytes); }
);
