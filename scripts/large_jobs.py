#!/usr/bin/env python3
"""Makes jobs of an observatory's size, and times whole searches of them.

    scripts/large_jobs.py make FOLDER [JOB...] [--share 0.1]
    scripts/large_jobs.py time FOLDER [JOB...] [--program PATH] [--backends cuda,opencl,cpu] [--shards 16]

fine        fine.h5: Breakthrough Listen's 2.79 Hz by 18.25 s, in 64 coarse channels with 300 lines each
bitshuffle  fine_bs.h5: the same, compressed
guppi       scan.0000.raw: one GUPPI channel of two polarisations for 300 s, with three drifting tones
fast        fast.fil: 4096 channels by 64 µs for 60 s, in bytes, with four bursts of S/N 20

Making them needs h5py, hdf5plugin and 16 GB of disk. It takes seconds with CuPy, and minutes without.
Timing fails if two backends give different candidates. Each time is the best of `--rounds`, so the
input is in memory and the driver has compiled its kernels.
"""

import argparse
import hashlib
import importlib
import importlib.util
import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# CuPy has NumPy's functions, on a GPU.
xp: Any = importlib.import_module("cupy" if importlib.util.find_spec("cupy") else "numpy")
on_host: Callable[[Any], Any] = getattr(xp, "asnumpy", np.asarray)

COARSE_HZ, FINE, ROWS, FRAMES = 2_929_687.5, 1 << 20, 16, 51
CHANNEL_HZ = COARSE_HZ / FINE
TONES = [(-1_000_123.0, -3.1, 0.3), (250_456.0, 0.2, 0.3), (1_200_789.0, 1.7, 0.3)]  # Hz, Hz/s, strength
BURSTS = [(2.0, 100, 2e-4), (10.0, 500, 5e-4), (25.0, 1000, 1e-3), (40.0, 1900, 2e-3)]  # s, DM, sigma in s


def coarse_channel(places: Any, drifts: Any, strengths: Any) -> Any:
    """A cell adds 51 spectra of two polarisations. With a tone's energy E it is Gamma(102 + Poisson(E))."""
    place, drift, strength = (xp.asarray(column)[:, None, None] for column in (places, drifts, strengths))
    window, frame = 64, xp.arange(ROWS * FRAMES)[None, :, None]
    slope = -drift / CHANNEL_HZ**2  # in channels a frame, and the channels run downwards
    at = place + slope * (frame + 0.5 - ROWS * FRAMES / 2)
    u = (xp.arange(window) + 0.5) / window - 0.5
    wave = xp.exp(2j * np.pi * ((at - xp.rint(at)) * u + slope * u * u / 2))
    energy = 2 * strength / CHANNEL_HZ * abs(xp.fft.fftshift(xp.fft.fft(wave), -1) / window) ** 2
    cell = frame // FRAMES * FINE + xp.rint(at).astype("i8") + xp.arange(window) - window // 2
    shape = 2.0 * FRAMES + xp.random.poisson(xp.bincount(cell.ravel(), energy.ravel(), ROWS * FINE))
    return on_host(xp.random.standard_gamma(shape.astype("f4")).astype("f4")).reshape(ROWS, FINE)


def write_fine(path: Path, share: float, **storage: object) -> None:
    random, count, lines = np.random.default_rng(1), max(1, round(64 * share)), 300
    keys = {"source_name": np.bytes_("sky"), "fch1": 1500.0, "foff": -CHANNEL_HZ / 1e6, "nchans": count * FINE}
    keys |= {"nifs": 1, "nbits": 32, "nfpc": FINE, "tstart": 6e4, "tsamp": FRAMES / CHANNEL_HZ, "telescope_id": 6}
    with importlib.import_module("h5py").File(path, "w", libver="earliest") as file:
        file.attrs["CLASS"] = np.bytes_("FILTERBANK")
        data = file.create_dataset("data", (ROWS, 1, count * FINE), "<f4", **storage)
        data.attrs.update(keys)
        for first in range(0, count * FINE, FINE):
            places = random.uniform(2000, FINE - 2000, lines)
            drifts = random.uniform(-0.3, 0.3, lines) * (random.uniform(size=lines) < 0.3)
            strengths = np.exp(random.uniform(np.log(3), np.log(1000), lines))
            data[:, 0, first : first + FINE] = coarse_channel(places, drifts, strengths)


def write_bitshuffle(path: Path, share: float) -> None:
    write_fine(path, share, chunks=(1, 1, FINE), **importlib.import_module("hdf5plugin").Bitshuffle())


def write_guppi(path: Path, share: float) -> None:
    block, deviation = 1 << 22, 16
    with path.open("wb") as file:
        for index in range(round(300 * share * COARSE_HZ / block)):
            cards = {"BACKEND": "'GUPPI'", "TELESCOP": "'GBT'", "SRC_NAME": "'sky'", "OBSFREQ": 1420.0}
            cards |= {"OBSBW": COARSE_HZ / 1e6, "TBIN": 1 / COARSE_HZ, "OBSNCHAN": 1, "NPOL": 4, "NBITS": 8}
            cards |= {"BLOCSIZE": 4 * block, "PKTSIZE": 8192, "PKTIDX": index * block // 2048, "STT_IMJD": 60000}
            cards |= {"STT_SMJD": 0, "STT_OFFS": 0, "RA": 0.0, "DEC": 0.0, "TRK_MODE": "'TRACK'"}
            lines = [*(f"{key:8}= {value}" for key, value in cards.items()), "END"]
            file.write("".join(line.ljust(80) for line in lines).encode())
            t = (index * block + xp.arange(block)) / COARSE_HZ
            tones: Any = sum(
                (2 * strength / COARSE_HZ) ** 0.5 * xp.exp(2j * np.pi * (hz + drift * t / 2) * t)
                for hz, drift, strength in TONES
            )
            parts = xp.random.standard_normal((block, 2, 2)) + xp.stack([tones.real, tones.imag], 1)[:, None]
            file.write(on_host(xp.rint(deviation * parts).clip(-127, 127).astype("i1")))


def write_fast(path: Path, share: float) -> None:
    channels, row_s, block = 4096, 64e-6, 1 << 14

    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    counts = {"data_type": 1, "nchans": channels, "nifs": 1, "nbits": 8}
    reals = {"fch1": 1600.0, "foff": -400 / channels, "tstart": 6e4, "tsamp": row_s}
    fields = [text(key) + struct.pack("<i", value) for key, value in counts.items()]
    fields += [text(key) + struct.pack("<d", value) for key, value in reals.items()]
    lag_s = 4148.808 * (xp.linspace(1600, 1200, channels, endpoint=False) ** -2 - 1600.0**-2)
    with path.open("wb") as file:
        file.write(b"".join([text("HEADER_START"), text("source_name"), text("sky"), *fields, text("HEADER_END")]))
        for first in range(0, round(60 * share / row_s), block):
            t = xp.arange(first, first + block)[:, None] * row_s
            values = xp.random.standard_normal((block, channels))
            for at_s, dm, sigma_s in BURSTS:
                if at_s - 0.1 < (first + block) * row_s and first * row_s < at_s + 3:
                    peak = 20 / (channels * np.pi**0.5 * sigma_s / row_s) ** 0.5
                    values += peak * xp.exp(-0.5 * ((t - at_s - dm * lag_s) / sigma_s) ** 2)
            file.write(on_host(xp.rint(128 + 16 * values).clip(0, 255).astype("u1")))


@dataclass(frozen=True)
class Job:
    file: str
    write: Callable[[Path, float], None]
    command: str


JOBS = {
    "fine": Job("fine.h5", write_fine, "search"),
    "bitshuffle": Job("fine_bs.h5", write_bitshuffle, "search"),
    "guppi": Job("scan.0000.raw", write_guppi, "search --only tracks"),
    "fast": Job("fast.fil", write_fast, "pulses --dm 0:2000"),
}


@dataclass(frozen=True, order=True)
class Timing:
    wall_s: float
    processor_s: float
    peak_gib: float  # of the largest process
    candidates: int
    digest: str


def search(command: list[str], shards: int) -> Timing:
    """One search into an empty folder, whole or as shards that run side by side and are then merged."""
    with tempfile.TemporaryDirectory() as folder:
        whole = [*command, "-o", folder]
        parts = [[*whole, "--threads=1", f"--shard={shard}/{shards}"] for shard in range(shards)]
        usages, start = [], time.perf_counter()
        for step in [parts, [[command[0], "merge", folder, "-o", folder]]] if shards else [[whole]]:
            for child in [subprocess.Popen(each, stdout=subprocess.DEVNULL) for each in step]:
                _, status, usage = os.wait4(child.pid, 0)
                if status:
                    sys.exit(f"{child.args!r} failed")
                usages.append(usage)
        wall_s = time.perf_counter() - start
        listed = (Path(folder) / "candidates.csv").read_bytes()
    processor_s = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    peak_gib = max(usage.ru_maxrss for usage in usages) / 2**20
    return Timing(wall_s, processor_s, peak_gib, listed.count(b"\n") - 1, hashlib.sha256(listed).hexdigest()[:12])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["make", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--share", type=float, default=1.0, help="of each job's size")
    parser.add_argument("--program", default="waterhole")
    parser.add_argument("--backends", default="cuda,opencl,cpu")
    parser.add_argument("--shards", type=int, default=0, help="time so many processes of one thread instead")
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_intermixed_args()
    for name in given.jobs:
        job = JOBS[name]
        path = given.folder / job.file
        if given.step == "make":
            given.folder.mkdir(parents=True, exist_ok=True)
            xp.random.seed(1)
            job.write(path, given.share)
            continue
        digests = set()
        for backend in given.backends.split(","):
            command = [given.program, *job.command.split(), str(path), f"--backend={backend}"]
            timings = [search(command, given.shards) for _ in range(given.rounds)]
            digests |= {timing.digest for timing in timings}
            best = min(timings)
            print(
                f"{name:10} {backend:6} {best.wall_s:6.2f} s, {best.processor_s:6.1f} s of the processor, "
                f"{best.peak_gib:.2f} GiB, {best.candidates} candidates, {best.digest}",
                flush=True,
            )
        if len(digests) > 1:
            sys.exit(f"the searches of {path} disagree")


if __name__ == "__main__":
    main()
