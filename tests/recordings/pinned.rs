//! One search whose bytes are the same on every tier, processor and system.

use sha2::{Digest, Sha256};

use crate::common::{Outcome, repo};
use crate::desk::Desk;

/// `validation/sky.candidates.sha256` pins the list of the sample recording, and the scripts that
/// check other platforms use it too. A change that alters the list must raise the method of its
/// search, so that no folder mixes the hits of two methods, and then this hash.
#[test]
fn the_sample_recording_gives_the_pinned_list_on_every_tier() {
    let pinned = std::fs::read_to_string(repo("validation/sky.candidates.sha256")).unwrap();
    let sample = repo("wu-samples/sky_1420MHz_20ksps.cu8");
    for (tier, threads) in waterhole::internals::tiers().into_iter().zip(1..) {
        let desk = Desk::new();
        let flags = format!("-o found --max-drift 0.3 --backend cpu --threads {threads}");
        let mut search = desk.command(&format!("search {sample:?} {flags}"));
        let printed = Outcome::from(search.env("WATERHOLE_SIMD", tier).output().unwrap());
        let hash = Sha256::digest(desk.read("found/candidates.json"));
        let hash = String::from_iter(hash.iter().map(|byte| format!("{byte:02x}")));
        assert!(pinned.starts_with(&hash), "{tier} gives {hash}: {printed:?}");
    }
}
