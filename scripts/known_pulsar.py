#!/usr/bin/env python3
"""Shows that a known pulsar's `significance` means what it says, by folding noise many times.

    scripts/known_pulsar.py PROGRAM [RUNS]

Each run folds four nights of seeded noise, with poor clocks and crystals allowed for. One run in ten
should reach a significance of 1, and one in a hundred that of 2. It fails if chance would give so many
more once in a thousand times, or if under a quarter as many reach 1. It needs numpy.
"""

import json
import math
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

NIGHTS, CHANNELS, SAMPLES, SAMPLE_S = 4, 2, 1 << 16, 1e-3
PAR = "PSRJ J0000+8000\nRAJ 0\nDECJ 80\nF0 7.0123\nPEPOCH 60000\nDM 10\n"
Values = NDArray[np.float64]
Spoiler = Callable[[np.random.Generator], Values]


def sparks(random: np.random.Generator) -> Values:
    """Bursts of 1 to 40 ms and of any height, twice a second."""
    values = np.zeros(SAMPLES)
    for start in random.integers(SAMPLES, size=130):
        values[start : start + random.integers(1, 40)] += 10 ** random.uniform(-0.5, 1.5)
    return values


def ticks_and_mains(random: np.random.Generator) -> Values:
    """A tick each second that is too faint to be clipped, and impulses at twice the mains."""
    times_s = SAMPLE_S * np.arange(SAMPLES) + random.uniform(0, 1)
    mains = times_s * random.normal(100, 0.04) % 1 < 0.15
    return np.asarray(1.2 * (times_s % 1 < 0.005) + 0.5 * mains)


def red_noise(random: np.random.Generator) -> Values:
    """A gain whose wandering passes the white noise below 20 Hz."""
    hz = np.fft.rfftfreq(SAMPLES, SAMPLE_S).clip(0.1)
    return np.fft.irfft(np.fft.rfft(random.standard_normal(SAMPLES)) * np.sqrt(20 / hz / CHANNELS))


CASES: dict[str, Spoiler] = {
    "white noise": lambda _: np.zeros(SAMPLES),
    "sparks": sparks,
    "ticks and mains": ticks_and_mains,
    "red noise": red_noise,
}


def write(path: Path, mjd: float, values: Values) -> None:
    def word(text: str) -> bytes:
        return struct.pack("<i", len(text)) + text.encode()

    counts = {"nchans": CHANNELS, "nbits": 32, "nifs": 1}
    reals = {"fch1": 408.0, "foff": -1.0, "tsamp": SAMPLE_S, "tstart": mjd}
    header = b"".join(word(key) + struct.pack("<i", count) for key, count in counts.items())
    header += b"".join(word(key) + struct.pack("<d", real) for key, real in reals.items())
    path.write_bytes(word("HEADER_START") + header + word("HEADER_END") + (100 + values).astype("<f4").tobytes())


def significance(program: Path, spoil: Spoiler, seed: int) -> float:
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "p.par").write_text(PAR)
        paths = [folder / f"{night}.fil" for night in range(NIGHTS)]
        for path in paths:
            values = random.standard_normal((SAMPLES, CHANNELS)) + spoil(random)[:, None]
            write(path, random.uniform(61000, 61100), values)
        flags = ["--par", "p.par", "--site", "52,6", "-o", "found", "--backend", "cpu"]
        subprocess.run([program, "pulses", *paths, *flags], cwd=folder, check=True, capture_output=True)
        return float(json.loads((folder / "found/candidates.json").read_text())["known_pulsar"]["significance"])


def is_too_many(count: int, expected: float) -> bool:
    """Whether Poisson's law gives so many under once in a thousand times."""
    fewer = sum(math.exp(n * math.log(expected) - expected - math.lgamma(n + 1)) for n in range(count))
    return fewer > 0.999


def main() -> int:
    program, runs = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 500
    print(f"| Input | Reached 1 ({runs / 10:g} expected) | Reached 2 ({runs / 100:g} expected) | Highest |")
    print("|---|---|---|---|")
    failed = False
    for name, spoil in CASES.items():
        found = np.array([significance(program, spoil, seed) for seed in range(runs)])
        ones, twos = (int((found >= level).sum()) for level in (1, 2))
        print(f"| {name} | {ones} | {twos} | {found.max():.1f} |", flush=True)
        failed |= is_too_many(ones, runs / 10) or is_too_many(twos, runs / 100) or ones < runs / 40
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
