//! Placing runs of samples in time, so that lost ones leave a gap and repeated ones count once.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use crate::error::Result;
use crate::recording::medium::Medium;
use crate::recording::stream::Extent;
use crate::recording::unreadable;
use crate::text::{counted, general};

/// After a longer gap a new stretch begins, so that no time is spent on searching the gap.
const LONGEST_GAP_S: f64 = 60.0;
/// No recording has more samples, and sums of a few such places still fit in an i64.
const LAST_PLACE: i64 = 1 << 56;

/// Samples that follow each other with no retuning and no long pause.
pub struct Stretch {
    /// From the recording's first sample.
    pub start_s: f64,
    /// The middle of the band, from the middle of the recording's.
    pub offset_hz: f64,
    pub extents: Vec<Extent>,
}

/// The runs of one file, in the order in which it stores them.
pub struct Timeline {
    file: Arc<Path>,
    frame_bytes: u64,
    /// Each with its `offset_hz`. They are in order, and none overlaps another.
    placed: Vec<(Extent, f64)>,
    /// Where the last run ended. That is before the end of `placed` if it was a repeat.
    cursor: i64,
    gaps: usize,
    lost: u64,
    repeated: u64,
    steps_back: usize,
}

impl Timeline {
    pub fn new(file: &Path, frame_bytes: u64) -> Self {
        Self {
            file: file.into(),
            frame_bytes,
            placed: Vec::new(),
            cursor: 0,
            gaps: 0,
            lost: 0,
            repeated: 0,
            steps_back: 0,
        }
    }

    /// Adds the samples in some bytes, which by their stamp begin `jump` samples after the end of
    /// the last run. A jump back counts only if the samples really are there twice.
    pub fn push(&mut self, offset: u64, bytes: u64, jump: f64, offset_hz: f64) -> Result<()> {
        let samples = bytes / self.frame_bytes;
        let last = self.placed.last();
        let end = last.map_or(0, |(last, _)| (last.first + last.samples) as i64);
        let is_retuned = last.is_some_and(|&(_, last_hz)| last_hz != offset_hz);
        let mut place = self.cursor.saturating_add(jump.round() as i64).min(LAST_PLACE.max(end));
        if place < end && !self.repeats(place, offset, bytes)? {
            self.steps_back += 1;
            place = end;
        }
        if place > end && !is_retuned {
            self.gaps += 1;
            self.lost += (place - end) as u64;
        }
        self.cursor = place + samples as i64;
        let skipped = samples.min((end - place).max(0) as u64);
        self.repeated += skipped;
        if skipped < samples {
            let extent = Extent {
                medium: Medium::File(Arc::clone(&self.file)),
                offset: offset + skipped * self.frame_bytes,
                bytes: (samples - skipped) * self.frame_bytes,
                first: place as u64 + skipped,
                samples: samples - skipped,
            };
            self.placed.push((extent, offset_hz));
        }
        Ok(())
    }

    /// Whether some bytes begin with the samples that are already at a place.
    fn repeats(&self, place: i64, offset: u64, bytes: u64) -> Result<bool> {
        /// Fewer bytes could be alike by chance.
        const FEWEST_BYTES: u64 = 16;
        let Ok(place) = u64::try_from(place) else { return Ok(false) };
        let passed = self.placed.partition_point(|(run, _)| run.first + run.samples <= place);
        let Some((earlier, _)) = self.placed.get(passed).filter(|(run, _)| run.first <= place)
        else {
            return Ok(false);
        };
        let before = (place - earlier.first) * self.frame_bytes;
        let shared = bytes.min(earlier.bytes - before);
        let places = [earlier.offset + before, offset].map(|offset| (&*self.file, offset));
        Ok(shared >= FEWEST_BYTES && begin_alike(places, shared)?)
    }

    /// Says what `stamps`, which is the name of the evidence, has shown.
    pub fn finish(
        self,
        stamps: &str,
        rate_hz: Option<f64>,
        warnings: &mut Vec<String>,
    ) -> Vec<Stretch> {
        let seconds = |samples: u64| rate_hz.map_or(0.0, |rate_hz| samples as f64 / rate_hz);
        let amount = |samples: u64| match rate_hz {
            Some(_) => format!("{} s", general(seconds(samples), 6)),
            None => counted(samples as usize, "sample"),
        };
        if self.gaps > 0 {
            warnings.push(format!(
                "by {stamps}, samples are missing in {}, {} in all: later ones keep their times",
                counted(self.gaps, "place"),
                amount(self.lost)
            ));
        }
        if self.repeated > 0 {
            let repeated = amount(self.repeated);
            warnings.push(format!("by {stamps}, {repeated} is repeated, and is used once"));
        }
        if self.steps_back > 0 {
            warnings.push(format!(
                "by {stamps}, time stands still or goes back in {}, where no samples repeat: \
                 they are taken as unbroken",
                counted(self.steps_back, "place")
            ));
        }
        let are_joined = |(before, before_hz): &(Extent, f64), (next, next_hz): &(Extent, f64)| {
            let gap_s = seconds(next.first - before.first - before.samples);
            before_hz == next_hz && gap_s <= LONGEST_GAP_S
        };
        let stretch = |runs: &[(Extent, f64)]| {
            let (Extent { first, .. }, offset_hz) = runs[0];
            let moved =
                |(run, _): &(Extent, f64)| Extent { first: run.first - first, ..run.clone() };
            Stretch {
                start_s: seconds(first),
                offset_hz,
                extents: runs.iter().map(moved).collect(),
            }
        };
        self.placed.chunk_by(are_joined).map(stretch).collect()
    }
}

/// Whether two places, each a file and an offset with `bytes` to follow, begin with the same bytes.
pub fn begin_alike(places: [(&Path, u64); 2], bytes: u64) -> Result<bool> {
    const ENOUGH_BYTES: u64 = 4096;
    let [one, other] = places.map(|(path, offset)| {
        let mut start = Vec::new();
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        file.take(bytes.min(ENOUGH_BYTES)).read_to_end(&mut start).map(|_| start)
    });
    Ok(one.map_err(unreadable)? == other.map_err(unreadable)?)
}

/// How far time jumps at each stamp, given how much later each is than the count of samples says.
///
/// The `tolerance` of a stamp, by its index, covers jitter and the drift between two clocks. A
/// greater step counts only as far as the next stamp bears it out, so one wild stamp is no jump.
pub fn jumps(lateness: &[f64], tolerance: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut level = lateness.first().copied().unwrap_or(0.0);
    let jump = |(index, &late): (usize, &f64)| {
        let step = late - level;
        if step.abs() <= tolerance(index) {
            level = late;
            return 0.0;
        }
        let next_step = lateness.get(index + 1).map_or(step, |next| next - level);
        let borne_out = next_step.clamp(step.min(0.0), step.max(0.0));
        if borne_out.abs() <= tolerance(index) {
            return 0.0;
        }
        level += borne_out;
        borne_out
    };
    lateness.iter().enumerate().map(jump).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_step_is_a_jump_and_jitter_or_a_wild_stamp_is_none() {
        let lateness = [0.0, 0.25, -0.25, 90.0, 0.0, 8.0, 11.0, 11.0, 6.0];
        assert_eq!(jumps(&lateness, |_| 1.0), [0.0, 0.0, 0.0, 0.0, 0.0, 8.0, 3.0, 0.0, -5.0]);
    }
}
