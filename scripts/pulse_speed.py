#!/usr/bin/env python3
"""Times `waterhole pulses` on one core, in turn with riptide and baseband-tasks.

    pip install riptide-ffa baseband-tasks
    scripts/pulse_speed.py PROGRAM

Each time is the best of three, in seconds of the processor. waterhole's are those of the whole process,
from reading the file to writing the report. The others' are those of one call on data in memory.
"""

import re
import resource
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import riptide
from astropy import units
from astropy.time import Time
from baseband_tasks.dispersion import Dedisperse
from baseband_tasks.generators import StreamGenerator

RANDOM = np.random.default_rng(0)
ROUNDS = 3


def pulses(path: Path, flags: str) -> tuple[float, str]:
    """The processor time of a search, and what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.argv[1], "pulses", str(path), "-o", folder, "--backend=cpu", "--threads=1"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        printed = subprocess.run([*command, *flags.split()], check=True, capture_output=True, text=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, printed.stdout


def timed(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def best(*jobs: Callable[[], float]) -> list[float]:
    return list(np.min([[job() for job in jobs] for _ in range(ROUNDS)], axis=0))


def write_noise(path: Path, samples: int) -> None:
    """As an RTL-SDR stores it."""
    parts = 127.5 + 20 * RANDOM.standard_normal(2 * samples, np.float32)
    np.rint(parts).clip(0, 255).astype(np.uint8).tofile(path)


def folding(folder: Path) -> None:
    """600 s of samples 256 µs long, at periods from 0.1 to 2 s."""
    sample_s = 256e-6
    series = RANDOM.standard_normal(round(600 / sample_s), np.float32)

    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    counts = {"nchans": 1, "nbits": 32, "nifs": 1, "data_type": 2}
    reals = {"fch1": 1420.0, "foff": -1.0, "tsamp": sample_s, "tstart": 6e4}
    fields = [text(key) + struct.pack("<i", value) for key, value in counts.items()]
    fields += [text(key) + struct.pack("<d", value) for key, value in reals.items()]
    path = folder / "noise.tim"
    path.write_bytes(b"".join([text("HEADER_START"), *fields, text("HEADER_END"), series.tobytes()]))

    def fold() -> None:
        peers = riptide.TimeSeries.from_numpy_array(series, sample_s)
        riptide.ffa_search(peers, period_min=0.1, period_max=2.0, bins_min=240, bins_max=260)

    ours, theirs = best(lambda: pulses(path, "--dm 0 --period 0.1:2")[0], lambda: timed(fold))
    print(f"Folding: {ours:.2f} s, and riptide {theirs:.2f} s: {theirs / ours:.1f} times as fast")


def dedispersing(folder: Path) -> None:
    """2.5 MHz at 1420 MHz, coherently at every DM. Wider boxes would add coarser octaves."""
    samples = 1 << 22
    path = folder / "noise_1420MHz_2500ksps.cu8"
    write_noise(path, samples)
    flags = "--dm 400:560 --resolution 0.4us --max-width 2us"
    trials = int(re.findall(r"in (\d+) trials", pulses(path, flags)[1])[0])

    voltages = RANDOM.standard_normal(2 * samples, np.float32).view(np.complex64)
    frame = 1 << 16
    stream = StreamGenerator(
        lambda source: voltages[source.tell() : source.tell() + frame],
        (samples,),
        Time("2026-01-01"),
        2.5 * units.MHz,
        samples_per_frame=frame,
        frequency=1420 * units.MHz,
        sideband=1,
    )
    ours, theirs = best(
        lambda: pulses(path, flags)[0] / trials, lambda: timed(lambda: Dedisperse(stream, 420).read())
    )
    print(
        f"Dedispersing: {1e9 * ours / samples:.2f} ns for a sample and DM, "
        f"and baseband-tasks {1e9 * theirs / samples:.0f} ns: {theirs / ours:.0f} times as fast"
    )


def blind_search(folder: Path) -> None:
    """A minute of an RTL-SDR at 408 MHz."""
    path = folder / "noise_408MHz_2400ksps.cu8"
    write_noise(path, 60 * 2_400_000)
    [ours] = best(lambda: pulses(path, "--dm 0:100 --period 0.5:2")[0])
    print(f"A blind search: {ours:.1f} s for a minute, or {60 / ours:.1f} times real time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (folding, dedispersing, blind_search):
            measure(Path(scratch))
