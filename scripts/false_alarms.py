#!/usr/bin/env python3
"""Shows that `significance` means what it says, by searching noise at a lowered threshold.

    scripts/false_alarms.py PROGRAM [CASE...] [--backend NAME]

Each case searches seeded noise until 100 chance candidates are expected, and counts them. A candidate
of significance s should be matched by 10^-s others in its search, so those that are ten times rarer
than the threshold are counted too. It fails if the first count is off by a factor of two. It needs numpy.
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

EXPECTED = 100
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


def filterbank(
    random: np.random.Generator, folder: Path, rows: int, channels: int, channel_hz: float, summed: int
) -> Path:
    """Each power is the sum of `summed` spectra of two polarisations."""

    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    counts = {"nchans": channels, "nbits": 32, "nifs": 1, "data_type": 1}
    reals = {"fch1": 1420.0, "foff": -channel_hz / 1e6, "tsamp": summed / channel_hz, "tstart": 6e4}
    fields = [text(key) + struct.pack("<i", value) for key, value in counts.items()]
    fields += [text(key) + struct.pack("<d", value) for key, value in reals.items()]
    powers = random.standard_gamma(2 * summed, rows * channels, np.float32)
    path = folder / "noise.fil"
    path.write_bytes(b"".join([text("HEADER_START"), *fields, text("HEADER_END"), powers.tobytes()]))
    return path


CASES: dict[str, tuple[Writer, str]] = {
    "tracks": (partial(voltages, seconds=300, polarisations=1), "--only tracks --leniency 100"),
    "tracks-short": (partial(voltages, seconds=30, polarisations=2), "--only tracks --leniency 100"),
    "tracks-slow": (
        partial(voltages, seconds=300, polarisations=1),
        "--only tracks --max-drift 0.3 --leniency 300",
    ),
    "filterbank": (
        partial(filterbank, rows=16, channels=1 << 20, channel_hz=2.79, summed=51),
        "--leniency 10",
    ),
    "filterbank-fine": (
        partial(filterbank, rows=32, channels=1 << 17, channel_hz=1.4, summed=2),
        "--leniency 30",
    ),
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
    return 0.5 < kinds.total() / expected < 2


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
