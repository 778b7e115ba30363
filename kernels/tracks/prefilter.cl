// The scores of triggers: how near the first fit of each comes to being kept by the follow-up.
//
//     samples[polarisation][band][time bin]
//         | `mix_down`: bring a trigger's path to 0 Hz, and add neighbouring time bins
//     series[trigger][polarisation][point]
//         | `trial_spectra`: undo each trial's drift and bend, transform and square
//     powers[trigger][trial][bin]
//         | `judge`: weigh each boxcar of bins
//     scores[trigger]
//
// The scores agree with tracks::prefilter::Prefilter::score to within its margin.
#include "tracks/block.h"

typedef struct {
    uint triggers;
    uint trials;
    uint len_bits;  // the logarithm of the points in a series
    uint part_bits;  // the logarithm of the points that are transformed together
    uint boxcars;
    uint widths;  // that the boxcars have
    uint polarisations;
    uint bands;
    uint decimation;  // the whole band, in widths of a sub-band
    uint time_bins;
    uint window;  // the time bins of one trigger
    uint runs;  // in a trigger's course, which names a sub-band for each
} Prefiltering;

// Its phase at time bin n is linear·n + quadratic·n², in units of 2^-64 turn.
typedef struct {
    u64 linear;
    u64 quadratic;
    u64 first;  // the first time bin of its window
} Trigger;

// Its phase in turns is a cubic in u, the time from the middle of the window over the window's length.
typedef struct {
    float linear;
    float quadratic;
    float cubic;
} Trial;

// Neighbouring bins, which may wrap round. The sum of their powers, times a weight, is a score.
typedef struct {
    uint first;
    uint bins;
    uint width;  // the number of its width, among the weights of a trial
} Boxcar;

#ifdef __CUDACC__
#include "tracks/prefilter_layouts.h"
#endif

// The time bins for which a path keeps to one sub-band.
#define RUN 32

// Threads: one for each point of each trigger.
// Traffic: 8 B read for each time bin of each polarisation of each trigger.
KERNEL(256) mix_down(
    GLOBAL const Complex* samples, GLOBAL const Trigger* triggers, GLOBAL const uint* courses, GLOBAL Complex* series,
    Prefiltering all) {
    const uint number = BLOCK_X * 256 + THREAD;
    const uint trigger = number >> all.len_bits;
    if (trigger >= all.triggers) return;
    const uint point = number - (trigger << all.len_bits);
    const uint first = (uint)((u64)point * all.window >> all.len_bits);
    const uint end = (uint)((u64)(point + 1) * all.window >> all.len_bits);
    const Trigger path = triggers[trigger];
    for (uint polarisation = 0; polarisation < all.polarisations; polarisation++) {
        Complex sum = make_float2(0.f, 0.f);
        for (uint n = first; n < end; n++) {
            const uint time_bin = (uint)path.first + n;
            const uint band = courses[trigger * all.runs + n / RUN];
            // A sub-band's middle lies at (band + ½)·¾ - decimation / 2 turns a time bin: whole eighths.
            const uint middle = (6 * band + 3 - 4 * all.decimation) << 29;
            const uint phase = (uint)((path.quadratic * time_bin + path.linear) * time_bin >> 32) - middle * time_bin;
            sum = plus(sum, times(samples[(polarisation * all.bands + band) * all.time_bins + time_bin], phasor(phase)));
        }
        const uint place = ((trigger * all.polarisations + polarisation) << all.len_bits) + point;
        series[place] = scaled(sum, 1.f / sqrt((float)(end - first)));
    }
}

// The phase that undoes a trial at one point of a series, in units of 2^-32 turn.
FUNCTION uint trial_phase(Trial trial, uint point, uint len_bits) {
    const float u = ((float)point + 0.5f) / (float)(1u << len_bits) - 0.5f;
    const float turns = product(u, trial.linear + product(u, trial.quadratic + product(u, trial.cubic)));
    return (uint)(int)((turns - rint(turns)) * 2147483648.f) << 1;
}

// A *spectrum* is that of one trial of one trigger. One of N points that outgrows a block is made in R *parts*,
// of which part r has the bins r, r + R, r + 2R and so on. That part is the transform of the N/R points
//
//     y[n] = the sum of x[m]·exp(2πi·m·r / N) over m = n, n + N/R, n + 2N/R and so on.
//
// `turns` and `bins` are for the transform of a part, and `bins` has the bin that it leaves at each place.
// Threads: a block takes the parts that fill 2048 points, and a thread 8 points.
KERNEL(256) trial_spectra(
    GLOBAL const Complex* series, GLOBAL const Trial* trials, GLOBAL const Complex* turns,
    GLOBAL const uint* bins, GLOBAL float* powers, Prefiltering all) {
    SHARED Complex points[SPREAD(BLOCK_POINTS)];
    const uint len = 1u << all.len_bits, part_len = 1u << all.part_bits;
    const uint first = BLOCK_X * BLOCK_POINTS, count = (all.triggers * all.trials) << all.len_bits;
    // A block holds either one part of a long spectrum, or some short spectra, which have only the part 0.
    const uint part = (first & (len - 1)) >> all.part_bits;
    float sums[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    for (uint polarisation = 0; polarisation < all.polarisations; polarisation++) {
        for (uint place = THREAD; place < BLOCK_POINTS; place += 256) {
            const uint spectrum = min(first + place, count - 1) >> all.len_bits;
            const uint row = spectrum / all.trials * all.polarisations + polarisation;
            const Trial trial = trials[spectrum % all.trials];
            Complex sum = make_float2(0.f, 0.f);
            for (uint point = place & (part_len - 1); point < len; point += part_len) {
                const uint phase = trial_phase(trial, point, all.len_bits) + (point * part << (32 - all.len_bits));
                sum = plus(sum, times(series[(row << all.len_bits) + point], phasor(phase)));
            }
            points[SPREAD(place)] = sum;
        }
        add_powers(points, turns, all.part_bits, all.part_bits, sums);
    }
    UNROLL
    for (uint n = 0; n < 8; n++) {
        const uint place = first + THREAD + 256 * n;
        const uint bin = (bins[place & (part_len - 1)] << (all.len_bits - all.part_bits)) + part;
        if (place < count) powers[(place & ~(len - 1)) + bin] = sums[n];
    }
}

// `weights` has a row for each trial. `scores` must start as zeros.
// Threads: one for each boxcar of each trial (x) of each trigger (y).
KERNEL(256) judge(
    GLOBAL const float* powers, GLOBAL const Boxcar* boxcars, GLOBAL const float* weights, GLOBAL uint* scores,
    Prefiltering all) {
    // Positive floats are ordered as their bits are.
    SHARED uint highest;
    if (THREAD == 0) highest = 0;
    BARRIER();
    const uint number = min(BLOCK_X * 256 + THREAD, all.trials * all.boxcars - 1);
    const uint trial = number / all.boxcars, last_bin = (1u << all.len_bits) - 1;
    const Boxcar box = boxcars[number % all.boxcars];
    GLOBAL const float* spectrum = powers + ((BLOCK_Y * all.trials + trial) << all.len_bits);
    float sum = 0.f;
    for (uint bin = box.first; bin < box.first + box.bins; bin++) sum += spectrum[bin & last_bin];
    atomic_max(&highest, as_uint(fmax(0.f, sum * weights[trial * all.widths + box.width])));
    BARRIER();
    if (THREAD == 0) atomic_max(&scores[BLOCK_Y], highest);
}
