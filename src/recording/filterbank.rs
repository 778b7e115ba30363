//! A recording of powers: spectra through time, read a rectangle at a time, whatever its format.

use std::fmt::Debug;
use std::ops::Range;

use super::{Powers, Resolution, Shape, unusable};
use crate::error::Result;
use crate::math::Span;

/// The numbers in a file, by row, IF and column. An IF is a polarisation, or a product of two.
pub(super) trait Table: Debug + Send + Sync {
    /// A rectangle of one IF, row by row, with the columns in the file's order.
    fn read(&self, rows: Range<usize>, if_index: usize, columns: Range<usize>) -> Result<Vec<f32>>;

    /// Whether every number is whole, and from 0 to 255.
    fn has_bytes(&self) -> bool {
        false
    }

    /// Like [`read`](Self::read), for a table that [has bytes](Self::has_bytes).
    fn read_bytes(
        &self,
        rows: Range<usize>,
        if_index: usize,
        columns: Range<usize>,
    ) -> Result<Vec<u8>> {
        Ok(self.read(rows, if_index, columns)?.into_iter().map(|value| value as u8).collect())
    }
}

/// Spectra through time. Channels count from the lowest frequency, however the file orders them.
#[derive(Debug)]
pub struct Filterbank {
    /// The number of spectra.
    pub rows: usize,
    /// The channels in each.
    pub channels: usize,
    /// The time from one spectrum to the next.
    pub row_s: f64,
    /// The step from one channel up to the next. It is positive.
    pub channel_hz: f64,
    /// The sky frequency in the middle of the lowest channel.
    pub lowest_hz: f64,
    /// The channels in each coarse one, if the header or the user gives it.
    pub coarse_len: Option<usize>,
    /// Whether the file puts the highest frequency first.
    pub(super) descending: bool,
    /// How many of the first IFs add up to the total power.
    pub(super) summed_ifs: usize,
    pub(super) table: Box<dyn Table>,
}

impl Filterbank {
    /// A rectangle of total power. Memory is needed for that alone, and for one more IF of it.
    pub fn read(&self, rows: Range<usize>, channels: Range<usize>) -> Result<Powers> {
        let mut powers = self.read_with_gaps(rows, channels)?;
        replace_non_numbers(&mut powers.values, powers.channels);
        Ok(powers)
    }

    /// Whether a byte holds each total power.
    pub fn has_bytes(&self) -> bool {
        self.summed_ifs == 1 && self.table.has_bytes()
    }

    /// A rectangle of a filterbank that has bytes, with the channels in the file's own order.
    pub(super) fn read_bytes(&self, rows: Range<usize>, channels: Range<usize>) -> Result<Vec<u8>> {
        let columns = self.columns(&rows, channels)?;
        self.table.read_bytes(rows, 0, columns)
    }

    /// The file's columns of a rectangle, which must lie within it.
    fn columns(&self, rows: &Range<usize>, channels: Range<usize>) -> Result<Range<usize>> {
        if rows.is_empty() || channels.is_empty() {
            return Err(unusable("the part of the filterbank to read is empty"));
        }
        if rows.end > self.rows || channels.end > self.channels {
            return Err(unusable("the part to read lies outside the filterbank"));
        }
        Ok(match self.descending {
            true => self.channels - channels.end..self.channels - channels.start,
            false => channels,
        })
    }

    /// Like [`read`](Self::read), but what is not a number stays so.
    pub fn read_with_gaps(&self, rows: Range<usize>, channels: Range<usize>) -> Result<Powers> {
        let width = channels.len();
        let columns = self.columns(&rows, channels)?;
        let mut values = self.table.read(rows.clone(), 0, columns.clone())?;
        for if_index in 1..self.summed_ifs {
            let more = self.table.read(rows.clone(), if_index, columns.clone())?;
            values.iter_mut().zip(more).for_each(|(sum, power)| *sum += power);
        }
        if self.descending {
            values.chunks_exact_mut(width).for_each(<[f32]>::reverse);
        }
        Ok(Powers {
            row_s: self.row_s,
            channel_hz: self.channel_hz,
            channels: width,
            coarse: None,
            values,
        })
    }

    /// From the lower edge of the lowest channel to the upper edge of the highest.
    pub fn band_hz(&self) -> Span {
        let low = self.lowest_hz - 0.5 * self.channel_hz;
        Span { low, high: low + self.channels as f64 * self.channel_hz }
    }

    pub(super) fn shape(&self) -> Shape {
        Shape {
            file_count: 1,
            channels: self.channels,
            polarisations: self.summed_ifs,
            samples: self.rows as u64,
            stretches: 1,
            mirrored: false,
            band_hz: Some(self.band_hz()),
            length_s: Some(self.rows as f64 * self.row_s),
            resolution: Some(Resolution { row_s: self.row_s, channel_hz: self.channel_hz }),
        }
    }
}

/// Pipelines mark masked cells with NaN. Each gets the mean of the rest of its channel, or zero.
fn replace_non_numbers(values: &mut [f32], width: usize) {
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        return;
    }
    let mut sums = vec![0.0; width];
    let mut counts = vec![0_usize; width];
    for row in values.chunks_exact(width) {
        for (channel, &value) in row.iter().enumerate().filter(|(_, value)| value.is_finite()) {
            sums[channel] += f64::from(value);
            counts[channel] += 1;
        }
    }
    for (index, value) in values.iter_mut().enumerate().filter(|(_, value)| !value.is_finite()) {
        *value = (sums[index % width] / counts[index % width].max(1) as f64) as f32;
    }
}
