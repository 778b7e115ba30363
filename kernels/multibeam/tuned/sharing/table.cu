// The half bins that many rates of one length share, and each rate's taps. screen/sharing/taps.rs
// derives them.
//
// Traffic:   16 bytes written for each sample, once for some hundred pairs. 33 KiB of shared memory.
// Reference: exact::Job::spectrum, of any rate that the table serves.
#include "../row_fft.cuh"
#include "table.cuh"

// A spectrum of more than one row is added up, row on row, into every `rows`-th bin. A shorter one
// is padded with zeros, and only the points that are its bins are kept.
// Threads: grid (rows, spectra) of 256. Block r makes the bins r, r + rows, ...
KERNEL __launch_bounds__(256, 2) make_table(CHUNK, TABLE) {
    __shared__ Complex lines[16 * RowFft::PITCH];
    const unsigned t = threadIdx.x, rows = gridDim.x, spectrum = blockIdx.y, start = spectrum * chunk.fft_len;
    const unsigned per_half_bin = turn_over(2 * chunk.fft_len);
    const float per_sample = 1.f / chunk.fft_len;

    Complex points[2][16] = {};
    for (unsigned row = 0; row < rows; row++) UNROLL for (int j = 0; j < 16; j++) {
        const unsigned n = row * ROW + 256 * j + t;
        if (n >= chunk.fft_len) continue;
        const float u = fmaf(n, per_sample, -0.5f), gain = chunk.gain * __expf(fmaf(table.emphasis[0], u * u, table.emphasis[1]));
        const unsigned phase = (table.chirp * (1ull * (start + n) * (start + n)) >> 32) + 2 * blockIdx.x * n * per_half_bin;
        const Uniform sample = chunk.samples[start + n];
        const Complex both = {real(sample), imaginary(sample) * mirrored(1)};
        UNROLL for (int half = 0; half < 2; half++) {
            const float2 factor = cis(phase + half * n * per_half_bin);
            const Complex term = both * uniform({gain * factor.x, gain * factor.y});
            points[half][j] = {points[half][j].re + term.re, points[half][j].im + term.im};
        }
    }
    const RowFft transform(table.roots);
    UNROLL for (int half = 0; half < 2; half++) transform(points[half], lines);

    Bin* bins = reinterpret_cast<Bin*>(table.half_bins) + start;
    const unsigned spare_bits = __clz(min(chunk.fft_len, ROW)) - __clz(ROW);
    Lanes top = {};
    UNROLL for (int j = 0; j < 16; j++) {
        if (t >> spare_bits << spare_bits == t) bins[((256 * j + t) >> spare_bits) * rows + blockIdx.x] = {points[0][j], points[1][j]};
        top = larger(top, larger(power_of(points[0][j]), power_of(points[1][j])));
    }
    UNROLL for (int l = 0; l < LANES; l++) note_loudest(table.receipts[l], lane(top, l), chunk.means[spectrum]);
}

// Every rate's rounding follows the table's loudest power, so its receipts are told of that too.
// Threads: grid (enough blocks of 128, groups), a thread to a spectrum.
KERNEL __launch_bounds__(128) make_steps(CHUNK, TABLE) {
    const unsigned spectrum = blockIdx.x * 128 + threadIdx.x, group = blockIdx.y;
    if (spectrum < LANES && chunk.receipts + group * LANES != table.receipts) {
        chunk.receipts[group * LANES + spectrum].loudest = table.receipts[spectrum].loudest;
        chunk.receipts[group * LANES + spectrum].blurred = table.receipts[spectrum].blurred;
    }
    if (spectrum >= chunk.spectra) return;

    const HalfBins shift(chunk, table, group, spectrum);
    const Nearby nearby(shift.fraction() / 2 - 0.25f, chunk.chirps[group] - table.chirp, chunk.fft_len);
    float2 taps[TAPS] = {};
    UNROLL for (int knot = 0; knot < KNOTS; knot++) {
        const float2 g = nearby.at(knot);
        UNROLL for (int k = 0; k < TAPS; k++) taps[k] = add_product(taps[k], g, __ldg(table.fit + knot * TAPS + k));
    }
    const unsigned line_start = HalfBins(chunk, table, group - group % GROUPS, spectrum).first_tap() / 2;
    const unsigned ahead = (shift.first_tap() / 2 - line_start) & (chunk.fft_len - 1);
    Step step;
    UNROLL for (int i = 0; i < OWNED; i++) step.places[i] = place_in_line(ahead + i) * sizeof(Bin);
    step.places[OWNED - 1] += shift.first_tap() % 2;
    UNROLL for (int k = 0; k < TAPS; k++) step.taps[k] = {splat(taps[k].x), splat(taps[k].y)};
    table.steps[group * chunk.spectra + spectrum] = step;
}
