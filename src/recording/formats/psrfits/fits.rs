//! As much of FITS as PSRFITS needs: finding a binary table, and the columns in its rows.
//!
//! A file is a run of headers, each followed by its data, and each padded to whole blocks.

use std::fs::File;

use crate::error::Result;
use crate::recording::formats::array::{Cell, Kind};
use crate::recording::formats::bytes::read_at;
use crate::recording::formats::cards::Cards;
use crate::recording::unusable;

const BLOCK_BYTES: u64 = 2880;
/// Sums and products of two such sizes fit in 64 bits.
const SIZES: std::ops::RangeInclusive<u64> = 0..=i32::MAX as u64;
/// FITS's own limit on the axes of an array and on the columns of a table.
const COUNTS: std::ops::RangeInclusive<u64> = 0..=999;

/// A header, and where its data begins.
pub struct Extension {
    pub cards: Cards,
    pub offset: u64,
}

impl Extension {
    /// The one whose header is at a place, if there is one.
    pub fn at(file: &File, place: u64) -> Result<Option<Self>> {
        let placed = |cards: Cards| Self {
            offset: place + cards.bytes.next_multiple_of(BLOCK_BYTES),
            cards,
        };
        Ok(Cards::at(file, place)?.map(placed))
    }

    /// The first one after this that has a name, in a file of `end` bytes.
    pub fn find(&self, name: &str, file: &File, end: u64) -> Result<Option<Self>> {
        let mut place = self.end()?;
        while place < end
            && let Some(next) = Self::at(file, place)?
        {
            if next.cards.text("EXTNAME") == name {
                return Ok(Some(next));
            }
            place = next.end()?;
        }
        Ok(None)
    }

    /// Where the next header would be.
    fn end(&self) -> Result<u64> {
        let axes = self.cards.count("NAXIS", Some(0), COUNTS)?;
        let mut cells = u64::from(axes > 0);
        for axis in 1..=axes {
            cells = cells.saturating_mul(self.cards.count(&format!("NAXIS{axis}"), None, SIZES)?);
        }
        let cells = cells.saturating_add(self.cards.count("PCOUNT", Some(0), SIZES)?);
        let cell_bytes = self.cards.optional("BITPIX").map_or(1, |bits| bits.abs() as u64 / 8);
        let blocks = cells.saturating_mul(cell_bytes).div_ceil(BLOCK_BYTES);
        Ok(blocks.saturating_mul(BLOCK_BYTES).saturating_add(self.offset))
    }

    /// The bytes in a row of a table.
    pub fn row_bytes(&self) -> Result<u64> {
        self.cards.count("NAXIS1", None, 1..=*SIZES.end())
    }

    /// The rows that the header promises.
    pub fn rows(&self) -> Result<u64> {
        self.cards.count("NAXIS2", None, SIZES)
    }

    /// A table's column, unless it is absent or empty.
    pub fn column(&self, name: &str) -> Result<Option<Column>> {
        let mut offset = 0;
        for number in 1..=self.cards.count("TFIELDS", None, COUNTS)? {
            let keyword = |stem: &str| format!("{stem}{number}");
            let form = self.cards.text(&keyword("TFORM"));
            let (count, letter, bytes) = size_of_form(form).ok_or_else(|| {
                unusable(format_args!("TFORM{number} is {form:?}, not a type of FITS"))
            })?;
            if offset + bytes > self.row_bytes()? {
                return Err(unusable("the header is damaged: its columns are wider than NAXIS1"));
            }
            if self.cards.text(&keyword("TTYPE")).eq_ignore_ascii_case(name) {
                let zero = self.cards.optional(&keyword("TZERO")).unwrap_or(0.0);
                return Ok((count > 0).then_some(Column { offset, count, letter, bytes, zero }));
            }
            offset += bytes;
        }
        Ok(None)
    }

    /// A column that must hold floats, if it is there.
    pub fn floats(&self, name: &str) -> Result<Option<Column>> {
        match self.column(name)? {
            Some(Column { letter, .. }) if !matches!(letter, 'E' | 'D') => {
                Err(unusable(format_args!("{name} has the type {letter}, not E or D")))
            }
            column => Ok(column),
        }
    }
}

/// The count, the type's letter and the bytes of a form such as `512E`.
fn size_of_form(form: &str) -> Option<(u64, char, u64)> {
    let (digits, rest) = form.split_at(form.find(|c: char| !c.is_ascii_digit())?);
    let count = if digits.is_empty() { 1 } else { u64::from(digits.parse::<u32>().ok()?) };
    let letter = rest.chars().next()?;
    let bits = match letter {
        'X' => 1,
        'L' | 'B' | 'A' => 8,
        'I' => 16,
        'J' | 'E' => 32,
        'K' | 'D' | 'C' | 'P' => 64,
        'M' | 'Q' => 128,
        _ => return None,
    };
    Some((count, letter, (count * bits).div_ceil(8)))
}

/// Where each row of a table holds some values.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// From the start of the row.
    pub offset: u64,
    pub count: u64,
    /// The type, as `TFORM` spells it.
    pub letter: char,
    pub bytes: u64,
    /// What FITS adds to each stored number, which is how it holds unsigned ones.
    pub zero: f64,
}

impl Column {
    /// So many floats from `first` on, in the row that begins at `row_offset`.
    pub fn read(
        self,
        file: &File,
        row_offset: u64,
        first: usize,
        count: usize,
    ) -> Result<Vec<f64>> {
        let size = (self.bytes / self.count) as usize;
        let mut bytes = vec![0; count * size];
        read_at(file, row_offset + self.offset + (first * size) as u64, &mut bytes)?;
        Ok(match self.letter {
            'E' => bytes.as_chunks().0.iter().map(|&b| f32::from_be_bytes(b).into()).collect(),
            _ => bytes.as_chunks().0.iter().copied().map(f64::from_be_bytes).collect(),
        })
    }

    /// How it holds samples of so many bits. Narrow integers count as unsigned for now.
    pub fn cell(self, bits: u64) -> Result<Cell> {
        let kind = match (bits, self.letter) {
            (1 | 2 | 4 | 8 | 16, _) => Kind::Unsigned,
            (32, 'J') => Kind::Signed,
            (32, _) => Kind::Float,
            _ => return Err(unusable(format_args!("NBITS is {bits}, not 1, 2, 4, 8, 16 or 32"))),
        };
        Ok(Cell { kind, bits, high_first: true })
    }
}
