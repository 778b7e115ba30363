#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: seed::recordings("psrfits", "fits"),
    |bytes: &[u8]| { fuzzing::recording("fits", bytes); }
);
