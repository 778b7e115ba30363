// The triplet screen: flags a listed segment if three high powers are evenly spaced and kept apart.
// Threads:   a warp to a listed segment, in blocks of 128 that stride over the list.
// Traffic:   a sector for each power, but few segments are listed. 32 KiB of shared memory.
// Reference: screen::margin::Slack::triplet_bound.
#include "chunk.cuh"

constexpr unsigned WARPS = 4;
// A segment with more high points is flagged without a look at them.
constexpr unsigned MOST_HIGHS = 1024;

struct High { unsigned index, lows_before; };

// Gathers the points at or above `high`, counting those below `low`. Returns how many there are.
DEVICE unsigned gather(const Lanes* powers, unsigned len, unsigned pitch, int of_lane, float high, float low, High* highs) {
    constexpr int AHEAD = 8;
    const unsigned t = threadIdx.x % WARP, before = (1u << t) - 1;
    unsigned count = 0, lows = 0;
    for (unsigned first = 0; first < len; first += AHEAD * WARP) {
        Lanes loaded[AHEAD];
        UNROLL for (int k = 0; k < AHEAD; k++) loaded[k] = powers[min(first + k * WARP + t, len - 1) * pitch];
        UNROLL for (int k = 0; k < AHEAD; k++) {
            const unsigned index = first + k * WARP + t;
            const float power = lane(loaded[k], of_lane);
            const bool is_high = index < len && power >= high;
            const unsigned are_high = __ballot_sync(WHOLE_WARP, is_high), are_low = __ballot_sync(WHOLE_WARP, power < low);
            const unsigned place = count + __popc(are_high & before);
            if (is_high && place < MOST_HIGHS) highs[place] = {index, lows + __popc(are_low & before)};
            count += __popc(are_high), lows += __popc(are_low);
        }
    }
    return count;
}

// A thread takes a middle point, and walks outwards to find two ends equally far away, to within 1.
DEVICE bool has_triplet(const High* highs, int count) {
    bool found = false;
    for (int middle = threadIdx.x % WARP; middle < count && !found; middle += WARP) {
        const High centre = highs[middle];
        for (int first = middle - 1, nearest = middle + 1; first >= 0; first--) {
            if (highs[first].lows_before == centre.lows_before) continue;
            const unsigned mirror = 2 * centre.index - highs[first].index;
            while (nearest < count && highs[nearest].index + 1 < mirror) nearest++;
            for (int last = nearest; last < count && highs[last].index <= mirror + 1; last++) {
                found |= highs[last].lows_before > centre.lows_before;
            }
        }
    }
    return __any_sync(WHOLE_WARP, found);
}

KERNEL __launch_bounds__(WARPS * WARP) triplets(CHUNK, SEGMENTS) {
    __shared__ High warps_highs[WARPS][MOST_HIGHS];
    const unsigned t = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    High* highs = warps_highs[warp];
    for (unsigned place = blockIdx.x * WARPS + warp; place < *segments.triplets.count; place += gridDim.x * WARPS) {
        const Listed& entry = segments.triplets.entries[place];
        const Lanes* powers = segments.powers(chunk, entry.group, entry.segment, entry.column);
        for (int i = 0; i < LANES; i++) {
            if (entry.score[i] == 0) continue;
            const unsigned slot = entry.group * LANES + i;
            const Slack slack(chunk, slot, entry.mean[i]);
            const float level = segments.triplet_floor * entry.mean[i];
            __syncwarp();
            const unsigned count = gather(powers, segments.len, chunk.fft_len, i, level * (1 - slack.relative), level * (1 + slack.relative), highs);
            __syncwarp();
            const bool found = count > MOST_HIGHS || has_triplet(highs, count);
            const bool matters = found || chunk.spot.is_segment(slot, entry.column, entry.segment);
            if (matters && t == 0) chunk.flag(slot, TRIPLET, entry.column, entry.segment, slack.bound(entry.score[i]));
        }
        chunk.credit(entry.group, t, 1);
    }
}
