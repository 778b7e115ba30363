// The end of every transform: the spike screen, the receipt, and the peaks of the lags.
// Reference: exact::spike and exact::autocorr.
#pragma once
#include "chunk.cuh"

// The powers that one thread has seen, all of one spectrum.
struct Powers {
    Lanes top = splat(0), bin_0 = splat(0), sum = splat(0);

    DEVICE void add(Lanes power, bool is_bin_0) {
        sum = sum + power;
        if (is_bin_0) bin_0 = power;
        else top = larger(top, power);
    }

    // Called by whole warps, in which each run of `width` threads shares a spectrum.
    DEVICE void report(const Chunk& chunk, unsigned group, unsigned spectrum, bool has_bin_0, unsigned width = WARP) const {
        const unsigned t = threadIdx.x % WARP;
        const float mean = __ldg(chunk.means + spectrum), notable = fminf(chunk.spike_floor, LOUD) * mean;
        RawReceipt* receipts = chunk.receipts + group * LANES;

        UNROLL for (int i = 0; i < LANES; i++) {
            const float loudest = lane(larger(top, bin_0), i);
            const bool is_spot = chunk.spot.is_spectrum(group * LANES + i, spectrum);
            if (!__any_sync(WHOLE_WARP, loudest > notable || is_spot)) continue;
            note_loudest(receipts[i], loudest, mean);
            const float score = warp_max(chunk.first_bin ? lane(top, i) : loudest, width) / mean;
            if (t % width == 0 && (score > chunk.spike_floor || is_spot)) chunk.flag(group * LANES + i, SPIKE, spectrum, 0, score);
        }

        // Thread i gathers the energy of lane i.
        float energy = lane(sum, t % LANES);
        if (LANES == 2) energy += lane(shuffle_xor(sum, 1), t % LANES);
        UNROLL for (unsigned mask = LANES; mask < WARP; mask *= 2) energy += __shfl_xor_sync(WHOLE_WARP, energy, mask);
        if (t < LANES) atomicAdd(&receipts[t].energy, energy);
        if (chunk.spike_floor < INFINITY) chunk.credit(group, t, __popc(__ballot_sync(WHOLE_WARP, has_bin_0)));
    }
};

// Adds one thread's squared lags to those of their spectrum. Called like Powers::report.
DEVICE void report_lags(const Chunk& chunk, unsigned slot, unsigned spectrum, Lags seen, unsigned width = WARP) {
    const float top = warp_max(seen.top, width), sum = warp_sum(seen.sum, width), count = warp_sum(seen.count, width);
    if (threadIdx.x % width == 0 && count > 0) {
        Lags& lags = chunk.lags[size_t(slot) * chunk.spectra + spectrum];
        atomic_raise(&lags.top, top), atomicAdd(&lags.sum, sum), atomicAdd(&lags.count, unsigned(count));
    }
}
