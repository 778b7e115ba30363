// The shift-and-add tree, as compute::tree has laid it out in memory.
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

typedef unsigned short Word;

// One cell of an addition. A sum stops at 65535.
FUNCTION uint sum_of_words(GLOBAL const Word* memory, PlacedAddition addition, uint cell) {
    uint sum = 0;
    UNROLL
    for (int part = 0; part < 4; part++) sum += memory[addition.from[part] + cell];
    return min(sum, 65535u);
}
