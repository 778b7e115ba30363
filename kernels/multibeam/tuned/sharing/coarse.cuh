// A run of rates, and the coarse rates that stand in for it. screen/sharing/coarse.rs has a drawing.
//
// The two lanes of a word are the whole and the half bins of one coarse rate. Its bin 0 is its *edge*:
// its shift, rounded down. Row k of a spectrum holds the bins k, k + rows, k + 2 * rows, ...
// The kernels that transform have a grid of (blocks, coarse rates in hand, spectra in hand).
#pragma once
#include "../chunk.cuh"
#include "../row_fft.cuh"
#include "taps.cuh"

#define RUN BY_VALUE Run run

// A spike's taps, and the whole bins that they span.
constexpr int SPIKE_TAPS = 16, SPIKE_BINS = SPIKE_TAPS / 2;
// The length that has lags, and the bins that are kept on each side of an edge.
constexpr unsigned LAGS_LEN = 32 * ROW, EDGE_BINS = 256;

// One spectrum at one rate, coarse or not.
struct Place {
    unsigned long long chirp;
    unsigned long long shift;  // s / 2L, in units of 2^-64

    DEVICE Place(const Run& run, unsigned long long chirp, unsigned spectrum) : chirp(chirp), shift(chirp * ((2 * spectrum + 1) * (run.fft_len / 2))) {}

    // s rounded down, modulo 2L; and the rest, in units of 2^-32.
    DEVICE unsigned edge(const Run& run) const { return __umul64hi(shift, 2 * run.fft_len); }
    DEVICE unsigned fraction(const Run& run) const { return shift * (2 * run.fft_len) >> 32; }
};

// One spectrum at one coarse rate.
struct Coarse {
    const Run& run;
    unsigned number, spectrum;
    Place place;

    DEVICE Coarse(const Run& run, unsigned number, unsigned spectrum)
        : run(run), number(number), spectrum(spectrum), place(run, run.first_chirp + number * run.spacing, spectrum) {}
    // That of this block, which lies at `start()` of the run's bins and sums.
    DEVICE explicit Coarse(const Run& run) : Coarse(run, run.first_coarse + blockIdx.y, run.first_spectrum + blockIdx.z) {}
    DEVICE size_t start() const { return size_t(blockIdx.z * gridDim.y + blockIdx.y) * run.fft_len; }

    DEVICE unsigned edge() const { return place.edge(run); }
    DEVICE CoarseReceipt& receipt() const { return run.receipts[spectrum * run.coarse_rates + number]; }
    // Bin 0 of those about its edge.
    DEVICE Complex* near_edge() const { return run.edges + (number % run.ring * 2 + 1) * EDGE_BINS; }

    // How a rate's bins follow from these: its bin b from the whole bins b + `first` on.
    DEVICE Nearby nearby(const Place& rate, unsigned& first) const {
        // The middle of the taps lies 3.75 bins past the first, and may be half a bin from the rate's bin.
        Place start = rate;
        start.shift -= (4ull * edge() + 2 * SPIKE_BINS - 3) * ((1ull << 61) >> (31 - __clz(run.fft_len)));
        first = start.edge(run);
        return {start.fraction(run) * 0x1p-32f - 0.5f, rate.chirp - place.chirp, run.fft_len};
    }
};

DEVICE Rough& rough(const Run& run, unsigned spectrum, unsigned rate) { return run.roughs[spectrum * run.rates + rate]; }

// Under interference nearly everything passes, and an atomic for each would take long.
DEVICE void raise_if_lower(float* target, float a) {
    if (a > __ldcg(target)) atomic_raise(target, a);
}
