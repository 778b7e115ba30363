// The short race between a GPU and the processor: sums of shifted copies of a row, which is most of
// what the searches do. src/compute/trial.rs has the same loop.
// Threads:   a block to a row.
// Traffic:   32 loads from shared memory for each word that is read and written, as in a work unit.
#include "portable.h"

#define THREADS 256
#define ROW 4096
#define TERMS 32
#define SHIFT 33

KERNEL(THREADS) add_shifted(GLOBAL const float* rows, GLOBAL float* sums) {
    SHARED float row[ROW + TERMS * SHIFT];
    for (uint i = THREAD; i < ROW + TERMS * SHIFT; i += THREADS) row[i] = rows[BLOCK_X * ROW + i % ROW];
    BARRIER();
    for (uint i = THREAD; i < ROW; i += THREADS) {
        float sum = 0;
        UNROLL for (uint term = 0; term < TERMS; term++) sum += row[i + term * SHIFT];
        sums[BLOCK_X * ROW + i] = sum;
    }
}
