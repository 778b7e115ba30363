#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: fuzzing::small_labels().iter().for_each(|text| seed::seed("piece", text)),
    |bytes: &[u8]| { fuzzing::piece(bytes); }
);
