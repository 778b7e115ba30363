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
#include "series.cuh"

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
            slack = fit_slack(beam, judged);
            wanted = !judged.blind && (beam.fit.gate_pending || chunk.spot.is_column(slot, column) || own.may_matter(beam, width, slack));
        }
        for (unsigned left = __ballot_sync(WHOLE_WARP, wanted); left; left &= left - 1) {
            const int owner = __ffs(left) - 1;
            const Series series(beam, memory, [=](int term) { return lane((points - t + owner)[term * pitch], l); });
            fit_series(chunk, beam, slot, column - t + owner, series, __shfl_sync(WHOLE_WARP, slack, owner));
        }
    }
    chunk.credit(group, t, __popc(__ballot_sync(WHOLE_WARP, searched)));
}
