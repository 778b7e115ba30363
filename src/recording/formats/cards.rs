//! The header of a GUPPI block, or of a part of a FITS file: 80-byte `KEYWORD = value` cards, up to one that says `END`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;

use super::Contents;
use crate::error::Result;
use crate::recording::{Motion, unreadable, unusable};

/// Accepts every whole number.
pub const ANY: RangeInclusive<u64> = 0..=u64::MAX;
pub const CARD_BYTES: u64 = 80;
/// The size of the status memory that GUPPI copies its headers from.
const MOST_CARDS: u64 = 2304;

pub fn is_card(bytes: &[u8]) -> bool {
    bytes.len() == CARD_BYTES as usize
        && bytes[8] == b'='
        && bytes[..8].iter().all(|byte| byte.is_ascii_alphanumeric() || b" _-".contains(byte))
        && !bytes.iter().any(u8::is_ascii_control)
}

/// Keywords and their values. A DADA header is read into one too.
pub struct Cards {
    pub values: HashMap<String, String>,
    /// The header's length, without padding.
    pub bytes: u64,
}

impl Cards {
    /// The header at a place in a file, or `None` if no whole one is there.
    pub fn at(file: &File, offset: u64) -> Result<Option<Self>> {
        let mut reader = BufReader::new(file);
        reader.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        let (mut values, mut card) = (HashMap::new(), Vec::new());
        for count in 1..=MOST_CARDS {
            card.clear();
            (&mut reader).take(CARD_BYTES).read_to_end(&mut card).map_err(unreadable)?;
            if card.len() < CARD_BYTES as usize || (count == 1 && !is_card(&card)) {
                break;
            }
            if card.starts_with(b"END ") {
                return Ok(Some(Self { values, bytes: count * CARD_BYTES }));
            }
            let [keyword, value] = [&card[..8], &card[9..]].map(String::from_utf8_lossy);
            // A value is quoted, or ends where a comment begins.
            let value = match value.trim_start().strip_prefix('\'') {
                Some(quoted) => quoted.split('\'').next(),
                None => value.split('/').next(),
            };
            values.insert(keyword.trim().into(), value.unwrap_or_default().trim().into());
        }
        Ok(None)
    }

    /// A value, or nothing.
    pub fn text(&self, keyword: &str) -> &str {
        self.values.get(keyword).map_or("", String::as_str)
    }

    pub fn number(&self, keyword: &str) -> Result<Option<f64>> {
        let Some(text) = self.values.get(keyword) else { return Ok(None) };
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number
            .map(Some)
            .ok_or_else(|| unusable(format_args!("{keyword} is {text:?}, not a number")))
    }

    /// A number that may be left out, or marked as unset with text such as `'*'`. FITS allows a D
    /// for the E of an exponent.
    pub fn optional(&self, keyword: &str) -> Option<f64> {
        self.text(keyword).replace('D', "E").parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Fills in the facts that GUPPI RAW and PSRFITS state alike.
    pub fn describe_telescope(&self, contents: &mut Contents) {
        contents.beam_degrees =
            self.optional("BMAJ").filter(|width| (1e-6..=360.0).contains(width));
        contents.motion = match self.text("TRK_MODE") {
            "TRACK" => Some(Motion::Tracking),
            "DRIFT" => Some(Motion::DriftScan),
            _ => None,
        };
        contents.telescope = self.text("TELESCOP").into();
        contents.target = self.text("SRC_NAME").into();
    }

    /// A whole number, which must be there unless it has a default.
    pub fn count(
        &self,
        keyword: &str,
        default: Option<u64>,
        accepted: RangeInclusive<u64>,
    ) -> Result<u64> {
        let Some(number) = self.number(keyword)? else {
            return default.ok_or_else(|| unusable(format_args!("the header has no {keyword}")));
        };
        let count = self.text(keyword).parse().unwrap_or(number as u64);
        if count as f64 == number && accepted.contains(&count) {
            return Ok(count);
        }
        let (low, high) = accepted.into_inner();
        Err(unusable(format_args!(
            "{keyword} is {number}, not a whole number from {low} to {high}"
        )))
    }
}
