//! Powers stored by time, IF and channel, with the last running fastest.
//!
//! A SIGPROC file is one such array. So is each row of PSRFITS, and each chunk of HDF5.

use std::ops::Range;

use crate::compute::gpu::Plain;
use crate::compute::pages;
use crate::error::Result;
use crate::recording::filterbank::Table;
use crate::recording::medium::Medium;

/// The most bytes fetched at once, so that they are still in the core's cache when they are decoded.
const BATCH_BYTES: u64 = 1 << 18;
/// Fetching this many unwanted bytes costs about as much as one more call of the system.
const MOST_SKIPPED_BYTES: u64 = 1 << 13;

/// The size of an array.
#[derive(Clone, Copy, Debug)]
pub struct Axes {
    pub rows: usize,
    pub ifs: usize,
    pub channels: usize,
}

/// A rectangle of one IF.
#[derive(Clone, Debug)]
pub struct Part {
    pub rows: Range<usize>,
    pub if_index: usize,
    pub columns: Range<usize>,
}

impl Part {
    pub fn cells(&self) -> usize {
        self.rows.len() * self.columns.len()
    }
}

/// What kind of number a power is stored as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// How one power is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub kind: Kind,
    /// 1, 2, 4, 8, 16 or 32 for an integer, and 32 or 64 for a float.
    pub bits: u64,
    /// Whether the high end comes first: of a number's bytes, or of the numbers in a byte.
    pub high_first: bool,
}

/// A type that cells are decoded to.
pub trait Value: Plain {
    /// Fills `values` from a bit of `bytes` on.
    fn decode(cell: Cell, bytes: &[u8], first_bit: usize, values: &mut [Self]);
}

impl Value for f32 {
    fn decode(cell: Cell, bytes: &[u8], first_bit: usize, values: &mut [Self]) {
        let whole = &bytes[first_bit / 8..];
        match (cell.kind, cell.bits) {
            (_, ..8) => cell.unpack(bytes, first_bit, values, f32::from),
            (Kind::Signed, 8) => cell.convert(whole, values, |b| i8::from_le_bytes(b).into()),
            (_, 8) => cell.convert(whole, values, |[byte]| byte.into()),
            (Kind::Signed, 16) => cell.convert(whole, values, |b| i16::from_le_bytes(b).into()),
            (_, 16) => cell.convert(whole, values, |b| u16::from_le_bytes(b).into()),
            (Kind::Signed, _) => cell.convert(whole, values, |b| i32::from_le_bytes(b) as f32),
            (Kind::Unsigned, _) => cell.convert(whole, values, |b| u32::from_le_bytes(b) as f32),
            (Kind::Float, 32) => cell.convert(whole, values, f32::from_le_bytes),
            (Kind::Float, _) => cell.convert(whole, values, |b| f64::from_le_bytes(b) as f32),
        }
    }
}

/// For cells that [fit in a byte](Cell::fits_byte).
impl Value for u8 {
    fn decode(cell: Cell, bytes: &[u8], first_bit: usize, values: &mut [Self]) {
        match cell.bits {
            ..8 => cell.unpack(bytes, first_bit, values, |code| code as u8),
            _ => values.copy_from_slice(&bytes[first_bit / 8..][..values.len()]),
        }
    }
}

impl Cell {
    pub fn fits_byte(self) -> bool {
        self.kind == Kind::Unsigned && self.bits <= 8
    }

    /// Numbers of `N` bytes. `value` takes them low byte first.
    fn convert<const N: usize>(
        self,
        bytes: &[u8],
        values: &mut [f32],
        value: impl Fn([u8; N]) -> f32,
    ) {
        let numbers = &bytes.as_chunks::<N>().0[..values.len()];
        let pairs = values.iter_mut().zip(numbers);
        match self.high_first {
            false => pairs.for_each(|(to, &number)| *to = value(number)),
            true => pairs
                .for_each(|(to, number)| *to = value(std::array::from_fn(|i| number[N - 1 - i]))),
        }
    }

    /// Numbers that share a byte.
    fn unpack<T>(
        self,
        bytes: &[u8],
        first_bit: usize,
        values: &mut [T],
        of_code: impl Fn(i16) -> T,
    ) {
        let bits = self.bits as usize;
        let flip = if self.high_first { 8 - bits } else { 0 };
        let sign_bit = if self.kind == Kind::Signed { 1 << (bits - 1) } else { 0 };
        for (index, value) in values.iter_mut().enumerate() {
            let bit = first_bit + index * bits;
            let code = i16::from(bytes[bit / 8] >> ((bit % 8) ^ flip)) & ((1 << bits) - 1);
            *value = of_code((code ^ sign_bit) - sign_bit);
        }
    }
}

/// The size of an array and the type of its cells, wherever its bytes lie.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub axes: Axes,
    pub cell: Cell,
}

impl Array {
    pub fn row_bits(self) -> u64 {
        self.axes.ifs as u64 * self.axes.channels as u64 * self.cell.bits
    }

    /// Decodes a part into `values`, whose rows are `stride` apart. `fetch` fills a buffer from an
    /// offset in the array, and is asked for offsets in rising order.
    pub fn copy<T: Value>(
        self,
        part: &Part,
        values: &mut [T],
        stride: usize,
        mut fetch: impl FnMut(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let Part { rows, if_index, columns } = part;
        let (bits, row_bits) = (self.cell.bits, self.row_bits());
        let bit_at = |row: usize, column: usize| {
            row as u64 * row_bits + (if_index * self.axes.channels + column) as u64 * bits
        };
        let skipped_bits = row_bits - columns.len() as u64 * bits;
        let batch_rows = match skipped_bits <= 8 * MOST_SKIPPED_BYTES {
            true => (8 * BATCH_BYTES / row_bits).max(1) as usize,
            false => 1,
        };
        let batch_columns = (8 * BATCH_BYTES / bits) as usize;
        let mut buffer = Vec::new();
        for top in rows.clone().step_by(batch_rows) {
            let bottom = rows.end.min(top + batch_rows);
            for left in columns.clone().step_by(batch_columns) {
                let right = columns.end.min(left + batch_columns);
                let first_byte = bit_at(top, left) / 8;
                buffer.resize((bit_at(bottom - 1, right).div_ceil(8) - first_byte) as usize, 0);
                fetch(first_byte, &mut buffer)?;
                // Whole rows follow each other with no gap, both there and here.
                let at_once =
                    if skipped_bits == 0 && stride == right - left { bottom - top } else { 1 };
                for row in (top..bottom).step_by(at_once) {
                    let first_bit = (bit_at(row, left) - 8 * first_byte) as usize;
                    let place = (row - rows.start) * stride + left - columns.start;
                    T::decode(
                        self.cell,
                        &buffer,
                        first_bit,
                        &mut values[place..][..at_once * (right - left)],
                    );
                }
            }
        }
        Ok(())
    }
}

/// An array that lies in one piece.
#[derive(Clone, Debug)]
pub struct Contiguous {
    pub medium: Medium,
    pub offset: u64,
    pub array: Array,
}

impl Contiguous {
    fn read_as<T: Value>(&self, part: &Part) -> Result<Vec<T>> {
        let reader = self.medium.open()?;
        let mut values = pages::untouched(part.cells());
        let fetch = |offset, bytes: &mut [u8]| reader.read_at(self.offset + offset, bytes);
        self.array.copy(part, &mut values, part.columns.len(), fetch)?;
        Ok(values)
    }
}

impl Table for Contiguous {
    fn read(&self, rows: Range<usize>, if_index: usize, columns: Range<usize>) -> Result<Vec<f32>> {
        self.read_as(&Part { rows, if_index, columns })
    }

    fn has_bytes(&self) -> bool {
        self.array.cell.fits_byte()
    }

    fn read_bytes(
        &self,
        rows: Range<usize>,
        if_index: usize,
        columns: Range<usize>,
    ) -> Result<Vec<u8>> {
        self.read_as(&Part { rows, if_index, columns })
    }
}

/// Short runs of spectra, spread evenly over the times and channels of one IF. Each item is one
/// channel's values through a run, less any that are masked.
pub fn sample(axes: Axes, table: &dyn Table, if_index: usize) -> Result<Vec<Vec<f32>>> {
    /// So many places, with so many cells each, show what one value in ten thousand does.
    const PLACES: usize = 8;
    const CELLS: usize = 1 << 14;
    const MOST_COLUMNS: usize = 256;
    let width = axes.channels.min(MOST_COLUMNS);
    let height = axes.rows.min(CELLS / width);
    let corner = |place: usize| {
        let spread = |room: usize| room * (2 * place + 1) / (2 * PLACES);
        (spread(axes.rows - height), spread(axes.channels - width))
    };
    let mut corners = Vec::from_iter((0..PLACES).map(corner));
    corners.dedup();
    let mut runs = Vec::new();
    for (row, column) in corners {
        let values = table.read(row..row + height, if_index, column..column + width)?;
        let channel =
            |first| values[first..].iter().step_by(width).copied().filter(|v| v.is_finite());
        runs.extend((0..width).map(|first| channel(first).collect()));
    }
    Ok(runs)
}
