#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: fuzzing::small_hits().iter().for_each(|text| seed::seed("hits", text)),
    |bytes: &[u8]| { fuzzing::hits(bytes); }
);
