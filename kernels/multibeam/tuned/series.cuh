// Fitting the Gaussians of one series, by a whole warp.
// Reference: screen::margin::Slack::gaussian_bound.
#pragma once
#include "chunk.cuh"

// A point's noise is 1 / sqrt(R) of its mean, so its rounding weighs sqrt(R) times in a chi-square.
constexpr float POINT_ROUNDING = LANES == 2 ? 1e-3f : 1e-5f;

// The slack of a series' peak and chi-squares, given that of its powers.
DEVICE float fit_slack(const Beam& beam, const Slack& powers) {
    return fminf(powers.relative + POINT_ROUNDING * sqrtf(beam.fit.spectra_per_point), 1);
}

struct Moments {
    // The share of `squares` that covers the errors of both sums, whose terms nearly cancel if R is large.
    static constexpr float ERROR = 0.005f;
    float sum, squares;

    // The bound on a flat line's chi-square. It is convex in `per_baseline`.
    DEVICE float most_null_chi(const Beam& beam, float per_baseline) const {
        return beam.fit.spectra_per_point * (((1 + ERROR) * squares * per_baseline - 2 * sum) * per_baseline / beam.fit.points + 1);
    }
};

// One series, which a whole warp works on.
struct Series {
    float *values, *before;  // before[i] is the sum of the values up to i, for 0 <= i <= points
    Moments moments;
    float highest;

    // `power(i)` gives the i-th of its terms.
    template <class Power> DEVICE Series(const Beam& beam, float* memory, Power power)
        : values(memory), before(memory + beam.fit.points), moments{}, highest(0) {
        const int t = threadIdx.x % WARP;
        __syncwarp();
#pragma unroll 1
        for (int i = t; i - t < beam.fit.points; i += WARP) {
            float value = 0;
#pragma unroll 1
            for (int term = 0; term < beam.terms && i < beam.fit.points; term++) value += power(i * beam.terms + term);
            const float sum = moments.sum + warp_scan(value);
            if (i < beam.fit.points) values[i] = value, before[i + 1] = sum;
            moments = {__shfl_sync(WHOLE_WARP, sum, WARP - 1), fmaf(value, value, moments.squares)};
            highest = fmaxf(highest, value);
        }
        if (t == 0) before[0] = 0;
        moments.squares = warp_sum(moments.squares);
        __syncwarp();
    }

    // The curve's height in baselines, at each thread's own position.
    DEVICE float height(const Beam& beam, int position, float per_baseline) const {
        const auto excess = [&](int i) { return 0 <= i && i < beam.fit.points ? fmaf(values[i], per_baseline, -1) : 0; };
        float weighted = excess(position);
#pragma unroll 1
        for (int d = 1; d <= beam.fit.half_width; d++) weighted = fmaf(excess(position - d) + excess(position + d), __ldg(beam.weights + d), weighted);
        return beam.fit.peak_scale * weighted;
    }

    // The chi-squares of the curve 1 + height * weight, and of a flat line, at one position.
    DEVICE float2 chi_squares(const Beam& beam, int position, float per_baseline, float height) const {
        float fitted = 0, flat = 0;
#pragma unroll 1
        for (int i = threadIdx.x % WARP; i < beam.fit.points; i += WARP) {
            const float expected = height * __ldg(beam.weights + abs(i - position)), observed = fmaf(values[i], per_baseline, -1);
            const float per_noise = 1 / fmaf(2, sqrtf(fmaxf(expected, 0)), 1);
            fitted = fmaf((observed - expected) * (observed - expected), per_noise, fitted);
            flat = fmaf(observed * observed, per_noise, flat);
        }
        const float scale = beam.fit.spectra_per_point / beam.fit.points;
        return {warp_sum(fitted) * scale, warp_sum(flat) * scale};
    }
};

// A warp tries every position of a series, one to a thread, and then fits those that pass.
DEVICE void fit_series(const Chunk& chunk, const Beam& beam, unsigned slot, unsigned column, const Series& series, float slack) {
    const int t = threadIdx.x % WARP, h = beam.fit.half_width, last = beam.fit.points - 1;
    const float lower = 1 - slack, higher = 1 + slack;
    const bool is_spot = chunk.spot.is_column(slot, column);
    const bool stands_out = series.highest * beam.fit.points > beam.fit.power_thresh * lower * series.moments.sum;
    if (!__any_sync(WHOLE_WARP, stands_out || is_spot)) return;
    // The first series to be fitted sets the gate, however badly it fits.
    if (beam.fit.gate_pending && t == 0) chunk.flag(slot, GAUSSIAN, column, 0, INFINITY, 0);

    for (int first = beam.fit.first_position; first < beam.fit.end_position; first += WARP) {
        const int position = min(first + t, last), from = max(position - 2 * h, 0), to = min(position + 2 * h, last);
        const float per_baseline = (last - to + from) / (series.before[from] + (series.moments.sum - series.before[to + 1]));
        const bool has_baseline = first + t < beam.fit.end_position && to - from < last;
        const bool uneven = has_baseline && !(series.moments.most_null_chi(beam, per_baseline) < beam.fit.least_null_chi * lower);
        const bool forced = has_baseline && is_spot && first + t == beam.fit.first_position;
        if (!__any_sync(WHOLE_WARP, uneven || forced)) continue;

        const float height = series.height(beam, position, per_baseline);
        const float least_crest = h <= position && position + h <= last ? beam.fit.least_whole_crest : beam.fit.least_crest;
        const bool high = uneven && !(1 + height < least_crest * lower);
        for (unsigned passed = __ballot_sync(WHOLE_WARP, high || forced); passed; passed &= passed - 1) {
            const int owner = __ffs(passed) - 1;
            const auto of_owner = [=](float a) { return __shfl_sync(WHOLE_WARP, a, owner); };
            const float2 chi = series.chi_squares(beam, first + owner, of_owner(per_baseline), of_owner(height));
            const bool ruled_out = chi.x * lower > beam.fit.chi_thresh || chi.y * higher < beam.fit.least_null_chi;
            if (t == owner && (forced || !ruled_out)) chunk.flag(slot, GAUSSIAN, column, 0, chi.x * lower, chi.y * higher);
        }
    }
}
