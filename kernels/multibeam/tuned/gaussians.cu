// The Gaussian screen: flags each position of a series at which a fit may matter.
//
// A fit matters only if a flat line's chi-square is high. With noise of at least 1, that is at most
// R * mean((v / m - 1)²), for points v that each sum R spectra and the baseline m. So a thread first
// sweeps a series for its moments and its least baseline, which rules out most. Its warp then fits
// the others together, one at a time.
// The stock app's trial only discards, and is left to the host.
// Threads:   grid (enough blocks, groups), a thread to a column.
// Traffic:   each power is read once from memory. A warp keeps a series and its running sums, as
//            f32, in shared memory.
// Reference: screen::margin::Slack::gaussian_bound.
#include "chunk.cuh"

// work[group][point][column] = the mean of the spectra in a point. A thread owns one.
// Only short lengths need this, whose columns are too few to keep the card busy.
KERNEL __launch_bounds__(256) sum_points(CHUNK, unsigned points, unsigned spectra_per_point) {
    const unsigned i = blockIdx.x * 256 + threadIdx.x, column = i & (chunk.fft_len - 1);
    if (i >= points * chunk.fft_len) return;
    const Lanes* first = chunk.power + chunk.start(blockIdx.y) + (i - column) * spectra_per_point + column;
    float sum[LANES] = {};
    Lanes powers[8];
    for (int left = spectra_per_point; left > 0; left -= 8, first += 8 * chunk.fft_len) {
        fetch(first, chunk.fft_len, left, powers);
        UNROLL for (Lanes power : powers) UNROLL for (int l = 0; l < LANES; l++) sum[l] += lane(power, l);
    }
    UNROLL for (int l = 0; l < LANES; l++) sum[l] /= spectra_per_point;
    reinterpret_cast<Lanes*>(chunk.work)[size_t(blockIdx.y) * points * chunk.fft_len + i] = pack(sum);
}

// A point's noise is 1 / sqrt(R) of its mean, so its rounding weighs sqrt(R) times in a chi-square.
constexpr float POINT_ROUNDING = LANES == 2 ? 1e-3f : 1e-5f;

struct Moments {
    // The share of `squares` that covers the errors of both sums, whose terms nearly cancel if R is large.
    static constexpr float ERROR = 0.005f;
    float sum, squares;

    // The bound on a flat line's chi-square. It is convex in `per_baseline`.
    DEVICE float most_null_chi(const Beam& beam, float per_baseline) const {
        return beam.fit.spectra_per_point * (((1 + ERROR) * squares * per_baseline - 2 * sum) * per_baseline / beam.fit.points + 1);
    }
};

// One series as a thread sweeps it. The window holds the points that a baseline leaves out.
struct Sweep {
    Moments moments = {};
    float window = 0, first_window = 0, fullest_window = 0;

    DEVICE bool may_matter(const Beam& beam, int width, float slack) const {
        // Near an end the window is cut short, so it holds less and the baseline has more points.
        const int fewest = beam.fit.points - width, most = beam.fit.points - min(beam.fit.first_position + width / 2 + 1, width);
        const float inside = fewest / (moments.sum - fullest_window), at_ends = most / (moments.sum - fmaxf(first_window, window));
        const float least = beam.fit.least_null_chi * (1 - slack);
        return !(moments.most_null_chi(beam, fmaxf(inside, at_ends)) < least && moments.most_null_chi(beam, fewest / moments.sum) < least);
    }
};

// Takes `count` points from `entering` into each lane's window, and as many from `leaving` out.
// They are multiplied by `scale`, so that their squares suit f16.
template <bool SLIDES>
DEVICE void sweep(const Beam& beam, const Lanes* entering, const Lanes* leaving, unsigned pitch, int count, Lanes scale, Sweep (&sweeps)[LANES]) {
    for (; count > 0; count -= 8, entering += 8 * beam.terms * pitch, leaving += 8 * beam.terms * pitch) {
        Lanes in[8] = {}, out[8] = {}, in_terms[8], out_terms[8] = {};
#pragma unroll 1
        for (int term = 0; term < beam.terms; term++) {
            fetch(entering + term * pitch, beam.terms * pitch, count, in_terms);
            if (SLIDES) fetch(leaving + term * pitch, beam.terms * pitch, count, out_terms);
            UNROLL for (int k = 0; k < 8; k++) in[k] = mad(in_terms[k], scale, in[k]), out[k] = mad(out_terms[k], scale, out[k]);
        }
        Lanes sum = {}, squares = {}, change = {}, most_change = {};
        UNROLL for (int k = 0; k < 8; k++) {
            sum = sum + in[k], squares = mad(in[k], in[k], squares);
            change = change + (in[k] - out[k]), most_change = larger(most_change, change);
        }
        UNROLL for (int l = 0; l < LANES; l++) {
            Sweep& so_far = sweeps[l];
            so_far.moments.sum += lane(sum, l), so_far.moments.squares += lane(squares, l);
            so_far.fullest_window = fmaxf(so_far.fullest_window, so_far.window + lane(most_change, l));
            so_far.window += lane(change, l);
        }
    }
}

// One series, which a whole warp works on.
struct Series {
    float *values, *before;  // before[i] is the sum of the values up to i, for 0 <= i <= points
    Moments moments;
    float highest;

    DEVICE Series(const Beam& beam, const Lanes* column, unsigned pitch, int of_lane, float* memory)
        : values(memory), before(memory + beam.fit.points), moments{}, highest(0) {
        const int t = threadIdx.x % WARP;
        __syncwarp();
#pragma unroll 1
        for (int i = t; i - t < beam.fit.points; i += WARP) {
            float value = 0;
#pragma unroll 1
            for (int term = 0; term < beam.terms && i < beam.fit.points; term++) value += lane(column[(i * beam.terms + term) * pitch], of_lane);
            const float sum = moments.sum + warp_scan(value);
            if (i < beam.fit.points) values[i] = value, before[i + 1] = sum;
            moments = {__shfl_sync(WHOLE_WARP, sum, WARP - 1), fmaf(value, value, moments.squares)};
            highest = fmaxf(highest, value);
        }
        if (t == 0) before[0] = 0;
        moments.squares = warp_sum(moments.squares);
        __syncwarp();
    }

    // The curve's height in baselines, at each thread's own position.
    DEVICE float height(const Beam& beam, int position, float per_baseline) const {
        const auto excess = [&](int i) { return 0 <= i && i < beam.fit.points ? fmaf(values[i], per_baseline, -1) : 0; };
        float weighted = excess(position);
#pragma unroll 1
        for (int d = 1; d <= beam.fit.half_width; d++) weighted = fmaf(excess(position - d) + excess(position + d), __ldg(beam.weights + d), weighted);
        return beam.fit.peak_scale * weighted;
    }

    // The chi-squares of the curve 1 + height * weight, and of a flat line, at one position.
    DEVICE float2 chi_squares(const Beam& beam, int position, float per_baseline, float height) const {
        float fitted = 0, flat = 0;
#pragma unroll 1
        for (int i = threadIdx.x % WARP; i < beam.fit.points; i += WARP) {
            const float expected = height * __ldg(beam.weights + abs(i - position)), observed = fmaf(values[i], per_baseline, -1);
            const float per_noise = 1 / fmaf(2, sqrtf(fmaxf(expected, 0)), 1);
            fitted = fmaf((observed - expected) * (observed - expected), per_noise, fitted);
            flat = fmaf(observed * observed, per_noise, flat);
        }
        const float scale = beam.fit.spectra_per_point / beam.fit.points;
        return {warp_sum(fitted) * scale, warp_sum(flat) * scale};
    }
};

// A warp tries every position of a series, one to a thread, and then fits those that pass.
DEVICE void fit_series(const Chunk& chunk, const Beam& beam, unsigned slot, unsigned column, const Series& series, float slack) {
    const int t = threadIdx.x % WARP, h = beam.fit.half_width, last = beam.fit.points - 1;
    const float lower = 1 - slack, higher = 1 + slack;
    const bool is_spot = chunk.spot.is_column(slot, column);
    const bool stands_out = series.highest * beam.fit.points > beam.fit.power_thresh * lower * series.moments.sum;
    if (!__any_sync(WHOLE_WARP, stands_out || is_spot)) return;
    // The first series to be fitted sets the gate, however badly it fits.
    if (beam.fit.gate_pending && t == 0) chunk.flag(slot, GAUSSIAN, column, 0, INFINITY, 0);

    for (int first = beam.fit.first_position; first < beam.fit.end_position; first += WARP) {
        const int position = min(first + t, last), from = max(position - 2 * h, 0), to = min(position + 2 * h, last);
        const float per_baseline = (last - to + from) / (series.before[from] + (series.moments.sum - series.before[to + 1]));
        const bool has_baseline = first + t < beam.fit.end_position && to - from < last;
        const bool uneven = has_baseline && !(series.moments.most_null_chi(beam, per_baseline) < beam.fit.least_null_chi * lower);
        const bool forced = has_baseline && is_spot && first + t == beam.fit.first_position;
        if (!__any_sync(WHOLE_WARP, uneven || forced)) continue;

        const float height = series.height(beam, position, per_baseline);
        const float least_crest = h <= position && position + h <= last ? beam.fit.least_whole_crest : beam.fit.least_crest;
        const bool high = uneven && !(1 + height < least_crest * lower);
        for (unsigned passed = __ballot_sync(WHOLE_WARP, high || forced); passed; passed &= passed - 1) {
            const int owner = __ffs(passed) - 1;
            const auto of_owner = [=](float a) { return __shfl_sync(WHOLE_WARP, a, owner); };
            const float2 chi = series.chi_squares(beam, first + owner, of_owner(per_baseline), of_owner(height));
            const bool ruled_out = chi.x * lower > beam.fit.chi_thresh || chi.y * higher < beam.fit.least_null_chi;
            if (t == owner && (forced || !ruled_out)) chunk.flag(slot, GAUSSIAN, column, 0, chi.x * lower, chi.y * higher);
        }
    }
}

KERNEL __launch_bounds__(128, 8) gaussians(CHUNK, BY_VALUE Beam beam) {
    extern __shared__ float warps_memory[];
    const unsigned t = threadIdx.x % WARP, column = blockIdx.x * blockDim.x + threadIdx.x, group = blockIdx.y, pitch = chunk.fft_len;
    const bool searched = column >= chunk.first_bin && column < chunk.fft_len;
    const Lanes* points = beam.series + size_t(group) * beam.group_len + column;
    const int width = min(4 * beam.fit.half_width + 1, beam.fit.points);
    const Lanes scale = splat(fminf(1 / (beam.terms * chunk.largest_mean), 1024));

    Sweep sweeps[LANES];
    if (searched) {
        sweep<false>(beam, points, points, pitch, width, scale, sweeps);
        UNROLL for (int l = 0; l < LANES; l++) sweeps[l].first_window = sweeps[l].window;
        sweep<true>(beam, points + width * beam.terms * pitch, points, pitch, beam.fit.points - width, scale, sweeps);
    }

    float* memory = warps_memory + threadIdx.x / WARP * (2 * beam.fit.points + 1);
#pragma unroll 1
    for (int l = 0; l < LANES; l++) {
        const Sweep own = l ? sweeps[LANES - 1] : sweeps[0];
        const unsigned slot = group * LANES + l;
        bool wanted = false;
        float slack = 0;
        if (searched) {
            const Slack judged(chunk, slot, own.moments.sum / (lane(scale, 0) * beam.terms * beam.fit.points));
            if (judged.must_flag()) chunk.flag(slot, GAUSSIAN, column, 0, 0, INFINITY);
            slack = fminf(judged.relative + POINT_ROUNDING * sqrtf(beam.fit.spectra_per_point), 1);
            wanted = !judged.blind && (beam.fit.gate_pending || chunk.spot.is_column(slot, column) || own.may_matter(beam, width, slack));
        }
        for (unsigned left = __ballot_sync(WHOLE_WARP, wanted); left; left &= left - 1) {
            const int owner = __ffs(left) - 1;
            const Series series(beam, points - t + owner, pitch, l, memory);
            fit_series(chunk, beam, slot, column - t + owner, series, __shfl_sync(WHOLE_WARP, slack, owner));
        }
    }
    chunk.credit(group, t, __popc(__ballot_sync(WHOLE_WARP, searched)));
}
