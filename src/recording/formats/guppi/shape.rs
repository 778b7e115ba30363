//! How the samples lie in a block.

use crate::error::Result;
use crate::recording::encoding::{Lane, Number};
use crate::recording::formats::cards::{ANY, Cards};
use crate::recording::formats::contents::MOST_CHANNELS;
use crate::recording::unusable;

/// What every block of a scan has in common.
#[derive(Clone, Copy, PartialEq)]
pub struct BlockShape {
    pub block_bytes: u64,
    pub bits: u64,
    pub number: Number,
    pub polarisations: u64,
    /// The channels of all antennas.
    pub channels: u64,
    pub antennas: u64,
    pub overlap: u64,
    pub time_outermost: bool,
    pub center_mhz: Option<f64>,
}

impl BlockShape {
    pub fn read(cards: &Cards) -> Result<Self> {
        let bits = cards.count("NBITS", Some(8), 2..=64)?;
        let shape = Self {
            block_bytes: cards.count("BLOCSIZE", None, 1..=1 << 40)?,
            bits,
            number: number(cards.text("DATATYPE"), bits)?,
            // Both 2 and 4 mean two polarisations.
            polarisations: cards.count("NPOL", None, 1..=4)?.min(2),
            channels: cards.count("OBSNCHAN", None, 1..=MOST_CHANNELS)?,
            antennas: cards.count("NANTS", Some(1), 1..=MOST_CHANNELS)?,
            overlap: cards.count("OVERLAP", Some(0), ANY)?,
            time_outermost: cards.text("PKTFMT") == "SIMPLE",
            center_mhz: cards.number("OBSFREQ")?,
        };
        let Self { block_bytes, channels, antennas, overlap, .. } = shape;
        let fault = if !channels.is_multiple_of(antennas) {
            format!("OBSNCHAN, {channels}, is not a multiple of NANTS, {antennas}")
        } else if !(8 * block_bytes).is_multiple_of(shape.instant_bits()) {
            format!("BLOCSIZE, {block_bytes}, does not fit OBSNCHAN, NPOL and NBITS")
        } else if overlap >= shape.samples() {
            format!("OVERLAP is {overlap}, in blocks of {} samples", shape.samples())
        } else {
            return Ok(shape);
        };
        Err(unusable(fault))
    }

    /// The bits in one sample of every stream.
    pub fn instant_bits(self) -> u64 {
        2 * self.polarisations * self.channels * self.bits
    }

    /// The samples of each stream in a block.
    pub fn samples(self) -> u64 {
        8 * self.block_bytes / self.instant_bits()
    }

    /// The samples from the start of one block to the start of the next.
    pub fn advance(self) -> u64 {
        self.samples() - self.overlap
    }

    pub fn lane(self, channel: u64, polarisation: u64) -> Lane {
        let Self { polarisations, channels, .. } = self;
        if self.time_outermost {
            Lane::interleaved(
                channel * polarisations + polarisation,
                channels * polarisations,
                true,
            )
        } else {
            let before = channel * self.samples() * polarisations;
            Lane::interleaved(before + polarisation, polarisations, true)
        }
    }
}

fn number(datatype: &str, bits: u64) -> Result<Number> {
    let fault = match (datatype.to_uppercase().as_str(), bits) {
        ("" | "INTEGER", 2) => return Ok(Number::Crumb),
        ("" | "INTEGER", 4) => return Ok(Number::I4),
        ("" | "INTEGER", 8) => return Ok(Number::I8),
        ("" | "INTEGER", 16) => return Ok(Number::I16),
        ("INTEGER", 32) => return Ok(Number::I32),
        ("FLOAT", 16) => return Ok(Number::F16),
        // Were these integers, a look at the samples would show it.
        ("" | "FLOAT", 32) => return Ok(Number::F32),
        ("FLOAT", 64) => return Ok(Number::F64),
        ("" | "INTEGER", _) => format!("NBITS is {bits}, not 2, 4, 8, 16 or 32"),
        ("FLOAT", _) => format!("NBITS is {bits}, and DATATYPE FLOAT needs 16, 32 or 64"),
        _ => format!("DATATYPE is {datatype:?}, not INTEGER or FLOAT"),
    };
    Err(unusable(fault))
}
