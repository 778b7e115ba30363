//! The structs that the host and the kernels share. `kernels/` says what each field means.

use cudarc::driver::DeviceRepr;

/// A place in device memory, or 0 for none.
pub type Address = u64;

pub const MOST_GROUPS: usize = 32;
/// The size of `Complex`, in either precision.
pub const COMPLEX_BYTES: usize = 8;
/// The size of `Lanes`, in either precision.
pub const WORD_BYTES: usize = 4;
/// The size of `Listed`.
pub const LISTED_BYTES: usize = 32;

macro_rules! shared {
    ($(struct $name:ident { $($($field:ident),+: $type:ty;)+ })+) => {$(
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name { $($(pub $field: $type,)+)+ }

        // SAFETY: it has C's layout, and any bits are a valid value.
        unsafe impl DeviceRepr for $name {}
    )+};
}

shared! {
    struct Chunk {
        chirps: [u64; MOST_GROUPS];
        samples, roots, means, work, power, receipts, lags, flags, flagged: Address;
        flag_capacity, first_slot, fft_len, spectra, first_bin: u32;
        gain, largest_mean, spike_floor, relative, leakage: f32;
        spot: [u32; 4];
    }
    struct Flag {
        slot, kind, index, segment: u32;
        bound, null_chi: f32;
    }
    struct Receipt {
        energy, loudest: f32;
        sites, blurred: u32;
    }
    struct Lags {
        top, sum: f32;
        count: u32;
    }
    struct Beam {
        series, weights: Address;
        group_len, terms, points, half_width, first_position, end_position: u32;
        spectra_per_point, peak_scale, power_thresh, chi_thresh, least_null_chi: f32;
        least_crest, least_whole_crest: f32;
        gate_pending: u32;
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
}
