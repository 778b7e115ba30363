// The scores of triggers: how near the first fit of each comes to being kept by the follow-up.
//
//     samples[polarisation][band][time bin]
//         | `mix_down`: bring a trigger's path to 0 Hz, and add neighbouring time bins
//     series[trigger][polarisation][point]
//         | `judge`: undo each trial's drift and bend, transform, square, and weigh each boxcar of bins
//     scores[trigger]
//
// The scores agree with tracks::prefilter::Prefilter::score to within its margin.
#include "tracks/block.h"

typedef struct {
    uint triggers;
    uint trials;
    uint len_bits;  // the logarithm of the points in a series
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

// The factor that undoes a trial at one point of a series.
FUNCTION Complex chirp(Trial trial, uint point, uint len_bits) {
    const float u = ((float)point + 0.5f) / (float)(1u << len_bits) - 0.5f;
    const float turns = product(u, trial.linear + product(u, trial.quadratic + product(u, trial.cubic)));
    return phasor((uint)(int)((turns - rint(turns)) * 2147483648.f) << 1);
}

// A *spectrum* is that of one trial of one trigger. `bins` has the bin that a transform leaves at each place,
// and `weights` has a row for each trial. `scores` must start as zeros.
// Threads: a block takes the spectra that fill 2048 points, and a thread 8 points and then some boxcars.
KERNEL(256) judge(
    GLOBAL const Complex* series, GLOBAL const Trial* trials, GLOBAL const Complex* turns,
    GLOBAL const uint* bins, GLOBAL const Boxcar* boxcars, GLOBAL const float* weights, GLOBAL uint* scores,
    Prefiltering all) {
    SHARED Complex points[SPREAD(BLOCK_POINTS)];
    // The score of each spectrum, which has 16 points or more. Positive floats are ordered as their bits are.
    SHARED uint highest[BLOCK_POINTS / 16];
    const uint last_point = (1u << all.len_bits) - 1;
    const uint first_spectrum = BLOCK_X * (BLOCK_POINTS >> all.len_bits);
    const uint spectra = min((uint)BLOCK_POINTS >> all.len_bits, all.triggers * all.trials - first_spectrum);
    float powers[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    for (uint polarisation = 0; polarisation < all.polarisations; polarisation++) {
        UNROLL
        for (uint n = 0; n < 8; n++) {
            const uint place = THREAD + 256 * n;
            const uint spectrum = first_spectrum + min(place >> all.len_bits, spectra - 1);
            const uint row = spectrum / all.trials * all.polarisations + polarisation;
            const Complex sample = series[(row << all.len_bits) + (place & last_point)];
            const Trial trial = trials[spectrum % all.trials];
            points[SPREAD(place)] = times(sample, chirp(trial, place & last_point, all.len_bits));
        }
        add_powers(points, turns, all.len_bits, all.len_bits, powers);
    }

    // The real parts now take the powers, in the order of their bins.
    UNROLL
    for (uint n = 0; n < 8; n++) {
        const uint place = THREAD + 256 * n;
        points[(place & ~last_point) + bins[place & last_point]].x = powers[n];
    }
    if (THREAD < spectra) highest[THREAD] = 0;
    BARRIER();
    for (uint spectrum = 0; spectrum < spectra; spectrum++) {
        GLOBAL const float* own_weights = weights + (first_spectrum + spectrum) % all.trials * all.widths;
        float score = 0.f;
        for (uint number = THREAD; number < all.boxcars; number += 256) {
            const Boxcar box = boxcars[number];
            float sum = 0.f;
            for (uint bin = box.first; bin < box.first + box.bins; bin++) {
                sum += points[(spectrum << all.len_bits) + (bin & last_point)].x;
            }
            score = fmax(score, sum * own_weights[box.width]);
        }
        atomic_max(&highest[spectrum], as_uint(score));
    }
    BARRIER();
    if (THREAD < spectra) atomic_max(&scores[(first_spectrum + THREAD) / all.trials], highest[THREAD]);
}
