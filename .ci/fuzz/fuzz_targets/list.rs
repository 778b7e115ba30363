#![no_main]

mod seed;

use waterhole::fuzzing;

libfuzzer_sys::fuzz_target!(
    init: fuzzing::LISTS.iter().for_each(|text| seed::seed("list", text)),
    |bytes: &[u8]| { fuzzing::list(bytes); }
);
