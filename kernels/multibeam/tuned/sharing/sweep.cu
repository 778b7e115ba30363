// The powers of many rates from one table, and their spikes.
//
//   sweep_and_keep   writes the powers, for the searches that follow a bin
//   sweep_and_gate   writes none. Its one such search is for Gaussians, which it screens on the way
//
// A power that is wanted again, for a spike or a fit, is made again from the table.
// Threads:   grid (fft_len / 128, groups / 8, pieces) of 256. A warp owns a group, and each of its
//            threads 4 neighbouring columns, through a piece of the spectra.
// Traffic:   the table comes from L2 once for 8 groups, a few spectra ahead, through 29 KiB of shared
//            memory. Bound by the 24 multiply-adds of each word.
// Reference: exact::Job::spectrum and screen::margin::Slack::gaussian_bound.
#include <cuda_pipeline.h>

#include "../series.cuh"
#include "table.cuh"

// The host asks for a whole number of stages.
constexpr int TILE = OWNED * WARP, STAGE = 4;
// The bins that a block needs of one spectrum. Its groups' shifts differ by at most 28.
constexpr int LINE = TILE + 32;

// A few spectra of the table, and the groups' steps in them.
struct Stage {
    Bin lines[STAGE][LINE + LINE / OWNED];
    Step steps[GROUPS][STAGE];

    // Asks for the spectra from `first` on. Called by the whole block, of which two warps take each line.
    DEVICE void request(const Chunk& chunk, const Table& table, const Step* own_steps, unsigned first) {
        const unsigned t = threadIdx.x % 64, line = threadIdx.x / 64;
        const unsigned start = blockIdx.x * TILE + t + HalfBins(chunk, table, blockIdx.y * GROUPS, first + line).first_tap() / 2;
        UNROLL for (int i = 0; i < LINE; i += 64) {
            const Bin* bin = reinterpret_cast<const Bin*>(table.half_bins) + ((first + line) * chunk.fft_len + ((start + i) & (chunk.fft_len - 1)));
            if (i + t < LINE) __pipeline_memcpy_async(&lines[line][place_in_line(t) + place_in_line(i)], bin, sizeof(Bin));
        }
        if (const unsigned piece = threadIdx.x % WARP; piece < STAGE * sizeof(Step) / sizeof(uint4)) {
            __pipeline_memcpy_async(reinterpret_cast<uint4*>(steps[threadIdx.x / WARP]) + piece, reinterpret_cast<const uint4*>(own_steps + first) + piece, sizeof(uint4));
        }
        __pipeline_commit();
    }

    // This thread's powers in one of the spectra.
    DEVICE void powers(int spectrum, Lanes (&powers)[OWNED]) const {
        const Step step = steps[threadIdx.x / WARP][spectrum];
        const char* line = reinterpret_cast<const char*>(lines[spectrum] + (OWNED + 1) * (threadIdx.x % WARP));
        Complex x[2 * OWNED + TAPS];
        const auto load = [&](int i) {
            const unsigned place = i == OWNED - 1 ? step.places[i] & ~1u : step.places[i % OWNED];
            const Bin bin = reinterpret_cast<const Bin*>(line + place)[i / OWNED * (OWNED + 1)];
            x[2 * i] = bin.whole, x[2 * i + 1] = bin.half;
        };
        UNROLL for (int i = 0; i < OWNED + 2; i++) load(i);
        if (step.places[OWNED - 1] % 2) {
            load(OWNED + 2);
            UNROLL for (int w = 0; w < OWNED; w++) powers[w] = power_by(step, x + 2 * w + 1);
        } else {
            UNROLL for (int w = 0; w < OWNED; w++) powers[w] = power_by(step, x + 2 * w);
        }
    }

    // The small taps come first, which rounds less.
    static DEVICE Lanes power_by(const Step& step, const Complex* x) {
        Complex sum = x[0] * step.taps[0];
        UNROLL for (int k : {5, 1, 4, 2, 3}) {
            const auto [re, im] = step.taps[k];
            sum = {mad(x[k].re, re, mad(-x[k].im, im, sum.re)), mad(x[k].im, re, mad(x[k].re, im, sum.im))};
        }
        return power_of(sum);
    }
};

// One warp's share of a chunk.
struct Sweep {
    const Chunk& chunk;
    const Table& table;
    const unsigned t = threadIdx.x % WARP, first_column = blockIdx.x * TILE + OWNED * t;
    const unsigned first = blockIdx.z * table.piece, end = min(first + table.piece, chunk.spectra);
    unsigned group = blockIdx.y * GROUPS + threadIdx.x / WARP;
    bool is_spare;
    Lanes top[OWNED] = {};

    // A spare warp only helps to load, and takes the last group's steps.
    DEVICE Sweep(const Chunk& chunk, const Table& table, unsigned groups) : chunk(chunk), table(table), is_spare(group >= groups) {
        group = min(group, groups - 1);
    }

    DEVICE bool searches(int w) const { return first_column + w >= chunk.first_bin; }

    // Calls `take(powers, is_second)` for each spectrum in turn, of which every other is a second.
    template <class Take> DEVICE void run(Stage* stages, Take take) {
        const Step* steps = table.steps + group * chunk.spectra;
        stages[0].request(chunk, table, steps, first);
        for (unsigned spectrum = first, turn = 0; spectrum < end; spectrum += STAGE, turn ^= 1) {
            __pipeline_wait_prior(0);
            __syncthreads();
            if (spectrum + STAGE < end) stages[turn ^ 1].request(chunk, table, steps, spectrum + STAGE);
            if (!is_spare) UNROLL for (int i = 0; i < STAGE; i++) {
                Lanes powers[OWNED];
                stages[turn].powers(i, powers);
                UNROLL for (int w = 0; w < OWNED; w++) top[w] = larger(top[w], powers[w]);
                take(powers, i % 2);
            }
        }
    }

    // No power that is made again may pass the sweep's highest, so the spot checks that too.
    DEVICE void flag_spot() const {
        const Spot& spot = chunk.spot;
        if (spot.slot / LANES != group || spot.spectrum < first || spot.spectrum >= end) return;
        float highest = 0;
        UNROLL for (int w = 0; w < OWNED; w++) {
            const float power = fminf(again(first_column + w, spot.spectrum, spot.slot % LANES), lane(top[w], spot.slot % LANES));
            if (searches(w)) highest = fmaxf(highest, power);
        }
        highest = warp_max(highest);
        if (t == 0) chunk.flag(spot.slot, SPIKE, spot.spectrum, 0, highest / chunk.means[spot.spectrum]);
    }

    // Any power of this warp's group, from the table in memory.
    DEVICE float again(unsigned column, unsigned spectrum, int of_lane) const {
        const Step step = table.steps[group * chunk.spectra + spectrum];
        const Complex* half_bins = table.half_bins + 2 * spectrum * chunk.fft_len;
        const unsigned first_tap = 2 * column + HalfBins(chunk, table, group, spectrum).first_tap();
        Complex x[TAPS];
        UNROLL for (int k = 0; k < TAPS; k++) x[k] = half_bins[(first_tap + k) & (2 * chunk.fft_len - 1)];
        return lane(Stage::power_by(step, x), of_lane);
    }

    // The whole warp calls `visit(column, lane)` for each bit LANES * w + lane of each thread's `marks`.
    template <class Visit> DEVICE void for_each(unsigned marks, Visit visit) const {
        for (unsigned owners = __ballot_sync(WHOLE_WARP, marks); owners; owners &= owners - 1) {
            const int owner = __ffs(owners) - 1;
            for (unsigned left = __shfl_sync(WHOLE_WARP, marks, owner); left; left &= left - 1) {
                const int bit = __ffs(left) - 1, l = bit % LANES;
                // A blurred pair is screened again anyway, and may have very many marks.
                if (__any_sync(WHOLE_WARP, __ldcg(&chunk.receipts[group * LANES + l].blurred))) continue;
                visit(blockIdx.x * TILE + OWNED * owner + bit / LANES, l);
            }
        }
    }

    // Flags the spikes, and takes note of the energy, of which each column has `sums` / `scale`.
    DEVICE void finish(const Lanes (&sums)[OWNED], Lanes scale) const {
        unsigned marks = 0;
        UNROLL for (int l = 0; l < LANES; l++) {
            float energy = 0;
            UNROLL for (int w = 0; w < OWNED; w++) {
                energy += lane(sums[w], l);
                marks |= (searches(w) && lane(top[w], l) > chunk.spike_floor * table.least_mean) << (LANES * w + l);
            }
            energy = warp_sum(energy) / lane(scale, 0);
            if (t == 0) atomicAdd(&chunk.receipts[group * LANES + l].energy, energy);
        }
        for_each(marks, [&](unsigned column, int l) {
            for (unsigned spectrum = first + t; spectrum < end; spectrum += WARP) {
                const float score = again(column, spectrum, l) / chunk.means[spectrum];
                if (score > chunk.spike_floor) chunk.flag(group * LANES + l, SPIKE, spectrum, 0, score);
            }
        });
        flag_spot();
        if (blockIdx.x == 0 && chunk.spike_floor < INFINITY) chunk.credit(group, t, end - first);
    }
};

KERNEL __launch_bounds__(256, 3) sweep_and_keep(CHUNK, TABLE, unsigned groups) {
    __shared__ Stage stages[2];
    Sweep sweep(chunk, table, groups);
    const Lanes scale = splat(1 / (table.piece * chunk.largest_mean));
    Lanes sums[OWNED] = {}, *kept = chunk.power + chunk.start(sweep.group) + sweep.first * chunk.fft_len + sweep.first_column;
    sweep.run(stages, [&](const Lanes(&powers)[OWNED], bool) {
        *reinterpret_cast<uint4*>(kept) = {powers[0].bits, powers[1].bits, powers[2].bits, powers[3].bits};
        kept += chunk.fft_len;
        UNROLL for (int w = 0; w < OWNED; w++) sums[w] = mad(powers[w], scale, sums[w]);
    });
    if (!sweep.is_spare) sweep.finish(sums, scale);
}

// A series, a block of points at a time. The points of any peak lie within 4 blocks, with weights of at
// most `outer`, 1, 1 and `outer`, and all that its baseline leaves out within the 8 about them. So its
// crest is at most K * (the weighted 4) * (the baseline's points) / (the sum - the 8). That reaches
// the least crest that matters only if (the weighted 4) + share * (the 8) reaches share * (the sum).
struct Gate {
    Lanes highest = {};
    // The sums of 1, 2 and 4 blocks that end at the last few.
    Lanes one = {}, twos[3] = {}, fours[4] = {};

    DEVICE void add(Lanes block, Lanes outer, Lanes share) {
        const Lanes two = block + one, four = two + twos[1];
        highest = larger(highest, mad(four + fours[3], share, mad(fours[1] - twos[2], outer, twos[2])));
        one = block;
        twos[2] = twos[1], twos[1] = twos[0], twos[0] = two;
        fours[3] = fours[2], fours[2] = fours[1], fours[1] = fours[0], fours[0] = four;
    }
};

// The rounding of the gate's own sums, beyond that of a fit's.
constexpr float GATE_ROUNDING = 0.005f;

KERNEL __launch_bounds__(256, 2) sweep_and_gate(CHUNK, TABLE, unsigned groups, BY_VALUE Beam beam, BY_VALUE Crests crests) {
    __shared__ Stage stages[2];
    Sweep sweep(chunk, table, groups);
    const Lanes scale = splat(1 / (crests.block * chunk.largest_mean)), outer = splat(crests.outer), share = splat(crests.share);
    Gate gates[OWNED];
    Lanes blocks[OWNED] = {}, sums[OWNED] = {};
    const auto end_block = [&] {
        UNROLL for (int w = 0; w < OWNED; w++) gates[w].add(blocks[w], outer, share), sums[w] = sums[w] + blocks[w], blocks[w] = {};
    };
    unsigned left = crests.block;
    sweep.run(stages, [&](const Lanes(&powers)[OWNED], bool is_second) {
        UNROLL for (int w = 0; w < OWNED; w++) blocks[w] = mad(powers[w], scale, blocks[w]);
        if (is_second && (left -= 2) == 0) end_block(), left = crests.block;
    });
    __syncthreads();  // the series take the stages' place
    if (sweep.is_spare) return;
    // The last block may be short, and the last peak's 8 blocks end up to 4 after it.
    UNROLL for (int spare = 0; spare < 5; spare++) end_block();
    sweep.finish(sums, scale);

    unsigned marks = 0, searched = 0;
    UNROLL for (int w = 0; w < OWNED; w++) {
        if (!sweep.searches(w)) continue;
        searched++;
        UNROLL for (int l = 0; l < LANES; l++) {
            const unsigned slot = sweep.group * LANES + l;
            const Slack slack(chunk, slot, lane(sums[w], l) / (lane(scale, 0) * chunk.spectra));
            const bool is_low = lane(gates[w].highest, l) < crests.share * lane(sums[w], l) * (1 - fit_slack(beam, slack) - GATE_ROUNDING);
            marks |= (!is_low || chunk.spot.is_column(slot, sweep.first_column + w)) << (LANES * w + l);
        }
    }
    float* memory = reinterpret_cast<float*>(stages) + threadIdx.x / WARP * (2 * beam.fit.points + 1);
    sweep.for_each(marks, [&](unsigned column, int l) {
        const unsigned slot = sweep.group * LANES + l;
        const Series series(beam, memory, [&](int spectrum) { return sweep.again(column, spectrum, l); });
        fit_series(chunk, beam, slot, column, series, fit_slack(beam, Slack(chunk, slot, series.moments.sum / chunk.spectra)));
    });
    chunk.credit(sweep.group, sweep.t, warp_sum(searched));
}
