#!/usr/bin/env python3
"""Shows that `significance` means what it says, by searching noise at a lowered threshold.

    scripts/false_alarms.py PROGRAM [CASE...] [--backend NAME]

Each case searches seeded noise until 300 chance candidates are expected, and counts them. A candidate
of significance s should be matched by 10^-s others in its search, so those that are ten times rarer
than the threshold are counted too. It fails if the first count is off by a factor of 1.5, or the second
by 2. It needs numpy.
"""

import argparse
import json
import math
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

EXPECTED = 300
Powers = NDArray[np.float32]
Spoiler = Callable[[np.random.Generator, Powers], Powers]
Writer = Callable[[np.random.Generator, Path], Path]


def voltages(random: np.random.Generator, folder: Path, seconds: float, polarisations: int) -> Path:
    """39 kHz of noise, which makes five sub-bands."""
    rate_hz = 39062.5
    cards = f"HDR_SIZE 4096\nFREQ 1420\nBW {rate_hz / 1e6}\nTSAMP {1e6 / rate_hz}\nNBIT 8\nNDIM 2\n"
    header = f"{cards}NCHAN 1\nNPOL {polarisations}\n".encode().ljust(4096, b"\0")
    parts = 20 * random.standard_normal(2 * polarisations * round(seconds * rate_hz), np.float32)
    path = folder / "noise.dada"
    path.write_bytes(header + np.rint(parts).astype(np.int8).tobytes())
    return path


def real_voltages(random: np.random.Generator, folder: Path) -> Path:
    """Real samples, whose spectrum is its own mirror image: 4 kHz for 33 s."""
    header = b"HDR_SIZE 4096\nFREQ 1420.002\nBW 0.004\nTSAMP 125\nNBIT 8\nNDIM 1\nNPOL 1\n".ljust(4096, b"\0")
    path = folder / "noise.dada"
    path.write_bytes(header + np.rint(20 * random.standard_normal(1 << 18)).astype(np.int8).tobytes())
    return path


def filterbank(
    random: np.random.Generator,
    folder: Path,
    rows: int = 16,
    channels: int = 1 << 20,
    channel_hz: float = 2.79,
    summed: int = 51,
    spoil: Spoiler = lambda _, powers: powers,
) -> Path:
    """Each power is the mean of `summed` spectra of two polarisations. The header names no coarse channels."""

    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    counts = {"nchans": channels, "nbits": 32, "nifs": 1, "data_type": 1}
    reals = {"fch1": 14200.0, "foff": -channel_hz / 1e6, "tsamp": summed / channel_hz, "tstart": 6e4}
    fields = [text(key) + struct.pack("<i", value) for key, value in counts.items()]
    fields += [text(key) + struct.pack("<d", value) for key, value in reals.items()]
    powers = spoil(random, random.standard_gamma(2 * summed, (rows, channels), np.float32) / np.float32(2 * summed))
    path = folder / "noise.fil"
    path.write_bytes(b"".join([text("HEADER_START"), *fields, text("HEADER_END"), powers.astype("<f4").tobytes()]))
    return path


def polyphase(random: np.random.Generator, powers: Powers, width: int = 1024, first: int = 0) -> Powers:
    """Coarse channels of a 12-tap filter bank under a ripple, each with a DC spike. `first` channels are cut off."""
    window = np.sinc(np.arange(0.5 - 32 * 12, 32 * 12) / 64) * np.hamming(64 * 12)
    response = np.abs(np.fft.rfft(window, 64 * 4096)) ** 2
    index = np.arange(powers.shape[1])
    offsets = np.abs((index + first) % width / width - 0.5)
    shape = sum(np.interp(4096 * x, np.arange(len(response)), response) for x in (offsets, 1 - offsets))
    spikes = np.where(offsets == 0, random.uniform(9, 40, len(index)), 1)
    return np.asarray(powers * (shape * spikes * (1 + 0.03 * np.sin(index / 1800))).astype(np.float32))


def half_level(random: np.random.Generator, powers: Powers) -> Powers:
    """Each coarse channel of 16384 has an even chance of one spectrum at half its level."""
    for first in range(0, powers.shape[1], 16384):
        powers[random.integers(len(powers)), first : first + 16384] /= random.choice([1, 2])
    return powers


def masked(random: np.random.Generator, powers: Powers) -> Powers:
    powers[:, random.random(powers.shape[1]) < 0.1] = np.nan
    return powers


def smoothed(_: np.random.Generator, powers: Powers) -> Powers:
    """Each spectrum is the mean of a new one and the one before."""
    for row in range(1, len(powers)):
        powers[row] = (powers[row - 1] + powers[row]) / 2
    return powers


CASES: dict[str, tuple[Writer, str]] = {
    "tracks": (partial(voltages, seconds=300, polarisations=1), "--only tracks --leniency 100"),
    "tracks-dual": (partial(voltages, seconds=300, polarisations=2), "--only tracks --leniency 100"),
    "tracks-short": (partial(voltages, seconds=30, polarisations=2), "--only tracks --leniency 100"),
    "tracks-slow": (
        partial(voltages, seconds=300, polarisations=1),
        "--only tracks --max-drift 0.3 --leniency 300",
    ),
    "filterbank": (filterbank, "--leniency 10"),
    "filterbank-fine": (
        partial(filterbank, rows=32, channels=1 << 17, channel_hz=1.4, summed=2),
        "--leniency 30",
    ),
    "wide-channels": (partial(filterbank, rows=32, channels=1 << 19, channel_hz=2861, summed=25750), "--leniency 5"),
    "polyphase": (
        partial(filterbank, rows=272, channels=1 << 16, channel_hz=2861, summed=3072, spoil=polyphase),
        "--leniency 10",
    ),
    "half-level": (partial(filterbank, spoil=half_level), "--leniency 10"),
    "masked": (partial(filterbank, spoil=masked), "--leniency 10"),
    "smoothed": (
        partial(filterbank, rows=300, channels=1 << 15, channel_hz=1, summed=1, spoil=smoothed),
        "--leniency 200",
    ),
    "cut-out": (
        partial(filterbank, channels=1_000_000, spoil=partial(polyphase, width=16384, first=5000)),
        "--leniency 10",
    ),
    "decibels": (partial(filterbank, spoil=lambda _, powers: 10 * np.log10(powers) - 60), "--leniency 10"),
    "no-mean": (partial(filterbank, spoil=lambda _, powers: 7 * (powers - 1)), "--leniency 10"),
    "real-samples": (real_voltages, "--only tracks --leniency 100"),
    "multibeam": (
        partial(voltages, seconds=108, polarisations=1),
        "--only multibeam --max-drift 0.3 --leniency 100",
    ),
    "multibeam-drift-scan": (
        partial(voltages, seconds=108, polarisations=1),
        "--only multibeam --max-drift 0.3 --leniency 100 --motion drift-scan --beam-width 0.05",
    ),
}


def agrees(program: Path, case: str, backend: str) -> bool:
    write, flags = CASES[case]
    random = np.random.default_rng(list(case.encode()))
    expected, rare = 0.0, 0
    kinds: Counter[str] = Counter()
    while expected < EXPECTED:
        with tempfile.TemporaryDirectory() as folder:
            command = [str(program), "search", str(write(random, Path(folder))), "-o", folder]
            subprocess.run([*command, "--backend", backend, *flags.split()], check=True, capture_output=True)
            found = json.loads(Path(folder, "candidates.json").read_text())
        expected += found["expected_by_chance"]
        tenth = -math.log10(found["expected_by_chance"] / 10)
        kinds.update(candidate["kind"] for candidate in found["candidates"])
        rare += sum(candidate["significance"] >= tenth for candidate in found["candidates"])
    print(f"{case:21} {expected:8.0f} {kinds.total():6} {expected / 10:9.0f} {rare:6}   {dict(kinds)}", flush=True)
    return 1 / 1.5 < kinds.total() / expected < 1.5 and 1 / 2 < rare / (expected / 10) < 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("cases", nargs="*", metavar="case", help=", ".join(CASES))
    parser.add_argument("--backend", default="auto")
    arguments = parser.parse_args()
    print("case                  expected  found  ten times rarer   kinds")
    outcomes = [agrees(arguments.program, case, arguments.backend) for case in arguments.cases or CASES]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
