//! What the program says before a search, and in the place of one.

use crate::WorkFolder;
use crate::sky::{self, FLAGS};

fn work_folder_with_noise() -> WorkFolder {
    let work_folder = WorkFolder::new();
    sky::write(&work_folder.path("sky.cf32"), sky::parts(&sky::voltages(1 << 16, &[], 6)));
    work_folder
}

#[test]
fn it_says_how_long_it_will_take_and_what_it_could_find() {
    let said = work_folder_with_noise()
        .succeed(&format!("pulses sky.cf32 -o found {FLAGS} --dm 0:2 --period 1ms:1"));
    for part in [
        "That will take about",
        "64 µs needs S/N",
        "a pulsar needs S/N",
        "--no-blank keeps it",
        "only the periods from 1 ms to",
    ] {
        assert!(said.contains(part), "{part}: {said}");
    }
}

#[test]
fn what_cannot_be_searched_is_refused_with_the_flag_to_change() {
    let work_folder = work_folder_with_noise();
    sky::write(&work_folder.path("silent.cf32"), vec![0.0; 1 << 15]);
    let cases = [
        ("sky.cf32 --sample-rate 1M --dm 0:10".into(), "set --center-frequency"),
        (
            "sky.cf32 --sample-rate 1M --center-frequency 400 --dm 0:10".into(),
            "set --center-frequency",
        ),
        ("sky.cf32 --center-frequency 400M --dm 0:10".into(), "set --sample-rate"),
        (format!("sky.cf32 {FLAGS} --dm 0:1000"), "keep --dm under 505"),
        (format!("sky.cf32 {FLAGS} --dm 0:1e9"), "--dm"),
        (format!("sky.cf32 {FLAGS} --dm 9:3"), "--dm"),
        (format!("sky.cf32 {FLAGS} --dm nan"), "--dm"),
        (format!("sky.cf32 {FLAGS} --dm 5 --period 1:2"), "--period must reach between"),
        (format!("sky.cf32 {FLAGS} --dm 5 --resolution 0"), "--resolution"),
        (format!("sky.cf32 {FLAGS} --dm 5 --time-span 9:10"), "--time-span"),
        (format!("sky.cf32 {FLAGS} --dm 0 --time-span 0:0.001"), "--time-span"),
        (format!("sky.cf32 {FLAGS} --dm 5 --inject --inject-widths 20ms"), "--inject-widths"),
        (format!("silent.cf32 {FLAGS} --dm 5"), "no noise"),
    ];
    for (flags, part) in cases {
        let outcome = work_folder.run(&format!("pulses -o found {flags}"));
        assert!(outcome.code == Some(2) && outcome.stderr.contains(part), "{flags}: {outcome:?}");
    }
}

#[test]
fn a_merge_with_no_folding_cannot_be_shared() {
    let work_folder = work_folder_with_noise();
    work_folder.succeed(&format!("pulses sky.cf32 -o found {FLAGS} --dm 0:2"));
    let said = work_folder.run("merge found -o found --shard 0/2").stderr;
    assert!(said.contains("no folding to share"), "{said}");
}

#[test]
fn a_shard_of_a_merge_stores_nothing_in_the_folder_of_another_survey() {
    let work_folder = work_folder_with_noise();
    work_folder.succeed(&format!("pulses sky.cf32 -o found {FLAGS} --dm 0:2 --period 1ms:2ms"));
    work_folder.succeed(&format!("pulses sky.cf32 -o other {FLAGS} --dm 0:1"));
    let said = work_folder.run("merge found -o other --shard 0/2").stderr;
    assert!(said.contains("another survey"), "{said}");
    assert!(!work_folder.path("other/hits/shares").exists());
}
