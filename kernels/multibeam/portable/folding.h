// The pulse screen: the best score of any fold of a segment.
//
// Level 0 of a fold adds up 3, 4 or 5 stretches of the segment into `len` elements. Each further level
// adds the back half of the one before to its front half:
//
//   segment   |--- stretch 0 ---|--- stretch 1 ---|--- stretch 2 ---|
//   level 0   |------ len ------|
//   level 1   |- len/2 -|
//   level 2   |----|
//
// The powers are centred, as power / mean - 1, so a score is the highest element times a weight from
// the host. With n stretches, n - 1 periods have the same `len` and read almost the same powers, so
// they are folded together.
//
// A thread builds one element of level 4 depth first, in registers, from its 16 elements of level 0.
// Making element len / 16 as well as those before it covers every middle element that halving drops.
// That one and a few spare periods add sums that the stock app never forms, so a segment may be
// flagged in vain, but cannot be missed. The levels above 4 go through shared memory.
//
// The file that includes this defines TILE as the memory in which the centred powers lie.
// Traffic:   bound by that memory, with under three loads for each sum of level 0.
// Reference: exact::pulse::for_each_fold.
#pragma once
#include "multibeam/portable/chunk.h"

// The last level that is built in registers.
#define DEPTH 4
// The shared memory for a batch's elements of that level.
#define KEPT_WORDS 2304

// One element of a fold, for each period.
typedef struct {
    float of[4];
} Sums;

// An element of level 0. Stretch r of period s starts at r * len + round(r * s / (stretches - 1)).
FUNCTION Sums level_0(int stretches, TILE const float* first, uint len, float* top) {
    Sums sums;
    UNROLL for (int s = 0; s < 4; s++) {
        sums.of[s] = first[0];
        UNROLL for (int r = 1; r < 5; r++) {
            const int lag = (2 * r * s + stretches - 1) / (2 * stretches - 2);
            if (r < stretches && s < stretches - 1) sums.of[s] += (first + r * len)[lag];
        }
        if (s < stretches - 1) top[0] = fmax(top[0], sums.of[s]);
    }
    return sums;
}

FUNCTION Sums join(int stretches, Sums front, Sums back, float* top) {
    UNROLL for (int s = 0; s < 4; s++) {
        front.of[s] += back.of[s];
        if (s < stretches - 1) *top = fmax(*top, front.of[s]);
    }
    return front;
}

// Where the back half starts in the level before this one. An odd length loses its middle element.
FUNCTION uint back_half(uint len, int level) { return (len >> (level - 1)) - (len >> level); }

// An element of a level, from two of the level below. It raises top[0] to top[level].
#define LEVEL(name, level, below) \
    FUNCTION Sums name(int stretches, TILE const float* first, uint len, float* top) { \
        const Sums front = below(stretches, first, len, top); \
        const Sums back = below(stretches, first + back_half(len, level), len, top); \
        return join(stretches, front, back, top + level); \
    }
LEVEL(level_1, 1, level_0)
LEVEL(level_2, 2, level_1)
LEVEL(level_3, 3, level_2)

// An element of the level `depth`: its first element of level 0, and then each level's back half.
FUNCTION Sums build(int stretches, TILE const float* first, uint len, uint depth, float* top) {
    Sums sums = level_0(stretches, first, len, top);
    if (depth >= 1) sums = join(stretches, sums, level_0(stretches, first + back_half(len, 1), len, top), top + 1);
    if (depth >= 2) sums = join(stretches, sums, level_1(stretches, first + back_half(len, 2), len, top), top + 2);
    if (depth >= 3) sums = join(stretches, sums, level_2(stretches, first + back_half(len, 3), len, top), top + 3);
    if (depth >= 4) sums = join(stretches, sums, level_3(stretches, first + back_half(len, 4), len, top), top + 4);
    return sums;
}

// The best score of a batch's levels up to DEPTH. Threads run over the sites, then the elements, then
// the lengths. If there are levels above, it fills kept[period][element][len][site].
FUNCTION float lower_levels(int stretches, Folds folds, Batch batch, TILE const float* segment,
                            GLOBAL const float* weights, LOCAL float* kept) {
    const uint depth = min(folds.levels - 1, (uint)DEPTH), site = THREAD & ((1u << folds.width_bits) - 1);
    const float per_elements = 1.f / batch.elements;
    float best = 0;
    for (uint item = THREAD >> folds.width_bits; item < batch.lens * batch.elements; item += THREADS >> folds.width_bits) {
        const uint nth = quotient(item, per_elements), element = item - nth * batch.elements;
        const uint len = batch.first_len + nth;
        if (element > len >> depth) continue;
        float top[DEPTH + 1] = {0, 0, 0, 0, 0};
        const Sums sums = build(stretches, segment + element, len, depth, top);
        UNROLL for (uint level = 0; level <= DEPTH; level++) {
            if (level <= depth) best = fmax(best, top[level] * weights[nth * folds.levels + level]);
        }
        LOCAL float* own = kept + ((element * batch.lens + nth) << folds.width_bits) + site;
        UNROLL for (int s = 0; s < 4; s++) {
            if (s < stretches - 1 && folds.levels > DEPTH + 1) own[s * (KEPT_WORDS / (stretches - 1))] = sums.of[s];
        }
    }
    return best;
}

// The best score of one level above DEPTH, which is made in place in `kept`.
FUNCTION float upper_level(Folds folds, Batch batch, uint level, GLOBAL const float* weights, LOCAL float* kept) {
    const uint elements = (batch.first_len + batch.lens - 1) >> level;
    const uint plane = batch.stretches == 3 ? KEPT_WORDS / 2 : batch.stretches == 4 ? KEPT_WORDS / 3 : KEPT_WORDS / 4;
    const float per_lens = 1.f / batch.lens;
    float best = 0;
    for (uint place = THREAD; place < (elements * batch.lens) << folds.width_bits; place += THREADS) {
        const uint item = place >> folds.width_bits, element = quotient(item, per_lens);
        const uint nth = item - element * batch.lens, len = batch.first_len + nth;
        if (element >= len >> level) continue;
        const uint to_back = (back_half(len, level) * batch.lens) << folds.width_bits;
        float top = 0;
        for (uint own = place; own < KEPT_WORDS; own += plane) {
            kept[own] += kept[own + to_back];
            top = fmax(top, kept[own]);
        }
        best = fmax(best, top * weights[nth * folds.levels + level]);
    }
    return best;
}

// Does a block's task, and raises the scores of its tile. Floats above zero order as their bits do.
FUNCTION void fold_tile(Chunk chunk, Segments segments, Folds folds, TILE const float* tile, GLOBAL const Batch* batches,
                        GLOBAL const float* weights, GLOBAL uint* scores, LOCAL float* kept) {
    const uint task = folds.first_task + BLOCK_X, width = 1u << folds.width_bits;
    TILE const float* segment = tile + (THREAD & (width - 1)) * folds.pitch;
    float best = 1e-30f;
    for (uint number = task % folds.parts; number < folds.batches; number += folds.parts) {
        const Batch batch = batches[number];
        GLOBAL const float* own_weights = weights + batch.first_weight;
        if (batch.stretches == 3) best = fmax(best, lower_levels(3, folds, batch, segment, own_weights, kept));
        if (batch.stretches == 4) best = fmax(best, lower_levels(4, folds, batch, segment, own_weights, kept));
        if (batch.stretches == 5) best = fmax(best, lower_levels(5, folds, batch, segment, own_weights, kept));
        for (uint level = DEPTH + 1; level < folds.levels; level++) {
            BARRIER();
            best = fmax(best, upper_level(folds, batch, level, own_weights, kept));
        }
        BARRIER();
    }
    kept[THREAD] = best;
    BARRIER();
    const uint site = task / folds.parts * width + THREAD;
    if (THREAD >= width || !is_searched(chunk, segments, site)) return;
    for (uint other = THREAD + width; other < THREADS; other += width) best = fmax(best, kept[other]);
    atomic_max(scores + PAIR * sites_of(chunk, segments) + site, as_uint(best));
}
