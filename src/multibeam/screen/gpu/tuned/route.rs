//! Which kernels transform an FFT length.

use super::wire::COMPLEX_BYTES;
use crate::multibeam::plan::Length;
use crate::sah::signal::Kind;

/// The points in a row of `rows.cu`.
pub const ROW: usize = 4096;
const MOST_ROWS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// `fused.cu`: a spectrum in shared memory.
    Fused,
    /// One pass of `passes.cu`, then `rows.cu`.
    Rows,
    /// `passes.cu` alone, for any length.
    Passes,
}

impl Route {
    pub fn choose(length: &Length, shared_bytes: usize) -> Self {
        let fits = length.fft_len * COMPLEX_BYTES <= shared_bytes;
        match length.fft_len {
            len if len == MOST_ROWS * ROW => Self::Rows,
            _ if length.searches.has(Kind::Autocorr) => Self::Passes,
            1024..=16_384 if fits => Self::Fused,
            len if (2 * ROW..MOST_ROWS * ROW).contains(&len) => Self::Rows,
            _ => Self::Passes,
        }
    }

    /// The bin whose powers are kept in a column.
    pub fn bin(self, column: usize, fft_len: usize) -> usize {
        match self {
            Self::Rows => column / ROW + column % ROW * (fft_len / ROW),
            Self::Fused | Self::Passes => column,
        }
    }

    /// The columns of the table of roots that it reads.
    pub fn root_columns(self, fft_len: usize) -> usize {
        match self {
            Self::Fused => fft_len / 512,
            Self::Rows | Self::Passes => ROW / 16,
        }
    }
}

/// The (points, stride) of each pass of a transform by [`Route::Passes`].
pub fn passes(fft_len: usize) -> impl Iterator<Item = (usize, usize)> {
    let first = 2 << ((fft_len.ilog2() - 1) % 4);
    std::iter::successors(Some((first, fft_len / first)), |&(_, stride)| {
        (stride > 1).then_some((16, stride / 16))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_passes_multiply_to_the_length() {
        for fft_len in (1..=24).map(|bits| 1 << bits) {
            assert_eq!(passes(fft_len).map(|(points, _)| points).product::<usize>(), fft_len);
        }
    }

    #[test]
    fn rows_keep_every_bin_once_and_bin_0_first() {
        let fft_len = 4 * ROW;
        let mut bins: Vec<_> =
            (0..fft_len).map(|column| Route::Rows.bin(column, fft_len)).collect();
        assert_eq!(bins[..2], [0, 4]);
        bins.sort_unstable();
        assert!(bins.into_iter().eq(0..fft_len));
    }
}
