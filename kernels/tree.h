// Taylor's tree, as compute::tree has laid it out in memory.
//
//     rows        a a a a a a      Each addition gives one line through some rows, from the lines
//                  b b b b b b     through their quarters. The shifts are already in its places.
//                   c c c c c c
//                    d d d d d d   memory[to + i] = (a[i] + b[i]) + (c[i] + d[i])
//
// Several copies of that memory lie end to end, each for another tile of cells.
#pragma once
#include "portable.h"

typedef struct {
    uint to;
    uint len;
    uint from[4];
} PlacedAddition;

#ifdef __CUDACC__
#include "tree_layouts.h"
#endif

// Two cells of 16 bits, each from a tile of its own. Both tiles have the same shifts, so no shift splits
// a pair, and one load serves two sums.
typedef uint Pair;

// One pair of cells of an addition. Each sum stops at 65535.
FUNCTION Pair sum_of_pairs(GLOBAL const Pair* memory, PlacedAddition addition, uint cell) {
    uint both = 0, high = 0;
    UNROLL
    for (int part = 0; part < 4; part++) {
        const Pair pair = memory[addition.from[part] + cell];
        both += pair;
        high += pair >> 16;
    }
    return min(both - (high << 16), 65535u) | min(high, 65535u) << 16;
}
