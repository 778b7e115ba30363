//! Samples that hold one number, or one pair, from each channel and polarisation in turn.

use std::path::Path;
use std::sync::Arc;

use super::contents::{Contents, MOST_CHANNELS};
use super::timeline::{Stretch, Timeline};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Lane};
use crate::recording::{Hints, Samples, Stream, unreadable, unusable};

/// The most streams, over all stretches, which bounds their memory.
const MOST_STREAMS: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Interleaving {
    pub encoding: Encoding,
    /// The streams that alternate.
    pub lanes: u64,
    /// So many neighbouring lanes belong to one channel.
    pub polarisations: u64,
    pub complex: bool,
}

impl Interleaving {
    /// Takes the `numbers` of one instant as the user says, or else as the file does.
    pub fn new(
        encoding: Encoding,
        numbers: u64,
        complex: bool,
        hints: &Hints,
        contents: &mut Contents,
    ) -> Result<Self> {
        if !(1..=MOST_CHANNELS).contains(&numbers) {
            return Err(unusable(format_args!("the header gives {numbers} channels")));
        }
        let paired = numbers.is_multiple_of(2);
        let complex = paired && hints.samples.map_or(complex, |samples| samples == Samples::Iq);
        if !complex && hints.samples != Some(Samples::Real) {
            let or_pairs = ", or --samples iq if each pair of channels is I and Q";
            contents.obstacle = Some(format!(
                "the samples are real, not I/Q: set --samples real to take them as voltages{}",
                if paired { or_pairs } else { "" }
            ));
        }
        let lanes = numbers / (1 + u64::from(complex));
        if hints.dual_polarisation && lanes != 2 {
            return Err(unusable(format_args!(
                "--dual-polarisation needs two channels of {} samples, and the file has {lanes}",
                if complex { "I/Q" } else { "real" }
            )));
        }
        Ok(Self { encoding, lanes, polarisations: 1 + u64::from(hints.dual_polarisation), complex })
    }

    /// Names the format, with the type of its samples.
    pub fn describe(self, container: &str, contents: &mut Contents) {
        let kind = if self.complex { "I/Q" } else { "real" };
        contents.format = format!("{container}, {} {kind}", self.encoding);
    }

    /// The bytes of one instant.
    pub fn frame_bytes(self) -> u64 {
        self.lanes * (1 + u64::from(self.complex)) * self.encoding.bits() / 8
    }

    /// Makes each lane's stream through each stretch.
    pub fn fill(self, stretches: Vec<Stretch>, contents: &mut Contents) -> Result<()> {
        if stretches.is_empty() {
            return Err(unusable("the file is cut off: it holds no samples"));
        }
        if stretches.len() as u64 * self.lanes > MOST_STREAMS {
            let count = stretches.len();
            return Err(unusable(format_args!("{count} breaks are too many for so many channels")));
        }
        for Stretch { start_s, offset_hz, extents } in stretches {
            let extents = Arc::from(extents);
            for index in 0..self.lanes {
                let lane = Lane::interleaved(index, self.lanes, self.complex);
                let mut stream = Stream::new(self.encoding, lane, Arc::clone(&extents));
                stream.channel = (index / self.polarisations) as usize;
                stream.polarisation = (index % self.polarisations) as usize;
                stream.start_s = start_s;
                stream.offset_hz = offset_hz;
                contents.streams.push(stream);
            }
        }
        Ok(())
    }

    /// For a format whose samples run unbroken from an offset to the end of the file.
    pub fn fill_with_rest(
        self,
        container: &str,
        path: &Path,
        offset: u64,
        contents: &mut Contents,
    ) -> Result<()> {
        let bytes = path.metadata().map_err(unreadable)?.len().saturating_sub(offset);
        self.warn_of_part_sample(bytes, contents);
        self.describe(container, contents);
        let mut timeline = Timeline::new(path, self.frame_bytes());
        timeline.push(offset, bytes, 0.0, 0.0)?;
        self.fill(timeline.finish("", None, &mut contents.warnings), contents)
    }

    pub fn warn_of_part_sample(self, bytes: u64, contents: &mut Contents) {
        if !bytes.is_multiple_of(self.frame_bytes()) {
            contents.warnings.push("the file ends inside a sample, and is used up to there".into());
        }
    }
}
