//! Files of I/Q samples with no header.

use std::path::Path;

use super::bytes::suffix;
use super::{Contents, Interleaving};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{BareFormat, Hints, Samples};

/// SatDump's suffixes, such as `s16`, do not say that the samples are complex, but they are.
/// NumPy (`c64`) and Universal Radio Hacker (`complex16s`) count the bits of I and Q together, and
/// PortaPack (`c8`, `c16`) those of each.
pub fn format_in_name(path: &Path) -> Option<BareFormat> {
    let stem = path.file_stem()?.to_string_lossy();
    let is_satdump = stem.contains("SPS_");
    match suffix(path).as_str() {
        "cu8" | "complex16u" => Some(BareFormat::Cu8),
        "u8" if is_satdump => Some(BareFormat::Cu8),
        "cs8" | "ci8" | "sc8" | "c8" | "complex16s" => Some(BareFormat::Cs8),
        "s8" if is_satdump => Some(BareFormat::Cs8),
        "cu16" | "complex32u" => Some(BareFormat::Cu16),
        "cs16" | "ci16" | "sc16" | "c16" | "complex32s" => Some(BareFormat::Cs16),
        "s16" if is_satdump => Some(BareFormat::Cs16),
        "cf32" | "fc32" | "cfile" | "c64" | "complex64" | "complex" => Some(BareFormat::Cf32),
        "f32" if is_satdump => Some(BareFormat::Cf32),
        "raw" if stem.ends_with("_fc") => Some(BareFormat::Cf32),
        _ => None,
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
