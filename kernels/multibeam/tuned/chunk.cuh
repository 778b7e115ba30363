// What every tuned kernel is given, and how it judges its own precision.
//
// A chunk is a few groups of one FFT length, which go through the kernels together:
//
//   samples -> fused.cu, or passes.cu and rows.cu -> power -> gaussians.cu
//                 |            |            |             -> segments.cu -> triplets.cu, folds.cu
//               spikes and autocorrelations
//
// In f16, rates that lie close together share their transforms instead. Those kernels are in sharing/:
//
//   samples -> table.cu -> sweep.cu -> power, as above; or only the Gaussians that may matter
//   samples -> spikes.cu -> lags.cu -> the few spectra that passes.cu and rows.cu must look at
#pragma once
#include "wire.cuh"

#define CHUNK BY_VALUE Chunk chunk
#define SEGMENTS BY_VALUE Segments segments

// In units of a spectrum's mean: a power that noise seldom reaches, and one that blurs f16.
constexpr float LOUD = 16, BLURRING = 250;

// Tells a pair's receipt of a power in a spectrum with some mean.
DEVICE void note_loudest(RawReceipt& receipt, float power, float mean) {
    if (power > LOUD * mean) atomic_raise(&receipt.loudest, power);
    if (LANES == 2 && power > BLURRING * mean) receipt.blurred = 1;
}

// The relative error to allow in a series or segment that is judged by its own mean. A
// transform's rounding follows its largest value, so a faint bin has more. See screen/margin.rs.
struct Slack {
    float relative;
    bool blind;  // nothing can be said: f32 flags the site, and f16 leaves it to f32

    DEVICE Slack(const Chunk& chunk, unsigned slot, float mean) {
        RawReceipt& receipt = chunk.receipts[slot];
        const float loudest = fmaxf(__ldg(&receipt.loudest), LOUD * chunk.largest_mean);
        relative = chunk.relative + chunk.leakage * sqrtf(loudest / mean);
        blind = !(relative <= (LANES == 2 ? 0.05f : 0.25f));
        if (LANES == 2 && blind) receipt.blurred = 1;
    }

    DEVICE bool must_flag() const { return LANES == 1 && blind; }
    DEVICE float bound(float score) const { return score + relative * fmaxf(score, 1); }
};
