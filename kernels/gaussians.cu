// The Gaussian screen: flags each position of a series at which a fit may matter.
//
// A fit matters only if a flat line's chi-square is high. With noise of at least 1, that is at most
// R * mean((v / m - 1)²) for the baseline m. So a thread first sweeps a series for its moments and
// its least baseline, which rules out most. Its warp then fits the others together, one at a time.
// The stock app's trial only discards, and is left to the host.
// Threads:   grid (enough blocks, groups), a thread to a column.
// Traffic:   each point is read once from L2. A warp keeps one series of f32 in shared memory.
// Reference: backend::margin::Slack::gaussian_bound.
#include "chunk.cuh"

struct Beam {
    const Lanes* series;   // [group][point][column]
    const float* weights;  // the curve at each distance from its peak
    unsigned group_len;    // from one group's series to the next's
    int points, half_width, first_position, end_position;
    float spectra_per_point, peak_scale;
    float power_thresh, least_crest, chi_thresh, least_null_chi;
    unsigned gate_pending;
};

// work[group][point][column] = the mean of the spectra in a point. A thread owns one.
KERNEL __launch_bounds__(256) sum_points(CHUNK, unsigned points, unsigned spectra_per_point) {
    const unsigned i = blockIdx.x * 256 + threadIdx.x, column = i & (chunk.fft_len - 1);
    if (i >= points * chunk.fft_len) return;
    const Lanes* power = chunk.power + chunk.start(blockIdx.y) + (i - column) * spectra_per_point + column;
    float sum[LANES] = {};
#pragma unroll 8
    for (unsigned r = 0; r < spectra_per_point; r++, power += chunk.fft_len) {
        UNROLL for (int l = 0; l < LANES; l++) sum[l] += lane(*power, l);
    }
    UNROLL for (int l = 0; l < LANES; l++) sum[l] /= spectra_per_point;
    reinterpret_cast<Lanes*>(chunk.work)[size_t(blockIdx.y) * points * chunk.fft_len + i] = pack(sum);
}

struct Moments {
    float sum, squares;

    // The bound on a flat line's chi-square. It is convex in `per_baseline`.
    DEVICE float most_null_chi(const Beam& beam, float per_baseline) const {
        return beam.spectra_per_point * ((squares * per_baseline - 2 * sum) * per_baseline / beam.points + 1);
    }
};

// One series as a thread sweeps it. The window holds the points that a baseline leaves out.
struct Sweep {
    Moments moments = {};
    float window = 0, first_window = 0, fullest_window = 0;

    DEVICE void add(float entering, float leaving) {
        moments.sum += entering, moments.squares = fmaf(entering, entering, moments.squares);
        window += entering - leaving, fullest_window = fmaxf(fullest_window, window);
    }

    DEVICE bool may_matter(const Beam& beam, int width, float slack) const {
        // Near an end the window is cut short, so it holds less and the baseline has more points.
        const int fewest = beam.points - width, most = beam.points - min(beam.first_position + width / 2 + 1, width);
        const float inside = fewest / (moments.sum - fullest_window), at_ends = most / (moments.sum - fmaxf(first_window, window));
        const float least = beam.least_null_chi * (1 - slack);
        return !(moments.most_null_chi(beam, fmaxf(inside, at_ends)) < least && moments.most_null_chi(beam, fewest / moments.sum) < least);
    }
};

// A warp's chi-squares of the curve 1 + height * weight, and of a flat line.
DEVICE float2 chi_squares(const Beam& beam, const float* series, int position, float per_baseline, float height) {
    float fitted = 0, flat = 0;
    for (int i = threadIdx.x % WARP; i < beam.points; i += WARP) {
        const float expected = height * __ldg(beam.weights + abs(i - position)), observed = fmaf(series[i], per_baseline, -1);
        const float per_noise = 1 / fmaf(2, sqrtf(fmaxf(expected, 0)), 1);
        fitted = fmaf((observed - expected) * (observed - expected), per_noise, fitted);
        flat = fmaf(observed * observed, per_noise, flat);
    }
    const float scale = beam.spectra_per_point / beam.points;
    return {warp_sum(fitted) * scale, warp_sum(flat) * scale};
}

// A warp tries every position of a series, one to a thread, and then fits those that pass.
DEVICE void fit(const Chunk& chunk, const Beam& beam, unsigned slot, unsigned column, const float* series, Moments moments, float slack) {
    const int t = threadIdx.x % WARP, h = beam.half_width, last = beam.points - 1;
    const float lower = 1 - slack, higher = 1 + slack;
    for (int first = beam.first_position; first < beam.end_position; first += WARP) {
        const int position = min(first + t, last), from = max(position - 2 * h, 0), to = min(position + 2 * h, last);
        float near = 0, weighted = 0, weights = 0;
        for (int i = from; i <= to; i++) near += series[i];
        const float per_baseline = (last - to + from) / (moments.sum - near);
        const bool uneven = first + t < beam.end_position && to - from < last &&
                            !(moments.most_null_chi(beam, per_baseline) < beam.least_null_chi * lower);
        if (!__any_sync(WHOLE_WARP, uneven)) continue;

        for (int i = max(position - h, 0); i <= min(position + h, last); i++) {
            const float weight = __ldg(beam.weights + abs(i - position));
            weighted = fmaf(series[i], weight, weighted), weights += weight;
        }
        const float height = beam.peak_scale * (weighted * per_baseline - weights);
        for (unsigned passed = __ballot_sync(WHOLE_WARP, uneven && !(1 + height < beam.least_crest * lower)); passed; passed &= passed - 1) {
            const int owner = __ffs(passed) - 1;
            const float2 chi = chi_squares(beam, series, first + owner, __shfl_sync(WHOLE_WARP, per_baseline, owner),
                                           __shfl_sync(WHOLE_WARP, height, owner));
            const bool ruled_out = chi.x * lower > beam.chi_thresh || chi.y * higher < beam.least_null_chi;
            if (t == 0 && !ruled_out) chunk.flag(slot, GAUSSIAN, column, 0, chi.x * lower, chi.y * higher);
        }
    }
}

KERNEL __launch_bounds__(256) gaussians(CHUNK, const __grid_constant__ Beam beam) {
    extern __shared__ float warps_series[];
    const unsigned t = threadIdx.x % WARP, column = blockIdx.x * blockDim.x + threadIdx.x, group = blockIdx.y;
    const unsigned pitch = chunk.fft_len;
    const bool searched = column > 0 && column < chunk.fft_len;
    const Lanes* points = beam.series + size_t(group) * beam.group_len + column;
    const int width = min(4 * beam.half_width + 1, beam.points);

    Sweep sweeps[LANES];
    if (searched) {
        const Lanes *entering = points, *leaving = points;
#pragma unroll 4
        for (int i = 0; i < width; i++, entering += pitch) {
            UNROLL for (int l = 0; l < LANES; l++) sweeps[l].add(lane(*entering, l), 0);
        }
        UNROLL for (int l = 0; l < LANES; l++) sweeps[l].first_window = sweeps[l].window;
#pragma unroll 8
        for (int i = width; i < beam.points; i++, entering += pitch, leaving += pitch) {
            UNROLL for (int l = 0; l < LANES; l++) sweeps[l].add(lane(*entering, l), lane(*leaving, l));
        }
    }

    float* series = warps_series + threadIdx.x / WARP * beam.points;
#pragma unroll 1
    for (int l = 0; l < LANES; l++) {
        const Sweep sweep = l ? sweeps[LANES - 1] : sweeps[0];
        const unsigned slot = group * LANES + l;
        bool wanted = false;
        float slack = 0;
        if (searched) {
            const Slack judged(chunk, slot, sweep.moments.sum / beam.points);
            if (judged.must_flag()) chunk.flag(slot, GAUSSIAN, column, 0, 0, INFINITY);
            slack = judged.relative;
            wanted = !judged.blind && (beam.gate_pending || sweep.may_matter(beam, width, slack));
        }
        for (unsigned left = __ballot_sync(WHOLE_WARP, wanted); left; left &= left - 1) {
            const int owner = __ffs(left) - 1;
            const auto of_owner = [=](float a) { return __shfl_sync(WHOLE_WARP, a, owner); };
            const Moments moments = {of_owner(sweep.moments.sum), of_owner(sweep.moments.squares)};
            const float its_slack = of_owner(slack), level = beam.power_thresh * (1 - its_slack) * moments.sum / beam.points;
            bool stands_out = false;
            __syncwarp();
            for (int i = t; i < beam.points; i += WARP) stands_out |= (series[i] = lane((points - t)[i * pitch + owner], l)) > level;
            __syncwarp();
            if (!__any_sync(WHOLE_WARP, stands_out)) continue;
            // The first series to be fitted sets the gate, however badly it fits.
            if (beam.gate_pending && t == 0) chunk.flag(slot, GAUSSIAN, column + owner, 0, INFINITY, 0);
            fit(chunk, beam, slot, column - t + owner, series, moments, its_slack);
        }
    }
    chunk.credit(group, threadIdx.x, __syncthreads_count(searched));
}
