//! The powers in the SUBINT table. Each of its rows, a *subint*, holds a run of spectra.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use super::fits::Column;
use crate::error::Result;
use crate::recording::filterbank::Table;
use crate::recording::formats::array::{Array, Part};
use crate::recording::formats::bytes::read_at;
use crate::recording::unreadable;

#[derive(Clone, Debug)]
pub struct Subints {
    pub path: PathBuf,
    /// Where the first one begins in the file, and the step to the next.
    pub offset: u64,
    pub step_bytes: u64,
    /// Where each has its samples, and how they lie there.
    pub data_offset: u64,
    pub array: Array,
    /// The place of each in time, counted in subints. They rise, and skip those that were dropped.
    pub places: Vec<usize>,
    /// `None` gives the stored numbers as they are.
    pub scaling: Option<Scaling>,
}

/// A power is ((stored − zero) × scale + offset) × weight. The last three change with each subint.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    pub zero: f32,
    pub scales: Option<Column>,
    pub offsets: Option<Column>,
    pub weights: Option<Column>,
}

impl Subints {
    pub fn offset_of(&self, subint: usize) -> u64 {
        self.offset + subint as u64 * self.step_bytes
    }

    /// The spectra of the last subint, less the zeros with which its writer filled it up.
    pub fn filled_in_last(&self, file: &File) -> Result<usize> {
        let mut bytes =
            vec![0; (self.array.axes.rows as u64 * self.array.row_bits()).div_ceil(8) as usize];
        read_at(file, self.offset_of(self.places.len() - 1) + self.data_offset, &mut bytes)?;
        let used_bytes = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        Ok(self
            .array
            .axes
            .rows
            .min((8 * used_bytes as u64).div_ceil(self.array.row_bits()) as usize))
    }

    /// Turns the stored numbers of a part of one subint into powers.
    fn scale(&self, file: &File, subint: usize, part: &Part, values: &mut [f32]) -> Result<()> {
        let Some(Scaling { zero, scales, offsets, weights }) = self.scaling else { return Ok(()) };
        let (channels, width) = (self.array.axes.channels, part.columns.len());
        let read = |column: Option<Column>, default: f32| {
            let Some(column) = column else { return Ok(vec![default; width]) };
            // Some writers give one set for all polarisations.
            let set = part.if_index.min(column.count as usize / channels - 1);
            let first = set * channels + part.columns.start;
            let numbers = column.read(file, self.offset_of(subint), first, width)?;
            Result::Ok(numbers.into_iter().map(|number| number as f32).collect())
        };
        let (scales, offsets, mut weights) =
            (read(scales, 1.0)?, read(offsets, 0.0)?, read(weights, 1.0)?);
        weights.iter_mut().filter(|weight| **weight == 0.0).for_each(|weight| *weight = f32::NAN);
        for spectrum in values.chunks_exact_mut(width) {
            for (((value, scale), offset), weight) in
                spectrum.iter_mut().zip(&scales).zip(&offsets).zip(&weights)
            {
                *value = ((*value - zero) * scale + offset) * weight;
            }
        }
        Ok(())
    }
}

/// Cells of no weight, and the spectra of dropped subints, are NaN.
impl Table for Subints {
    fn read(&self, rows: Range<usize>, if_index: usize, columns: Range<usize>) -> Result<Vec<f32>> {
        let file = File::open(&self.path).map_err(unreadable)?;
        let (height, width) = (self.array.axes.rows, columns.len());
        let mut values = vec![f32::NAN; rows.len() * width];
        let first = self.places.partition_point(|&place| (place + 1) * height <= rows.start);
        let end = self.places.partition_point(|&place| place * height < rows.end);
        for subint in first..end {
            let top = self.places[subint] * height;
            let (from, to) = (rows.start.max(top), rows.end.min(top + height));
            let part = Part { rows: from - top..to - top, if_index, columns: columns.clone() };
            let values = &mut values[(from - rows.start) * width..][..part.cells()];
            let data = self.offset_of(subint) + self.data_offset;
            self.array
                .copy(&part, values, width, |offset, bytes| read_at(&file, data + offset, bytes))?;
            self.scale(&file, subint, &part, values)?;
        }
        Ok(values)
    }
}
