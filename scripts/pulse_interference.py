#!/usr/bin/env python3
"""Shows what each kind of interference does to `waterhole pulses`.

    scripts/pulse_interference.py PROGRAM [KIND...] [--searches N] [--seed N]

Each kind is searched N times with no signal and `--false-alarms 1`, and once with a pulsar of S/N 25. The
recordings are cut into several pieces, so the seams are tried too. A row gives the unflagged single pulses
and folds for each search, the time over that of plain noise, and the share of the pulsar's S/N that is left.
It fails if a count is clearly over 1, a time over 3, or a share under 0.8. It needs numpy.
"""

import argparse
import json
import math
import resource
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating]
Random = np.random.Generator
# Gives what is added at some times, in a column: deviations of a channel, or powers of the voltages' noise.
Kind = Callable[[Random, Values], Values]

DELAY_S = 4148.808  # at 1 MHz and a DM of 1
DM, PERIOD_S, WIDTH_S, SNR = 26.76, 0.71452, 6.6e-3, 25.0
LENGTH_S = 30.0
CHANNELS = 64


def train(times_s: Values, period_s: float, width_s: float, first_s: float = 0.2) -> Values:
    """Gaussian pulses of height 1, with their width at half power."""
    late_s = (times_s - first_s + period_s / 2) % period_s - period_s / 2
    return np.asarray(np.exp2(-np.minimum((2 * late_s / width_s) ** 2, 60)))


def boxes(
    random: Random, times_s: Values, count: int, widths_s: tuple[float, float], heights: tuple[float, float]
) -> Values:
    values = np.zeros_like(times_s)
    for start_s in random.uniform(0, LENGTH_S, count):
        values[(start_s <= times_s) & (times_s < start_s + random.uniform(*widths_s))] += random.uniform(*heights)
    return values


def mains(random: Random, times_s: Values) -> Values:
    """Two impulses in each cycle of a grid that is up to 40 mHz off, and wanders by 30 mHz."""
    hz, wander_s = random.choice([50, 60]) + random.uniform(-0.04, 0.04), random.uniform(20, 70)
    return train(hz * times_s + 0.03 * wander_s / (2 * np.pi) * np.sin(2 * np.pi * times_s / wander_s), 0.5, 0.075)


def some_channels(random: Random, width: int) -> Values:
    first = random.integers(0, CHANNELS - width + 1)
    return ((np.arange(CHANNELS) >= first) & (np.arange(CHANNELS) < first + width)).astype(float)


def total(count: int, kind: Kind) -> Kind:
    return lambda random, times_s: sum((kind(random, times_s) for _ in range(count)), np.zeros(1))


def lost_data(random: Random, times_s: Values) -> Values:
    return np.where(boxes(random, times_s, 2, (2, 4), (1, 1)) * some_channels(random, 40), np.nan, 0)


FILTERBANK_KINDS: dict[str, Kind] = {
    "noise": lambda _, t: 0 * t,
    "bursts": lambda r, t: boxes(r, t, 30, (0.001, 0.04), (0.1, 4)) * np.linspace(0.5, 1.5, CHANNELS),
    "wide bursts": lambda r, t: boxes(r, t, 6, (0.1, 0.6), (0.1, 2)),
    "bursts in a part": total(20, lambda r, t: boxes(r, t, 1, (0.002, 0.03), (0.5, 4)) * some_channels(r, 20)),
    "mains": lambda r, t: 0.5 * mains(r, t),
    "faint mains": lambda r, t: 0.02 * mains(r, t),
    "mains in a part": lambda r, t: mains(r, t) * some_channels(r, 24),
    "keyed channels": total(3, lambda r, t: boxes(r, t, 10, (0.02, 0.8), (1, 12)) * some_channels(r, 2)),
    "blips": total(40, lambda r, t: boxes(r, t, 1, (0.002, 0.05), (2, 30)) * some_channels(r, 1)),
    "ticks": lambda r, t: r.uniform(0.2, 1) * train(t, r.uniform(0.2, 0.3), 4e-3),
    "twelve trains": total(12, lambda r, t: 0.35 * train(t, r.uniform(1, 2), 4e-3, r.random())),
    "ticks in a channel": lambda r, t: r.uniform(0.3, 2) * train(t, r.uniform(1, 2), 0.03) * some_channels(r, 1),
    "ripple": lambda r, t: 0.1 * np.sin(2 * np.pi * r.uniform(3, 9) * t),
    "lost data": lost_data,
}
VOLTAGE_KINDS: dict[str, Kind] = {
    "noise": lambda _, t: 0 * t,
    "bursts": lambda r, t: boxes(r, t, 20, (0.0005, 0.04), (0.05, 2)),
    "mains": mains,
    "ticks": lambda r, t: r.uniform(0.03, 0.1) * train(t, 0.3573, 2e-3),
}


def write_filterbank(path: Path, random: Random, kind: Kind, snr: float) -> None:
    """400 to 464 MHz, in samples of 1 ms."""
    times_s, mhz = 1e-3 * np.arange(1e3 * LENGTH_S)[:, None], 464.0 - np.arange(CHANNELS)
    pulsar = train(times_s - DELAY_S * DM * (mhz**-2 - mhz[0] ** -2), PERIOD_S, WIDTH_S)
    values = 100 + random.normal(size=pulsar.shape) + snr * pulsar / np.linalg.norm(pulsar) + kind(random, times_s)

    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    counts = {"nchans": CHANNELS, "nbits": 32, "nifs": 1, "data_type": 1}
    reals = {"fch1": 464.0, "foff": -1.0, "tsamp": 1e-3, "tstart": 6e4}
    fields = [text(key) + struct.pack("<i", value) for key, value in counts.items()]
    fields += [text(key) + struct.pack("<d", value) for key, value in reals.items()]
    path.write_bytes(b"".join([text("HEADER_START"), *fields, text("HEADER_END"), values.astype("<f4").tobytes()]))


def write_voltages(path: Path, random: Random, kind: Kind, snr: float) -> None:
    """An RTL-SDR at 408 MHz and 2.4 million samples a second."""
    rate_hz, step, block = 2.4e6, 64, 1 << 17
    times_s = np.arange(0, LENGTH_S, step / rate_hz)[:, None]
    parts = random.standard_normal((len(times_s), 2 * step), np.float32)
    parts *= np.sqrt((1 + kind(random, times_s)) / 2, dtype=np.float32)
    voltages = parts.view(np.complex64).ravel()

    shape = train(np.arange(block) / rate_hz, 1.0, WIDTH_S, 0.02)
    starts = np.arange(0.2 * rate_hz, len(voltages) - block, PERIOD_S * rate_hz).astype(int)
    sizes = np.sqrt(snr * shape / np.sqrt(len(starts) * np.sum(shape**2)) / 2)
    mhz = np.fft.fftfreq(block, 1e6 / rate_hz)
    chirp = np.exp(2e6j * np.pi * DELAY_S * DM * mhz**2 / (408.0**2 * (408 + mhz)))
    for start in starts if snr else []:
        pulse = sizes * random.standard_normal(2 * block).view(complex)
        voltages[start : start + block] += np.fft.ifft(np.fft.fft(pulse) * chirp)
    parts *= 20
    parts += 128
    parts.clip(0, 255, out=parts).astype(np.uint8).tofile(path)


@dataclass(frozen=True)
class Dish:
    file: str
    write: Callable[[Path, Random, Kind, float], None]
    flags: str
    kinds: dict[str, Kind]

    def search(self, program: str, kind: str, seed: int, snr: float) -> tuple[list[dict[str, Any]], float]:
        """The candidates that have no flag and lie under no fold, and the processor's time."""
        with tempfile.TemporaryDirectory() as folder:
            self.write(Path(folder, self.file), np.random.default_rng(seed), self.kinds[kind], snr)
            command = [program, "pulses", self.file, *f"-o found --backend cpu --threads 1 {self.flags}".split()]
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run([*command, "--false-alarms", "1"], cwd=folder, check=True, capture_output=True)
            spent_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            found = json.loads(Path(folder, "found/candidates.json").read_text())["candidates"]
            return [one for one in found if not one["flags"] and not one["fold"]], spent_s


DISHES = {
    "filterbank": Dish("dish.fil", write_filterbank, "--dm 0:100 --period 0.5:2 --unit-samples 16384", FILTERBANK_KINDS),
    "voltages": Dish(
        "dish_408MHz_2400ksps.cu8", write_voltages, "--dm 26.76 --period 0.714:0.715 --resolution 1ms", VOLTAGE_KINDS
    ),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("kinds", nargs="*", help="parts of their names, such as `voltages` or `mains`")
    parser.add_argument("--searches", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_intermixed_args()
    program, seeds = str(given.program.resolve()), range(given.seed, given.seed + given.searches)
    # A Poisson count with a mean of N passes this once in some hundred tries.
    most = given.searches + 3 * math.sqrt(given.searches)
    failed = False
    print(f"{'':32}{'Pulses':>8}{'Folds':>8}{'Time':>8}{'S/N':>8}")
    for name, dish in DISHES.items():
        chosen = [kind for kind in dish.kinds if any(part in f"{name}: {kind}" for part in given.kinds or [""])]
        plain: tuple[float, float] | None = None
        for kind in dict.fromkeys(["noise", *chosen] if chosen else []):
            searches = [dish.search(program, kind, seed, 0) for seed in seeds]
            false = [one["kind"] for found, _ in searches for one in found]
            counts = [false.count("dispersed_pulse"), false.count("fold")]
            found, _ = dish.search(program, kind, given.seed, SNR)
            snr = max((one["snr"] for one in found if abs((one["period_s"] or 0) / PERIOD_S - 1) < 1e-3), default=0)
            spent_s = sum(spent_s for _, spent_s in searches)
            plain = plain or (spent_s, snr)
            time, share = spent_s / plain[0], snr / plain[1]
            is_wrong = max(counts) > most or time > 3 or share < 0.8
            failed |= is_wrong
            cells = "".join(f"{value:8.2f}" for value in (*(count / given.searches for count in counts), time, share))
            print(f"{f'{name}: {kind}':32}{cells}{'  FAILS' * is_wrong}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
