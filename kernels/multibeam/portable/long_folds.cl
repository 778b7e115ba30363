// Folds segments that are too long for shared memory. folding.h explains the method.
//
// A tile is one segment, in main memory. Its tasks are many and run together, so it stays in the cache.
#define TILE GLOBAL
#include "multibeam/portable/folding.h"

// Writes tiles[pair][site][pitch]. A thread owns one word, and neighbours read neighbouring columns.
KERNEL(THREADS) centre(Chunk chunk, Segments segments, uint pitch, GLOBAL const float* power, GLOBAL const float* means,
                       GLOBAL float* tiles) {
    const uint thread = BLOCK_X * THREADS + THREAD, sites = sites_of(chunk, segments);
    const uint site = thread % sites, index = thread / sites, place = PAIR * sites + site;
    if (index >= pitch) return;
    float centred = 0;
    if (index < segments.len && is_searched(chunk, segments, site)) {
        centred = power[first_power_of(chunk, segments, site) + (index << chunk.fft_bits)] / means[place] - 1;
    }
    tiles[place * pitch + index] = centred;
}

// A block to a task. 9 KiB of shared memory.
KERNEL(THREADS) fold(Chunk chunk, Segments segments, Folds folds, GLOBAL const Batch* batches, GLOBAL const float* weights,
                     GLOBAL uint* scores, GLOBAL const float* tiles) {
    SHARED float kept[KEPT_WORDS];
    const uint place = PAIR * sites_of(chunk, segments) + (folds.first_task + BLOCK_X) / folds.parts;
    fold_tile(chunk, segments, folds, tiles + place * folds.pitch, batches, weights, scores, kept);
}
