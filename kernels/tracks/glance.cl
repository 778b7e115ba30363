// The promises of seeds: how near the first look at each would come to giving hope.
//
//     samples[polarisation][band][tick]
//         | `mix_down`: bring a seed's path to 0 Hz, and add neighbouring ticks
//     series[seed][polarisation][point]
//         | `judge`: undo each trial drift, transform, square, and weigh each box of bins
//     promises[seed]
//
// They agree with tracks::glance::Glance::promise to within its margin.
#include "tracks/block.h"

typedef struct {
    uint seeds;
    uint trials;
    uint len_bits;  // the logarithm of the points in a series
    uint boxes;
    uint polarisations;
    uint bands;
    uint decimation;  // the whole band, in widths of a sub-band
    uint ticks;
    uint runs;  // in a seed's course, which names a sub-band for each
} Glances;

// Its phase at tick n is linear·n + quadratic·n², in units of 2^-64 turn.
typedef struct {
    u64 linear;
    u64 quadratic;
} Seed;

// Neighbouring bins, which may wrap round. The sum of their powers, times the weight, is a promise.
typedef struct {
    uint first;
    uint bins;
    float weight;
} WeightedBox;

#ifdef __CUDACC__
#include "tracks/glance_layouts.h"
#endif

// The ticks for which a path keeps to one sub-band.
#define RUN 32

// Threads: one for each point of each seed.
// Traffic: 8 B read for each tick of each polarisation of each seed.
KERNEL(256) mix_down(
    GLOBAL const Complex* samples, GLOBAL const Seed* seeds, GLOBAL const uint* courses, GLOBAL Complex* series,
    Glances all) {
    const uint number = BLOCK_X * 256 + THREAD;
    const uint seed = number >> all.len_bits;
    if (seed >= all.seeds) return;
    const uint point = number - (seed << all.len_bits);
    const uint first = (uint)((u64)point * all.ticks >> all.len_bits);
    const uint end = (uint)((u64)(point + 1) * all.ticks >> all.len_bits);
    const Seed path = seeds[seed];
    for (uint polarisation = 0; polarisation < all.polarisations; polarisation++) {
        Complex sum = make_float2(0.f, 0.f);
        for (uint tick = first; tick < end; tick++) {
            const uint band = courses[seed * all.runs + tick / RUN];
            // A sub-band's middle lies at (band + ½)·¾ - decimation / 2 turns a tick: whole eighths.
            const uint middle = (6 * band + 3 - 4 * all.decimation) << 29;
            const uint phase = (uint)((path.quadratic * tick + path.linear) * tick >> 32) - middle * tick;
            sum = plus(sum, times(samples[(polarisation * all.bands + band) * all.ticks + tick], phasor(phase)));
        }
        const uint place = ((seed * all.polarisations + polarisation) << all.len_bits) + point;
        series[place] = scaled(sum, 1.f / sqrt((float)(end - first)));
    }
}

// A *spectrum* is that of one trial of one seed. `chirps` has a series' factors for each trial, and
// `bins` has the bin that a transform leaves at each place. `promises` must start as zeros.
// Threads: a block takes the spectra that fill 2048 points, and a thread 8 points and then some boxes.
KERNEL(256) judge(
    GLOBAL const Complex* series, GLOBAL const Complex* chirps, GLOBAL const Complex* turns,
    GLOBAL const uint* bins, GLOBAL const WeightedBox* boxes, GLOBAL uint* promises, Glances all) {
    SHARED Complex points[SPREAD(BLOCK_POINTS)];
    // The promise of each spectrum, which has 16 points or more. Positive floats are ordered as their bits are.
    SHARED uint highest[BLOCK_POINTS / 16];
    const uint last_point = (1u << all.len_bits) - 1;
    const uint first_spectrum = BLOCK_X * (BLOCK_POINTS >> all.len_bits);
    const uint spectra = min((uint)BLOCK_POINTS >> all.len_bits, all.seeds * all.trials - first_spectrum);
    float powers[8] = {0, 0, 0, 0, 0, 0, 0, 0};
    for (uint polarisation = 0; polarisation < all.polarisations; polarisation++) {
        UNROLL
        for (uint n = 0; n < 8; n++) {
            const uint place = THREAD + 256 * n;
            const uint spectrum = first_spectrum + min(place >> all.len_bits, spectra - 1);
            const uint row = spectrum / all.trials * all.polarisations + polarisation;
            const Complex sample = series[(row << all.len_bits) + (place & last_point)];
            const Complex chirp = chirps[(spectrum % all.trials << all.len_bits) + (place & last_point)];
            points[SPREAD(place)] = times(sample, chirp);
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
        float promise = 0.f;
        for (uint number = THREAD; number < all.boxes; number += 256) {
            const WeightedBox box = boxes[number];
            float sum = 0.f;
            for (uint bin = box.first; bin < box.first + box.bins; bin++) {
                sum += points[(spectrum << all.len_bits) + (bin & last_point)].x;
            }
            promise = fmax(promise, sum * box.weight);
        }
        atomic_max(&highest[spectrum], as_uint(promise));
    }
    BARRIER();
    if (THREAD < spectra) atomic_max(&promises[(first_spectrum + THREAD) / all.trials], highest[THREAD]);
}
