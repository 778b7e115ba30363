// Sweeps every segment once, and lists those that may hold a triplet or a pulse.
//
// A triplet needs three powers over the threshold. By Cauchy and Schwarz, a fold's excess is bounded
// by the segment's variance, which rules out most segments of up to some 70 spectra.
// Threads:   grid (enough blocks, groups) of 256. x runs over the columns of every segment, and y
//            shares out a long segment's spectra.
// Traffic:   each power is read once for each segment that it lies in.
// Reference: screen::reference::PairScreen::segments.
#include "chunk.cuh"

struct Sweep {
    float sum[LANES], squares[LANES];
    Lanes top[3];  // highest first

    DEVICE void rank(Lanes power) {
        UNROLL for (int k = 0; k < 3; k++) {
            const Lanes lower = smaller(top[k], power);
            top[k] = larger(top[k], power), power = lower;
        }
    }

    DEVICE void add(Lanes power) {
        rank(power);
        UNROLL for (int i = 0; i < LANES; i++) sum[i] += lane(power, i), squares[i] = fmaf(lane(power, i), lane(power, i), squares[i]);
    }

    DEVICE void join(const Sweep& other) {
        UNROLL for (int k = 0; k < 3; k++) rank(other.top[k]);
        UNROLL for (int i = 0; i < LANES; i++) sum[i] += other.sum[i], squares[i] += other.squares[i];
    }
};

// Called by whole warps. Neighbouring columns stay neighbours, so that their loads coalesce later.
DEVICE void append(const List& list, bool wanted, const Listed& entry, unsigned t) {
    const unsigned wanting = __ballot_sync(WHOLE_WARP, wanted);
    if (!wanting) return;
    const unsigned first = __shfl_sync(WHOLE_WARP, t ? 0 : atomicAdd(list.count, __popc(wanting)), 0);
    if (wanted) list.entries[first + __popc(wanting & ((1u << t) - 1))] = entry;
}

KERNEL __launch_bounds__(256, 4) sweep_segments(CHUNK, SEGMENTS) {
    __shared__ Sweep shares[256];
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x, site = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned group = blockIdx.y, segment = site / chunk.fft_len, column = site % chunk.fft_len;
    const bool inside = column >= chunk.first_bin && segment < segments.count, judges = inside && threadIdx.y == 0;

    Sweep sweep = {};
    if (inside) {
        const Lanes* power = segments.powers(chunk, group, segment, column) + threadIdx.y * chunk.fft_len;
        const unsigned pitch = blockDim.y * chunk.fft_len, share = (segments.len - threadIdx.y + blockDim.y - 1) / blockDim.y;
        Lanes powers[16];
        for (int left = share; left > 0; left -= 16, power += 16 * pitch) {
            fetch(power, pitch, left, powers);
            UNROLL for (Lanes each : powers) sweep.add(each);
        }
    }
    if (blockDim.y > 1) {
        shares[thread] = sweep;
        __syncthreads();
        for (unsigned y = 1; judges && y < blockDim.y; y++) sweep.join(shares[y * blockDim.x + threadIdx.x]);
    }

    Listed entry = {group, segment, column};
    float triplet_score[LANES] = {};
    bool has_triplet = false, has_pulse = false;
    UNROLL for (int i = 0; i < LANES && judges; i++) {
        const float mean = entry.mean[i] = sweep.sum[i] / segments.len;
        const Slack slack(chunk, group * LANES + i, mean);
        if (slack.must_flag() && segments.triplets.entries) chunk.flag(group * LANES + i, TRIPLET, column, segment, INFINITY);
        if (slack.must_flag() && segments.pulses.entries) chunk.flag(group * LANES + i, PULSE, column, segment, INFINITY);
        if (slack.blind) continue;
        const bool is_spot = chunk.spot.is_segment(group * LANES + i, column, segment);
        if (is_spot || lane(sweep.top[2], i) >= segments.triplet_floor * (1 - slack.relative) * mean) {
            has_triplet = true, triplet_score[i] = lane(sweep.top[0], i) / mean;
        }
        const float deviation = sqrtf(fmaxf(sweep.squares[i] / mean / mean - segments.len, 0));
        has_pulse |= is_spot || slack.bound(segments.pulse_per_deviation * deviation) >= segments.pulse_floor;
    }

    // A listed segment is credited by the kernel that finishes with it.
    if (segments.pulses.entries) {
        append(segments.pulses, has_pulse, entry, thread % WARP);
        chunk.credit(group, thread, __syncthreads_count(judges && !has_pulse));
    }
    if (segments.triplets.entries) {
        UNROLL for (int i = 0; i < LANES; i++) entry.score[i] = triplet_score[i];
        append(segments.triplets, has_triplet, entry, thread % WARP);
        chunk.credit(group, thread, __syncthreads_count(judges && !has_triplet));
    }
}
