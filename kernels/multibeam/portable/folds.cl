// Folds segments that fit in shared memory, several side by side. folding.h explains the method.
// Threads:   a block to a task. 29 KiB of shared memory.
#define TILE LOCAL
#include "multibeam/portable/folding.h"

#define TILE_WORDS 5120

KERNEL(THREADS) fold(Chunk chunk, Segments segments, Folds folds, GLOBAL const Batch* batches, GLOBAL const float* weights,
                     GLOBAL uint* scores, GLOBAL const float* power, GLOBAL const float* means) {
    SHARED float tile[TILE_WORDS];
    SHARED float kept[KEPT_WORDS];
    const uint width = 1u << folds.width_bits, own = THREAD & (width - 1), sharing = THREADS >> folds.width_bits;
    const uint site = (folds.first_task + BLOCK_X) / folds.parts * width + own;
    const uint len = is_searched(chunk, segments, site) ? segments.len : 0;
    const float per_mean = len ? 1 / means[PAIR * sites_of(chunk, segments) + site] : 0;
    GLOBAL const float* powers = power + first_power_of(chunk, segments, site);
    UNROLL for (uint k = 0; k < TILE_WORDS / THREADS; k++) {
        const uint index = (THREAD >> folds.width_bits) + k * sharing;
        const float centred = index < len ? powers[index << chunk.fft_bits] * per_mean - 1 : 0;
        if (index < folds.pitch) tile[own * folds.pitch + index] = centred;
    }
    BARRIER();
    fold_tile(chunk, segments, folds, tile, batches, weights, scores, kept);
}
