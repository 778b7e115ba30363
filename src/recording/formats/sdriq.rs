//! SDRangel's `.sdriq`: a header of 32 bytes, then I/Q samples.
//!
//! The header is little-endian: the rate (u32), the centre frequency (u64), the start (u64), the
//! bits of a number (u32), padding (u32), and the CRC-32 of all that.

use std::path::Path;

use jiff::Timestamp;

use super::bytes::{head, little_endian};
use super::{Claims, Contents, Interleaving};
use crate::error::Result;
use crate::recording::encoding::{Encoding, Number};
use crate::recording::{Hints, unusable};

const HEADER_BYTES: usize = 32;
/// The start is in milliseconds since 1970, or in seconds from early versions. As milliseconds this
/// is in 1973, and as seconds in 5138.
const FEWEST_MILLISECONDS: i64 = 100_000_000_000;

pub fn begins(head: &[u8]) -> bool {
    head.len() >= HEADER_BYTES
        && u64::from(crc32fast::hash(&head[..28])) == little_endian(&head[28..32])
}

pub fn read(path: &Path, hints: &Hints, contents: &mut Contents) -> Result<()> {
    let header = head(path, HEADER_BYTES as u64)?;
    if !begins(&header) {
        return Err(unusable("the sdriq header is cut off or damaged: its CRC does not match"));
    }
    let number = match little_endian(&header[20..24]) {
        16 => Number::I16,
        // Each of these fills four bytes.
        24 => Number::I32,
        bits => {
            return Err(unusable(format_args!("the sdriq samples have {bits} bits, not 16 or 24")));
        }
    };
    let start = match little_endian(&header[12..20]) as i64 {
        ..=0 => None,
        seconds @ ..FEWEST_MILLISECONDS => Timestamp::from_second(seconds).ok(),
        milliseconds => Timestamp::from_millisecond(milliseconds).ok(),
    };
    contents.header = Claims {
        sample_rate_hz: Some(little_endian(&header[..4]) as f64),
        center_hz: Some(little_endian(&header[4..12]) as f64).filter(|&hz| hz > 0.0),
        start,
        zone_assumed: false,
    };
    let frames = Interleaving::new(Encoding::little_endian(number), 2, true, hints, contents)?;
    frames.fill_with_rest("SDRangel sdriq", path, HEADER_BYTES as u64, contents)
}
