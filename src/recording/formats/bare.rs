//! Files of I/Q samples with no header.

use std::path::Path;

use super::{Contents, Interleaving, suffix};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, Samples};

/// The type of the samples in a file with no header.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum BareFormat {
    /// Unsigned bytes, as from an RTL-SDR.
    Cu8,
    /// Signed bytes, as from a HackRF.
    Cs8,
    /// Unsigned 16-bit integers, little-endian.
    Cu16,
    /// Signed 16-bit integers, little-endian.
    Cs16,
    /// 32-bit floats, little-endian, as from GNU Radio and Gqrx.
    Cf32,
}

impl BareFormat {
    /// SatDump's suffixes, such as `s16`, do not say that the samples are complex, but they are.
    pub(super) fn of_name(path: &Path) -> Option<Self> {
        let stem = path.file_stem()?.to_string_lossy();
        let is_satdump = stem.contains("SPS_");
        match suffix(path).as_str() {
            "cu8" => Some(Self::Cu8),
            "u8" if is_satdump => Some(Self::Cu8),
            "cs8" | "ci8" | "sc8" => Some(Self::Cs8),
            "s8" if is_satdump => Some(Self::Cs8),
            "cu16" => Some(Self::Cu16),
            "cs16" | "ci16" | "sc16" => Some(Self::Cs16),
            "s16" if is_satdump => Some(Self::Cs16),
            "cf32" | "fc32" | "cfile" => Some(Self::Cf32),
            "f32" if is_satdump => Some(Self::Cf32),
            "raw" if stem.ends_with("_fc") => Some(Self::Cf32),
            _ => None,
        }
    }
}

pub fn read(path: &Path, format: BareFormat, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let (name, number) = match format {
        BareFormat::Cu8 => ("cu8", Number::U8),
        BareFormat::Cs8 => ("cs8", Number::I8),
        BareFormat::Cu16 => ("cu16", Number::U16),
        BareFormat::Cs16 => ("cs16", Number::I16),
        BareFormat::Cf32 => ("cf32", Number::F32),
    };
    let width = if hints.samples == Some(Samples::Real) { 1 } else { 2 };
    let numbers = if hints.dual_polarisation { 2 * width } else { width };
    let frames =
        Interleaving::new(Encoding::little_endian(number), numbers, true, hints, contents)?;
    frames.fill_with_rest(name, path, 0, contents)
}
