//! The structs that only the tuned kernels take. `wire.cuh` says what each field means.

use super::super::wire::{Fit, Spot};
use crate::compute::gpu::shared;
use crate::multibeam::screen::sharing::taps::SPIKE_TAPS;

/// A place in device memory, or 0 for none.
pub type Address = u64;

pub const MOST_GROUPS: usize = 32;
/// The size of `Complex`, in either precision.
pub const COMPLEX_BYTES: usize = 8;
/// The size of `Lanes`, in either precision.
pub const WORD_BYTES: usize = 4;
/// The size of a `Step`, which only kernels read and write.
pub const STEP_BYTES: usize = 64;

shared! {
    struct Chunk {
        chirps: [u64; MOST_GROUPS];
        samples, roots, means, work, power, receipts, lags, flags, flagged: Address;
        flag_capacity, first_slot, fft_len, spectra, first_bin: u32;
        gain, largest_mean, spike_floor, relative, leakage: f32;
        spot: Spot;
        first_sample, padding: u32;
    }
    struct Beam {
        series, weights: Address;
        group_len, terms: u32;
        fit: Fit;
    }
    struct Listed {
        group, segment, column, parts_folded: u32;
        mean, score: [f32; 2];
    }
    struct List {
        entries, count: Address;
    }
    struct Segments {
        triplets, pulses: List;
        len, advance, count: u32;
        triplet_floor, pulse_floor, pulse_per_deviation: f32;
    }
    struct Folds {
        weights: Address;
        first_weight, shortest, longest: [u32; 3];
        levels, tile_words, buffer_words, parts, first_task, end_task, padding: u32;
    }
    struct Table {
        chirp: u64;
        roots, fit, half_bins, steps, receipts: Address;
        emphasis: [f32; 2];
        least_mean: f32;
        piece: u32;
    }
    struct Crests {
        block: u32;
        outer, share: f32;
    }
    struct CoarseReceipt {
        energy: f32;
        blurred: u32;
        reversed, edges_allowance, reversed_allowance: f32;
        lags: u32;
    }
    struct Rough {
        spike, lag, edges_allowance, reversed_allowance: f32;
    }
    struct Find {
        run, rate, spectrum: u32;
        rough: Rough;
    }
    struct Run {
        first_chirp, spacing: u64;
        chirps, starts, samples, roots, means, fit, stencils, smooth_edge: Address;
        bins, sums, parts, edges, receipts, roughs, finds, found: Address;
        gate: [f32; SPIKE_TAPS];
        number, fft_len, first_bin, rates, coarse_rates, ring: u32;
        first_coarse, first_spectrum, spot_rate, spot_spectrum: u32;
        spot_floor, gain, spike_floor, lag_floor, stencil_error, chord, taper: f32;
        padding: u32;
    }
}

#[cfg(test)]
mod tests {
    use super::super::super::wire::{Lags, RawFlag, RawReceipt};
    use super::*;

    #[test]
    fn the_kernels_assert_the_sizes_and_offsets_that_the_host_has() {
        let common = [RawFlag::FIELDS, RawReceipt::FIELDS, Lags::FIELDS, Spot::FIELDS, Fit::FIELDS];
        let tuned = [
            Chunk::FIELDS,
            Beam::FIELDS,
            Listed::FIELDS,
            List::FIELDS,
            Segments::FIELDS,
            Folds::FIELDS,
            Table::FIELDS,
            Crests::FIELDS,
            CoarseReceipt::FIELDS,
            Rough::FIELDS,
            Find::FIELDS,
            Run::FIELDS,
        ];
        let all = Vec::from_iter(common.into_iter().chain(tuned));
        crate::compute::gpu::check_layouts("multibeam/tuned/layouts.h", &all);
    }
}
