#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("sigproc", "fil"),
    |bytes: &[u8]| { fuzzing::recording("fil", bytes); }
);
