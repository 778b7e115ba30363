// The pulse screen: the best score (M - Aμ) / ((X - A)μ) of any fold of each listed segment.
//
// A block keeps a tile of B segments side by side as v / μ - 1; centring keeps f16 accurate at the
// deep levels. A warp takes one fold length d at a time, and with it all a - 1 periods
// p = (a - 1)d + s, which read almost the same powers and halve in the same way. A thread owns W
// neighbouring elements of level K and builds them depth first in registers, so a sum at level 0
// costs under 2 loads instead of a. The levels above K go through a small buffer for each warp.
//
// Nothing is masked. Computing element d of a level as well as 0 to d - 1 covers every middle
// element that halving drops. It and a few spare periods add sums that the stock app never forms,
// so a segment may be flagged in vain, but cannot be missed.
//
// Threads:   a block to a task, which is a tile and one of `parts` shares of its fold lengths.
// Traffic:   bound by shared memory. A tile too long for that lies in `work` instead.
// Reference: search::pulse::for_each_fold.
#include "segments.cuh"

// Elements past the end of a segment that a tile must hold.
constexpr int PAD = 16;

struct Folds {
    const float* weights;                 // [family][d - shortest][level]: 1 / (X - A), then a zero
    unsigned first_weight[3];             // for a = 3, 4 and 5
    int shortest[3], longest[3];
    int levels;
    unsigned tile_words, buffer_words;
    unsigned parts, first_task, end_task;
    unsigned padding;
};

// One element of a fold, for each of the A - 1 periods.
template <int A> struct alignas(A == 3 ? 8 : 16) Sums {
    Lanes of[A == 3 ? 2 : 4];

    DEVICE void add(Sums other, Lanes& top) {
        UNROLL for (int s = 0; s < A - 1; s++) of[s] = of[s] + other.of[s], top = larger(top, of[s]);
    }
};

// W elements of level K, from the powers at v. Raises top[0] to top[K].
template <int A, int B, int K, int W> DEVICE void build(const Lanes* v, int d, Sums<A> (&sums)[W], Lanes* top) {
    if constexpr (K == 0) {
        UNROLL for (int w = 0; w < W; w++) UNROLL for (int s = 0; s < A - 1; s++) {
            // Stretch r starts at round(r * p / (A - 1)). The grouping lets neighbours share sums.
            const auto x = [&](int r) { return (v + r * d * B)[(w + (2 * r * s + A - 1) / (2 * A - 2)) * B]; };
            Lanes& sum = sums[w].of[s];
            if constexpr (A == 3) sum = x(0) + (x(1) + x(2));
            if constexpr (A == 4) sum = (x(0) + x(1)) + (x(2) + x(3));
            if constexpr (A == 5) sum = (x(0) + x(1)) + (x(2) + (x(3) + x(4)));
            top[0] = larger(top[0], sum);
        }
    } else {
        Sums<A> back[W];
        build<A, B, K - 1>(v, d, sums, top);
        build<A, B, K - 1>(v + ((d >> (K - 1)) - (d >> K)) * B, d, back, top);
        UNROLL for (int w = 0; w < W; w++) sums[w].add(back[w], top[K]);
    }
}

// The best score above level K, from that level's d + 1 elements. Two levels at a time, in place.
template <int A, int B> DEVICE Lanes halve(Sums<A>* kept, int d, int levels, const float* weights) {
    Lanes best = splat(0);
    for (int level = 0; level < levels; level += 2, d /= 4) {
        const int to_back_half = (d - d / 2) * B, to_back_quarter = (d / 2 - d / 4) * B, count = (d / 4 + 1) * B;
        Lanes top_half = splat(0), top_quarter = splat(0);
        for (int first = 0; first < count; first += WARP) {
            const int x = first + threadIdx.x % WARP;
            Sums<A> front, back;
            __syncwarp();
            if (x < count) {
                front = kept[x], back = kept[x + to_back_quarter];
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

// Every `turns`-th fold length of A stretches from `turn` on, which then runs on to the next family.
// A thread is (run of W elements, segment). W is odd, or B is 32, so threads fall in different banks.
template <int A, int B, int K, int W>
DEVICE Lanes fold_family(const Folds& folds, const Lanes* tile, Lanes* buffer, int& turn, int turns) {
    const int t = threadIdx.x % WARP, shortest = folds.shortest[A - 3], longest = folds.longest[A - 3];
    const int upper_levels = folds.levels - 1 - K;
    Sums<A>* kept = reinterpret_cast<Sums<A>*>(buffer);
    Lanes best = splat(0);
    int d = shortest + turn;
    for (; d <= longest; d += turns) {
        const float* weights = folds.weights + folds.first_weight[A - 3] + (d - shortest) * (folds.levels + 1);
        Lanes top[K + 1];
        UNROLL for (int level = 0; level <= K; level++) top[level] = splat(0);
#pragma unroll 1
        for (int i = t / B * W; i <= d >> K; i += WARP / B * W) {
            Sums<A> sums[W];
            build<A, B, K>(tile + i * B + t % B, d, sums, top);
            if (upper_levels > 0) UNROLL for (int w = 0; w < W; w++) kept[(i + w) * B + t % B] = sums[w];
        }
        UNROLL for (int level = 0; level <= K; level++) best = larger(best, top[level] * splat(__ldg(weights + level)));
        best = larger(best, halve<A, B>(kept, d >> K, upper_levels, weights + K + 1));
    }
    turn = d - longest - 1;
    return best;
}

// Thread x fills segment x % B, which is `entry`.
template <int B> DEVICE void fill_tile(const Chunk& chunk, const Segments& segments, const Listed& entry, Lanes* tile) {
    const int first = threadIdx.x / B, step = blockDim.x / B, len = segments.len;
    const Lanes* column = segments.powers(chunk, entry.group, entry.segment, entry.column);
    float per_mean[LANES];
    UNROLL for (int i = 0; i < LANES; i++) per_mean[i] = 1 / entry.mean[i];
    Lanes powers[16];
    for (int row = first, left = (len - first + step - 1) / step; row < len + PAD; left -= 16) {
        fetch(column + row * chunk.fft_len, step * chunk.fft_len, left, powers);
        UNROLL for (Lanes power : powers) {
            float centred[LANES];
            UNROLL for (int i = 0; i < LANES; i++) centred[i] = fmaf(lane(power, i), per_mean[i], -1);
            if (row < len + PAD) tile[row * B + threadIdx.x % B] = pack(centred);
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
template <int B, int K, int W> DEVICE void fold(const Chunk& chunk, const Segments& segments, const Folds& folds, Lanes* tile) {
    const unsigned t = threadIdx.x, warp = __shfl_sync(WHOLE_WARP, t / WARP, 0), warps = blockDim.x / WARP;
    const unsigned listed = *segments.pulses.count, end_task = min(folds.end_task, (listed + B - 1) / B * folds.parts);
    Lanes *buffers = tile + folds.tile_words, *buffer = buffers + warp * folds.buffer_words;
    for (unsigned task = folds.first_task + blockIdx.x; task < end_task; task += gridDim.x) {
        const unsigned place = task / folds.parts * B + t % B;
        Listed& entry = segments.pulses.entries[min(place, listed - 1)];
        fill_tile<B>(chunk, segments, entry, tile);
        __syncthreads();

        int turn = task % folds.parts * warps + warp;
        Lanes best = fold_family<3, B, K, W>(folds, tile, buffer, turn, folds.parts * warps);
        best = larger(best, fold_family<4, B, K, W>(folds, tile, buffer, turn, folds.parts * warps));
        best = larger(best, fold_family<5, B, K, W>(folds, tile, buffer, turn, folds.parts * warps));
        UNROLL for (int mask = B; mask < WARP; mask *= 2) best = larger(best, shuffle_xor(best, mask));
        if (t % WARP < B) buffer[t % B] = best;
        __syncthreads();

        if (warp == 0) {
            const bool owns = t < B && place < listed;
            for (unsigned other = 1; other < warps; other++) best = larger(best, buffers[other * folds.buffer_words + t % B]);
            UNROLL for (int i = 0; i < LANES && owns; i++) atomic_raise(&entry.score[i], lane(best, i));
            if (folds.parts > 1) __threadfence();
            finish_part(chunk, segments, entry, owns, folds.parts);
        }
    }
}

#define FOLDS BY_VALUE Folds folds
#define FOLD(B, K, W) \
    KERNEL __launch_bounds__(512) fold_##B##_##K##_##W(CHUNK, SEGMENTS, FOLDS) { \
        extern __shared__ __align__(16) Lanes tile[]; \
        fold<B, K, W>(chunk, segments, folds, tile); \
    }
FOLD(32, 0, 3) FOLD(32, 2, 2) FOLD(32, 3, 2) FOLD(32, 4, 2)
FOLD(16, 4, 3) FOLD(8, 4, 3) FOLD(4, 4, 3) FOLD(2, 4, 3) FOLD(1, 4, 3)

KERNEL __launch_bounds__(512) fold_in_memory(CHUNK, SEGMENTS, FOLDS) {
    const size_t words = folds.tile_words + blockDim.x / WARP * folds.buffer_words;
    fold<1, 4, 3>(chunk, segments, folds, reinterpret_cast<Lanes*>(chunk.work) + blockIdx.x * words);
}
