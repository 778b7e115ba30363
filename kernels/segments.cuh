// The segments of a chunk, and the lists of those that need a closer look.
#pragma once
#include "chunk.cuh"

// One column's segment, in every lane of a group.
struct Listed {
    unsigned group, segment, column;
    unsigned parts_folded;
    float mean[2];
    float score[2];  // a triplet's highest power over the mean, or 0; or the best of the folds so far
};

struct List {
    Listed* entries;  // room for every segment of the chunk; null if this search does not run
    unsigned* count;
};

struct Segments {
    List triplets, pulses;
    unsigned len, advance, count;
    float triplet_floor, pulse_floor;
    float pulse_per_deviation;  // no fold scores more than this times sqrt(Σ (v / mean - 1)²)

    // The first power of a segment. The others follow, fft_len apart.
    DEVICE const Lanes* powers(const Chunk& chunk, unsigned group, unsigned segment, unsigned column) const {
        return chunk.power + chunk.start(group) + min(segment * advance, chunk.spectra - len) * chunk.fft_len + column;
    }
};

#define SEGMENTS BY_VALUE Segments segments
