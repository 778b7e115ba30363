// The pulse screen: a bound on the best score of any fold of each listed segment.
//
// To fold a segment is to cut it into 3, 4 or 5 stretches, a period apart, and add them up element by
// element. That is level 0. Each further level adds the two halves of the one before, which halves
// the period. A train of pulses piles up in one element:
//
//   segment   . . # . . . . . | . . # . . . . . | . . # . . . # .      3 stretches
//   level 0   . . 3 . . . 1 .                                          a fold length of 8
//   level 1   . . 4 .
//   level 2   4 .
//
// A fold's score is its highest element over the level that noise is allowed, both counted from the
// mean. So the powers are kept as power / mean - 1, which also keeps f16 accurate at the deep levels,
// and an element times its level's entry in `weights` is a score.
//
// A block keeps a tile of ACROSS segments side by side in shared memory, and a warp takes one fold
// length at a time. Each length stands for STRETCHES - 1 periods, a fraction of a spectrum apart.
// They read almost the same powers and halve in the same way, so they are folded together.
//
// A thread owns a run of RUN neighbouring elements of level DEPTH in one segment. It builds them in
// registers from the levels below, depth first, so that a sum at level 0 costs under 2 loads however
// many stretches it has. The levels above DEPTH are short, and go through a buffer for each warp.
//
// Nothing is masked. Halving an odd length drops its middle element, and computing one element past
// the end of each level covers all of those. That and a few spare periods add sums that the stock
// app never forms, so a segment may be flagged in vain, but cannot be missed.
//
// Threads:   a block to a task, which is a tile and one of `parts` shares of its fold lengths.
// Traffic:   bound by shared memory. A tile too long for that lies in `work` instead.
// Reference: exact::pulse::for_each_fold.
#include "chunk.cuh"

// Elements past the end of a segment that a tile must hold.
constexpr int PAD = 16;

// One element of a fold, for each of the STRETCHES - 1 periods.
template <int STRETCHES> struct alignas(STRETCHES == 3 ? 8 : 16) Sums {
    Lanes of[STRETCHES == 3 ? 2 : 4];

    DEVICE void add(Sums other, Lanes& top) {
        UNROLL for (int s = 0; s < STRETCHES - 1; s++) {
            of[s] = of[s] + other.of[s];
            top = larger(top, of[s]);
        }
    }
};

// RUN elements of level DEPTH of the folds of length `len`, from the powers at v. top[level] is
// raised to the highest element met at each level.
template <int STRETCHES, int ACROSS, int DEPTH, int RUN>
DEVICE void build(const Lanes* v, int len, Sums<STRETCHES> (&sums)[RUN], Lanes* top) {
    if constexpr (DEPTH == 0) {
        UNROLL for (int w = 0; w < RUN; w++) UNROLL for (int s = 0; s < STRETCHES - 1; s++) {
            // Period s is len + s / (STRETCHES - 1), and stretch r starts at r periods, rounded.
            // The grouping of the terms lets neighbouring periods and elements share sums.
            const auto x = [&](int r) { return (v + r * len * ACROSS)[(w + (2 * r * s + STRETCHES - 1) / (2 * STRETCHES - 2)) * ACROSS]; };
            Lanes& sum = sums[w].of[s];
            if constexpr (STRETCHES == 3) sum = x(0) + (x(1) + x(2));
            if constexpr (STRETCHES == 4) sum = (x(0) + x(1)) + (x(2) + x(3));
            if constexpr (STRETCHES == 5) sum = (x(0) + x(1)) + (x(2) + (x(3) + x(4)));
            top[0] = larger(top[0], sum);
        }
    } else {
        Sums<STRETCHES> back[RUN];
        build<STRETCHES, ACROSS, DEPTH - 1>(v, len, sums, top);
        build<STRETCHES, ACROSS, DEPTH - 1>(v + ((len >> (DEPTH - 1)) - (len >> DEPTH)) * ACROSS, len, back, top);
        UNROLL for (int w = 0; w < RUN; w++) sums[w].add(back[w], top[DEPTH]);
    }
}

// The best score of the `levels` above a level whose len + 1 elements are in `kept`. A whole warp
// halves them in place, two levels at a time.
template <int STRETCHES, int ACROSS>
DEVICE Lanes halve(Sums<STRETCHES>* kept, int len, int levels, const float* weights) {
    Lanes best = splat(0);
    for (int level = 0; level < levels; level += 2, len /= 4) {
        const int to_back_half = (len - len / 2) * ACROSS;
        const int to_back_quarter = (len / 2 - len / 4) * ACROSS;
        const int count = (len / 4 + 1) * ACROSS;
        Lanes top_half = splat(0), top_quarter = splat(0);
        for (int first = 0; first < count; first += WARP) {
            const int x = first + threadIdx.x % WARP;
            Sums<STRETCHES> front, back;
            __syncwarp();
            if (x < count) {
                front = kept[x];
                back = kept[x + to_back_quarter];
                front.add(kept[x + to_back_half], top_half);
                back.add(kept[x + to_back_quarter + to_back_half], top_half);
                front.add(back, top_quarter);
            }
            __syncwarp();
            if (x < count && level + 2 < levels) kept[x] = front;
        }
        best = larger(best, top_half * splat(__ldg(weights + level)));
        best = larger(best, top_quarter * splat(__ldg(weights + level + 1)));
    }
    __syncwarp();
    return best;
}

// The best score of one family's folds. The warps that share a tile deal the lengths out in rotation:
// this one takes every `turns`-th from `turn` on, and the rotation carries over to the next family.
// RUN is odd, or ACROSS is 32, so the threads of a warp read different banks.
template <int STRETCHES, int ACROSS, int DEPTH, int RUN>
DEVICE Lanes fold_family(const Folds& folds, const Lanes* tile, Lanes* buffer, int& turn, int turns) {
    constexpr int FAMILY = STRETCHES - 3;
    const int t = threadIdx.x % WARP;
    const int shortest = folds.shortest[FAMILY], longest = folds.longest[FAMILY];
    const int upper_levels = folds.levels - 1 - DEPTH;
    Sums<STRETCHES>* kept = reinterpret_cast<Sums<STRETCHES>*>(buffer);
    Lanes best = splat(0);
    int len = shortest + turn;
    for (; len <= longest; len += turns) {
        const float* weights = folds.weights + folds.first_weight[FAMILY] + (len - shortest) * (folds.levels + 1);
        Lanes top[DEPTH + 1];
        UNROLL for (int level = 0; level <= DEPTH; level++) top[level] = splat(0);
#pragma unroll 1
        for (int i = t / ACROSS * RUN; i <= len >> DEPTH; i += WARP / ACROSS * RUN) {
            Sums<STRETCHES> sums[RUN];
            build<STRETCHES, ACROSS, DEPTH>(tile + i * ACROSS + t % ACROSS, len, sums, top);
            if (upper_levels > 0) UNROLL for (int w = 0; w < RUN; w++) kept[(i + w) * ACROSS + t % ACROSS] = sums[w];
        }
        UNROLL for (int level = 0; level <= DEPTH; level++) best = larger(best, top[level] * splat(__ldg(weights + level)));
        best = larger(best, halve<STRETCHES, ACROSS>(kept, len >> DEPTH, upper_levels, weights + DEPTH + 1));
    }
    turn = len - longest - 1;
    return best;
}

// Copies the tile's segments in as power / mean - 1. Thread x helps with segment x % ACROSS: `entry`.
template <int ACROSS>
DEVICE void fill_tile(const Chunk& chunk, const Segments& segments, const Listed& entry, Lanes* tile) {
    const int first = threadIdx.x / ACROSS, step = blockDim.x / ACROSS, len = segments.len;
    const Lanes* column = segments.powers(chunk, entry.group, entry.segment, entry.column);
    float per_mean[LANES];
    UNROLL for (int i = 0; i < LANES; i++) per_mean[i] = 1 / entry.mean[i];
    Lanes powers[16];
    for (int row = first, left = (len - first + step - 1) / step; row < len + PAD; left -= 16) {
        fetch(column + row * chunk.fft_len, step * chunk.fft_len, left, powers);
        UNROLL for (Lanes power : powers) {
            float centred[LANES];
            UNROLL for (int i = 0; i < LANES; i++) centred[i] = fmaf(lane(power, i), per_mean[i], -1);
            if (row < len + PAD) tile[row * ACROSS + threadIdx.x % ACROSS] = pack(centred);
            row += step;
        }
    }
}

// Called by the first warp once a task's scores are in. The last part of a segment flags it.
DEVICE void finish_part(const Chunk& chunk, const Segments& segments, Listed& entry, bool owns, unsigned parts) {
    const bool last = owns && (parts == 1 || atomicAdd(&entry.parts_folded, 1) == parts - 1);
    const unsigned alike = threads_alike(last ? entry.group : MOST_GROUPS);
    if (!last) return;
    if (parts > 1) __threadfence();
    UNROLL for (int i = 0; i < LANES; i++) {
        const unsigned slot = entry.group * LANES + i;
        const Slack slack(chunk, slot, entry.mean[i]);
        const float bound = slack.bound(__ldcg(&entry.score[i]));
        const bool matters = bound >= segments.pulse_floor || chunk.spot.is_segment(slot, entry.column, entry.segment);
        if (!slack.blind && matters) chunk.flag(slot, PULSE, entry.column, entry.segment, bound);
        if (threadIdx.x == __ffs(alike) - 1) chunk.credit(entry.group, i, __popc(alike));
    }
}

// `tile` has room for the tile and, after it, a buffer for each warp.
template <int ACROSS, int DEPTH, int RUN>
DEVICE void fold(const Chunk& chunk, const Segments& segments, const Folds& folds, Lanes* tile) {
    const unsigned t = threadIdx.x, warp = __shfl_sync(WHOLE_WARP, t / WARP, 0), warps = blockDim.x / WARP;
    const unsigned listed = *segments.pulses.count;
    const unsigned end_task = min(folds.end_task, (listed + ACROSS - 1) / ACROSS * folds.parts);
    Lanes* buffers = tile + folds.tile_words;
    Lanes* buffer = buffers + warp * folds.buffer_words;
    for (unsigned task = folds.first_task + blockIdx.x; task < end_task; task += gridDim.x) {
        const unsigned place = task / folds.parts * ACROSS + t % ACROSS;
        Listed& entry = segments.pulses.entries[min(place, listed - 1)];
        fill_tile<ACROSS>(chunk, segments, entry, tile);
        __syncthreads();

        int turn = task % folds.parts * warps + warp;
        Lanes best = fold_family<3, ACROSS, DEPTH, RUN>(folds, tile, buffer, turn, folds.parts * warps);
        best = larger(best, fold_family<4, ACROSS, DEPTH, RUN>(folds, tile, buffer, turn, folds.parts * warps));
        best = larger(best, fold_family<5, ACROSS, DEPTH, RUN>(folds, tile, buffer, turn, folds.parts * warps));
        UNROLL for (int mask = ACROSS; mask < WARP; mask *= 2) best = larger(best, shuffle_xor(best, mask));
        if (t % WARP < ACROSS) buffer[t % ACROSS] = best;
        __syncthreads();

        if (warp == 0) {
            const bool owns = t < ACROSS && place < listed;
            for (unsigned other = 1; other < warps; other++) best = larger(best, buffers[other * folds.buffer_words + t % ACROSS]);
            UNROLL for (int i = 0; i < LANES && owns; i++) atomic_raise(&entry.score[i], lane(best, i));
            if (folds.parts > 1) __threadfence();
            finish_part(chunk, segments, entry, owns, folds.parts);
        }
    }
}

#define FOLDS BY_VALUE Folds folds
#define FOLD(ACROSS, DEPTH, RUN) \
    KERNEL __launch_bounds__(512) fold_##ACROSS##_##DEPTH##_##RUN(CHUNK, SEGMENTS, FOLDS) { \
        extern __shared__ __align__(16) Lanes tile[]; \
        fold<ACROSS, DEPTH, RUN>(chunk, segments, folds, tile); \
    }
FOLD(32, 0, 3) FOLD(32, 2, 2) FOLD(32, 3, 2) FOLD(32, 4, 2)
FOLD(16, 4, 3) FOLD(8, 4, 3) FOLD(4, 4, 3) FOLD(2, 4, 3) FOLD(1, 4, 3)

KERNEL __launch_bounds__(512) fold_in_memory(CHUNK, SEGMENTS, FOLDS) {
    const size_t words = folds.tile_words + blockDim.x / WARP * folds.buffer_words;
    fold<1, 4, 3>(chunk, segments, folds, reinterpret_cast<Lanes*>(chunk.work) + blockIdx.x * words);
}
