// The Gaussian screen: flags each position of a series at which a fit may matter.
//
// A fit matters only if a flat line's chi-square is high. With R spectra in a point, that is at most
// R * mean((point / baseline - 1)²). So the work narrows in three steps, each shared out anew:
//
//   a thread to a column      sweeps it for its moments and its least baseline; one in ten is left
//   a thread to a position    finds the baseline and the curve's height there; few are left
//   a thread to a fit         works out both chi-squares
//
// The stock app's trial only discards, and is left to the host.
// Traffic:   each power is read once from memory. 28 KiB of shared memory.
// Reference: screen::margin::Slack::gaussian_bound.
#include "multibeam/portable/chunk.h"

#define MOST_POINTS 4096

// What the sweep has learnt of a series.
typedef struct {
    float sum, squares, slack;
    uint column;
} Series;

// A point's noise is 1 / sqrt(R) of its mean, so its rounding weighs sqrt(R) times in a chi-square.
#define POINT_ROUNDING 1e-5f
// The share of `squares` that covers the errors of both sums, whose terms nearly cancel if R is large.
#define MOMENT_ERROR 0.001f

// means[pair][point][column] = the mean of the powers in a point. A thread owns one.
// Only short lengths need this, whose columns are too few to keep the card busy.
KERNEL(THREADS) sum_points(Chunk chunk, uint points, uint terms, GLOBAL const float* power, GLOBAL float* means) {
    const uint place = BLOCK_X * THREADS + THREAD, column = column_of(chunk, place);
    if (place >= points << chunk.fft_bits) return;
    GLOBAL const float* first = power + start_of(chunk) + (place - column) * terms + column;
    float sum = 0;
    for (uint term = 0; term < terms; term++) sum += first[term << chunk.fft_bits];
    means[start_of(chunk) + place] = sum / terms;
}

// Eight points of a column from `first` on, with zeros outside the series. Their loads wait together.
FUNCTION void load_points(Chunk chunk, Fit fit, GLOBAL const float* column, int first, float* points) {
    UNROLL for (int k = 0; k < 8; k++) points[k] = 0;
    for (uint term = 0; term < chunk.point_terms; term++) {
        UNROLL for (int k = 0; k < 8; k++) {
            const uint point = first + k;
            if (point < (uint)fit.points) points[k] += column[(point * chunk.point_terms + term) << chunk.fft_bits];
        }
    }
}

// The bound on a flat line's chi-square. It is convex in `per_baseline`.
FUNCTION float most_null_chi(Fit fit, Series series, float per_baseline) {
    const float spread = ((1 + MOMENT_ERROR) * series.squares * per_baseline - 2 * series.sum) * per_baseline;
    return fit.spectra_per_point * (spread / fit.points + 1);
}

// Whether this is the fit that the host checks.
FUNCTION bool is_spot_fit(Chunk chunk, Fit fit, Series series, int position) {
    return PAIR == chunk.spot.slot && series.column == chunk.spot.column && position == fit.first_position;
}

// Sweeps a column, and says whether a fit may matter there. The window holds the points that a
// baseline leaves out.
FUNCTION bool sweep(ANSWERING, Fit fit, GLOBAL const float* column, Series* series) {
    const int width = min(4 * fit.half_width + 1, fit.points);
    float highest = 0, window = 0, first_window = 0, last_window = 0, fullest_window = 0;
    for (int first = 0; first < fit.points; first += 8) {
        float entering[8], leaving[8];
        load_points(chunk, fit, column, first, entering);
        load_points(chunk, fit, column, first - width, leaving);
        UNROLL for (int k = 0; k < 8; k++) {
            series->sum += entering[k];
            series->squares += entering[k] * entering[k];
            highest = fmax(highest, entering[k]);
            window += entering[k] - leaving[k];
            fullest_window = fmax(fullest_window, window);
            if (first + k == width - 1) first_window = window;
            if (first + k == fit.points - 1) last_window = window;
        }
    }
    const float slack = slack_of(ANSWERS, series->sum / (chunk.point_terms * fit.points));
    if (is_blind(slack)) {
        flag(ANSWERS, GAUSSIAN, series->column, 0, 0, INFINITY);
        return false;
    }
    series->slack = fmin(slack + POINT_ROUNDING * sqrt(fit.spectra_per_point), 1.f);
    const float lower = 1 - series->slack;
    const bool is_high = highest * fit.points > fit.power_thresh * lower * series->sum;
    // The first series to be fitted sets the gate, however badly it fits.
    if (is_high && fit.gate_pending) flag(ANSWERS, GAUSSIAN, series->column, 0, INFINITY, 0);
    if (is_spot_fit(chunk, fit, *series, fit.first_position)) return true;
    if (!is_high) return false;

    // Near an end the window is cut short, so it holds less and the baseline has more points.
    const int fewest = fit.points - width;
    const int most = fit.points - min(fit.first_position + width / 2 + 1, width);
    const float inside = fewest / fmax(series->sum - fullest_window, 0.f);
    const float at_ends = most / fmax(series->sum - fmax(first_window, last_window), 0.f);
    const float least = fit.least_null_chi * lower;
    return !(most_null_chi(fit, *series, fmax(inside, at_ends)) < least &&
             most_null_chi(fit, *series, fewest / series->sum) < least);
}

// One over the mean of the points far from a position, or 0 if there are none.
FUNCTION float per_baseline_at(Fit fit, Series series, LOCAL const float* points, int position) {
    const int from = max(position - 2 * fit.half_width, 0);
    const int to = min(position + 2 * fit.half_width + 1, fit.points);
    float near = 0;
    for (int i = from; i < to; i++) near += points[i];
    return to - from < fit.points ? (fit.points - (to - from)) / (series.sum - near) : 0;
}

// The curve's height at a position, in baselines.
FUNCTION float height_at(Fit fit, GLOBAL const float* weights, LOCAL const float* points, int position, float per_baseline) {
    float weighted = 0;
    for (int i = max(position - fit.half_width, 0); i < min(position + fit.half_width + 1, fit.points); i++) {
        weighted += (points[i] * per_baseline - 1) * weights[abs(i - position)];
    }
    return fit.peak_scale * weighted;
}

FUNCTION bool may_fit(Chunk chunk, Fit fit, GLOBAL const float* weights, Series series, LOCAL const float* points, int position) {
    const float per_baseline = per_baseline_at(fit, series, points, position), lower = 1 - series.slack;
    if (per_baseline == 0) return false;
    if (is_spot_fit(chunk, fit, series, position)) return true;
    if (most_null_chi(fit, series, per_baseline) < fit.least_null_chi * lower) return false;
    const bool is_whole = fit.half_width <= position && position + fit.half_width < fit.points;
    const float least_crest = is_whole ? fit.least_whole_crest : fit.least_crest;
    return !(1 + height_at(fit, weights, points, position, per_baseline) < least_crest * lower);
}

// Flags a position unless the chi-square of the curve 1 + height * weight, or of a flat line, rules it out.
FUNCTION void flag_fit(ANSWERING, Fit fit, GLOBAL const float* weights, Series series, LOCAL const float* points, int position) {
    const float per_baseline = per_baseline_at(fit, series, points, position);
    const float height = height_at(fit, weights, points, position, per_baseline);
    float fitted = 0, flat = 0;
    for (int i = 0; i < fit.points; i++) {
        const float expected = height * weights[abs(i - position)], observed = points[i] * per_baseline - 1;
        const float per_noise = 1 / (2 * sqrt(fmax(expected, 0.f)) + 1);
        fitted += (observed - expected) * (observed - expected) * per_noise;
        flat += observed * observed * per_noise;
    }
    const float scale = fit.spectra_per_point / fit.points;
    const float chi = fitted * scale * (1 - series.slack), null_chi = flat * scale * (1 + series.slack);
    const bool is_ruled_out = chi > fit.chi_thresh || null_chi < fit.least_null_chi;
    if (!is_ruled_out || is_spot_fit(chunk, fit, series, position)) flag(ANSWERS, GAUSSIAN, series.column, 0, chi, null_chi);
}

// A block owns 256 columns of power[pair][point][term][column]. `weights` is the curve at each distance
// from its peak.
KERNEL(THREADS) gaussians(ANSWERING, Fit fit, GLOBAL const float* weights, GLOBAL const float* power) {
    SHARED Series left[THREADS];
    SHARED float points[MOST_POINTS];         // of as many of those series as fit
    SHARED unsigned short fits[MOST_POINTS];  // places in `points`
    SHARED uint left_count, fit_count, total;
    GLOBAL const float* columns = power + start_of(chunk);

    Series own = {0, 0, 0, BLOCK_X * THREADS + THREAD};
    const bool inside = own.column >= chunk.first_bin && own.column < fft_len_of(chunk);
    if (THREAD == 0) left_count = 0;
    BARRIER();
    if (inside && sweep(ANSWERS, fit, columns + own.column, &own)) left[atomic_add(&left_count, 1u)] = own;
    credit(ANSWERS, inside, &total);

    const uint at_once = MOST_POINTS / fit.points;
    const float per_points = 1.f / fit.points;
    for (uint first = 0; first < left_count; first += at_once) {
        const uint places = min(at_once, left_count - first) * fit.points;
        if (THREAD == 0) fit_count = 0;
        for (uint place = THREAD; place < places; place += THREADS) {
            const uint nth = quotient(place, per_points), point = place - nth * fit.points;
            GLOBAL const float* terms = columns + ((point * chunk.point_terms) << chunk.fft_bits) + left[first + nth].column;
            float sum = 0;
            for (uint term = 0; term < chunk.point_terms; term++) sum += terms[term << chunk.fft_bits];
            points[place] = sum;
        }
        BARRIER();
        for (uint place = THREAD; place < places; place += THREADS) {
            const uint nth = quotient(place, per_points), start = nth * fit.points;
            const int position = place - start;
            if (position < fit.first_position || position >= fit.end_position) continue;
            if (may_fit(chunk, fit, weights, left[first + nth], points + start, position)) fits[atomic_add(&fit_count, 1u)] = place;
        }
        BARRIER();
        for (uint number = THREAD; number < fit_count; number += THREADS) {
            const uint nth = quotient(fits[number], per_points), start = nth * fit.points;
            flag_fit(ANSWERS, fit, weights, left[first + nth], points + start, fits[number] - start);
        }
        BARRIER();
    }
}
