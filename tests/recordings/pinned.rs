//! Two searches whose bytes are the same on every tier, processor and system.

use sha2::{Digest, Sha256};

use crate::common::{Outcome, repo};
use crate::work_folder::WorkFolder;

/// `validation/NAME.candidates.sha256` pins the list of a sample recording, and the scripts that
/// check other platforms use it too. A change that alters a piece's hits must raise the method of its
/// search, so that no folder mixes the hits of two methods, and then this hash.
fn gives_the_pinned_list(name: &str, command: &str, sample: &str, flags: &str) {
    let pinned =
        std::fs::read_to_string(repo(&format!("validation/{name}.candidates.sha256"))).unwrap();
    let sample = repo(sample);
    for (tier, threads) in waterhole::internals::tiers().into_iter().zip(1..) {
        let work_folder = WorkFolder::new();
        let flags = format!("-o found {flags} --backend cpu --threads {threads}");
        let mut search = work_folder.command(&format!("{command} {sample:?} {flags}"));
        let printed = Outcome::from(search.env("WATERHOLE_SIMD", tier).output().unwrap());
        let hash = Sha256::digest(work_folder.read("found/candidates.json"));
        let hash = String::from_iter(hash.iter().map(|byte| format!("{byte:02x}")));
        assert!(pinned.starts_with(&hash), "{tier} gives {hash}: {printed:?}");
    }
}

#[test]
fn the_sample_recording_gives_the_pinned_list_on_every_tier() {
    gives_the_pinned_list("sky", "search", "wu-samples/sky_1420MHz_20ksps.cu8", "--max-drift 0.3");
}

#[test]
fn the_sample_pulsar_gives_the_pinned_list_on_every_tier() {
    let sample = "wu-samples/pulsar_74MHz_25ksps.cu8";
    gives_the_pinned_list("pulsar", "pulses", sample, "--dm 0:100 --period 0.1:1");
}
