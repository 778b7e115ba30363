// Sweeps every segment once, for its mean and its highest powers, and screens it for triplets.
// After the folds, flags the pulses.
//
// A triplet needs three powers over the threshold, which few segments have. The block looks at those
// one at a time, and flags one if three high powers are evenly spaced and kept apart by low ones.
// Traffic:   each power is read once for each segment that it lies in. 14 KiB of shared memory.
// Reference: screen::margin::Slack::triplet_bound.
#include "multibeam/portable/chunk.h"

// A segment with more high powers is flagged without a look at them.
#define MOST_HIGHS 1024

typedef struct {
    float sum;
    float first, second, third;  // the highest powers
} Sweep;

typedef struct {
    uint index, lows_before;
} High;

FUNCTION void rank(Sweep* sweep, float power) {
    sweep->third = fmax(sweep->third, fmin(sweep->second, power));
    sweep->second = fmax(sweep->second, fmin(sweep->first, power));
    sweep->first = fmax(sweep->first, power);
}

// Every `sharing`-th power of a segment, from `share` on. Eight loads wait for memory together.
FUNCTION Sweep sweep_share(Chunk chunk, GLOBAL const float* powers, uint len, uint share, uint sharing) {
    Sweep sweep = {0, 0, 0, 0};
    for (uint first = share; first < len; first += 8 * sharing) {
        float loaded[8];
        UNROLL for (int k = 0; k < 8; k++) {
            const uint index = first + k * sharing;
            loaded[k] = index < len ? powers[index << chunk.fft_bits] : 0;
        }
        UNROLL for (int k = 0; k < 8; k++) {
            sweep.sum += loaded[k];
            rank(&sweep, loaded[k]);
        }
    }
    return sweep;
}

// Lists in order the powers at or above `high`, counting those below `low`, and gives their number.
// Each thread goes twice through a stretch of the segment: to count, and then to write.
FUNCTION uint list_highs(Chunk chunk, GLOBAL const float* powers, uint len, float high, float low,
                         LOCAL uint* counts, LOCAL High* highs) {
    const uint stretch = (len + THREADS - 1) / THREADS;
    const uint first = THREAD * stretch, end = min(first + stretch, len);
    uint own_highs = 0, own_lows = 0;
    for (uint index = first; index < end; index++) {
        const float power = powers[index << chunk.fft_bits];
        own_highs += power >= high;
        own_lows += power < low;
    }
    BARRIER();
    counts[THREAD] = own_highs;
    counts[THREADS + THREAD] = own_lows;
    BARRIER();
    uint total = 0, place = 0, lows = 0;
    for (uint other = 0; other < THREADS; other++) {
        total += counts[other];
        if (other < THREAD) place = total;
        if (other < THREAD) lows += counts[THREADS + other];
    }
    for (uint index = first; index < end && own_highs && total <= MOST_HIGHS; index++) {
        const float power = powers[index << chunk.fft_bits];
        const High found = {index, lows};
        if (power >= high) highs[place++] = found;
        lows += power < low;
    }
    BARRIER();
    return total;
}

// A thread takes a middle power, and walks outwards to find two ends equally far away, to within 1.
FUNCTION bool has_triplet(LOCAL const High* highs, int count) {
    for (int middle = THREAD; middle < count; middle += THREADS) {
        const High centre = highs[middle];
        int nearest = middle + 1;
        for (int first = middle - 1; first >= 0; first--) {
            if (highs[first].lows_before == centre.lows_before) continue;
            const uint mirror = 2 * centre.index - highs[first].index;
            while (nearest < count && highs[nearest].index + 1 < mirror) nearest++;
            for (int last = nearest; last < count && highs[last].index <= mirror + 1; last++) {
                if (highs[last].lows_before > centre.lows_before) return true;
            }
        }
    }
    return false;
}

// A block owns 2^width_bits neighbouring sites, and its threads share out each one's powers. It writes
// means[pair][site] and zeroes scores[pair][site]. An infinite floor means that triplets are not searched.
KERNEL(THREADS) sweep_segments(ANSWERING, Segments segments, GLOBAL const float* power, uint width_bits,
                               float triplet_floor, GLOBAL float* means, GLOBAL uint* scores) {
    SHARED Sweep sweeps[THREADS];
    SHARED High highs[MOST_HIGHS];
    SHARED uint counts[2 * THREADS];
    SHARED unsigned char suspects[THREADS];
    SHARED uint suspect_count, found, total;
    const uint width = 1u << width_bits, first_site = BLOCK_X << width_bits;
    const uint site = first_site + (THREAD & (width - 1));
    const bool inside = is_searched(chunk, segments, site), judges = inside && THREAD < width;
    const bool seeks_triplets = judges && triplet_floor < INFINITY;

    GLOBAL const float* powers = power + first_power_of(chunk, segments, site);
    Sweep sweep = sweep_share(chunk, powers, inside ? segments.len : 0, THREAD >> width_bits, THREADS >> width_bits);
    sweeps[THREAD] = sweep;
    if (THREAD == 0) suspect_count = 0;
    BARRIER();
    if (judges) {
        for (uint other = THREAD + width; other < THREADS; other += width) {
            sweep.sum += sweeps[other].sum;
            rank(&sweep, sweeps[other].first);
            rank(&sweep, sweeps[other].second);
            rank(&sweep, sweeps[other].third);
        }
        sweeps[THREAD] = sweep;
        means[PAIR * sites_of(chunk, segments) + site] = sweep.sum / segments.len;
        scores[PAIR * sites_of(chunk, segments) + site] = 0;
    }
    if (seeks_triplets) {
        const float mean = sweep.sum / segments.len, slack = slack_of(ANSWERS, mean);
        if (is_blind(slack) || is_spot(chunk, site)) flag_site(ANSWERS, TRIPLET, site, bound_of(sweep.first / mean, slack));
        else if (sweep.third >= triplet_floor * (1 - slack) * mean) suspects[atomic_add(&suspect_count, 1u)] = THREAD;
    }
    credit(ANSWERS, seeks_triplets, &total);

    for (uint suspect = 0; suspect < suspect_count; suspect++) {
        const uint owner = suspects[suspect];
        const float mean = sweeps[owner].sum / segments.len, slack = slack_of(ANSWERS, mean);
        const float level = triplet_floor * mean;
        if (THREAD == 0) found = 0;
        powers = power + first_power_of(chunk, segments, first_site + owner);
        const uint count = list_highs(chunk, powers, segments.len, level * (1 - slack), level * (1 + slack), counts, highs);
        if (count > MOST_HIGHS || has_triplet(highs, count)) atomic_or(&found, 1u);
        BARRIER();
        const bool is_found = found;
        BARRIER();
        if (THREAD == 0 && is_found) flag_site(ANSWERS, TRIPLET, first_site + owner, bound_of(sweeps[owner].first / mean, slack));
    }
}

// A thread owns a site. Folding leaves a score above zero, so a site that it skipped is not credited.
// If no folds were made, every site is flagged.
KERNEL(THREADS) judge_pulses(ANSWERING, Segments segments, GLOBAL const float* means, GLOBAL const uint* scores,
                             uint were_folded, float pulse_floor) {
    SHARED uint total;
    const uint site = BLOCK_X * THREADS + THREAD, place = PAIR * sites_of(chunk, segments) + site;
    float score = 0;
    if (is_searched(chunk, segments, site)) {
        score = were_folded ? as_float(scores[place]) : INFINITY;
        const float bound = bound_of(score, slack_of(ANSWERS, means[place]));
        if (bound >= pulse_floor || is_spot(chunk, site)) flag_site(ANSWERS, PULSE, site, bound);
    }
    credit(ANSWERS, score > 0, &total);
}
