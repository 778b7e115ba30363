//! The readers of recordings, which take a file and not bytes.

use std::fs;

use crate::math::Complex32;
use crate::recording::{Filterbank, Hints, Ifs, Observation, Recording, Stream};

/// A recording that is accepted can be described and stored, and its ends can be read. SigMF
/// metadata and PRESTO's `.inf` are given a file of samples.
pub fn recording(suffix: &str, bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("sky").with_extension(suffix);
    fs::write(&path, bytes).expect("room for a recording");
    if let Some(partner) =
        [("sigmf-meta", "sigmf-data"), ("inf", "dat")].iter().find(|pair| pair.0 == suffix)
    {
        let samples = Vec::from_iter((0..4096).map(|index| (index % 61) as u8));
        fs::write(path.with_extension(partner.1), samples).expect("room for its samples");
    }
    let with_ifs = Hints { ifs: Some(Ifs::Products), ..Hints::default() };
    let opened =
        Recording::open(&path, &Hints::default()).or_else(|_| Recording::open(&path, &with_ifs));
    let Ok(recording) = opened else { return false };
    assert!(!recording.observation.facts().is_empty());
    let json = serde_json::to_string(&recording.observation).expect("a description can be stored");
    let stored: Observation = serde_json::from_str(&json).expect("and read back");
    assert_eq!(stored, recording.observation);
    let streams = &recording.streams;
    streams.iter().take(2).chain(streams.last()).for_each(read_ends);
    recording.filterbank.as_ref().is_none_or(read_corners)
}

fn read_ends(stream: &Stream) {
    let mut samples = [Complex32::ZERO; 600];
    for first in [-100, stream.sample_count() as i64 - 500] {
        stream.read(first, &mut samples).expect("the samples that a file was found to hold");
        assert!(samples.iter().all(|sample| sample.is_finite()));
    }
}

/// A compressed chunk shows its damage only when it is read.
fn read_corners(filterbank: &Filterbank) -> bool {
    let Filterbank { rows, channels, .. } = *filterbank;
    assert!(filterbank.row_s > 0.0 && filterbank.channel_hz > 0.0);
    let (height, width) = (rows.min(20), channels.min(100));
    [(0, 0), (rows - height, channels - width)].into_iter().all(|(row, channel)| {
        let Ok(powers) = filterbank.read(row..row + height, channel..channel + width) else {
            return false;
        };
        assert_eq!(powers.values.iter().filter(|power| power.is_finite()).count(), height * width);
        true
    })
}
