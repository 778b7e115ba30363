#!/usr/bin/env python3
"""Times the search for tones in crowded bands, beside the same noise by itself.

    scripts/crowds.py PROGRAM

The times are the processor's, on one thread, and each is the best of three. It fails if a crowd takes more than
three times as long as its noise, and a millisecond for each candidate. It needs numpy.
"""

import json
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from false_alarms import Powers, Writer, filterbank, half_level, masked, polyphase, voltages


def carriers(random: np.random.Generator, powers: Powers, count: int, spread: float = 1, keyed: bool = False) -> Powers:
    """Lines of 1 to 1000 times the noise, in `spread` of the band. A third of them drift by up to 8 channels a row."""
    rows, channels = powers.shape
    starts = 200 + (channels - 400) * spread * random.random(count)
    drifts = random.uniform(-8, 8, count) * (random.random(count) < 1 / 3)
    strengths = 10 ** random.uniform(0, 3, count)
    for row in range(rows):
        is_on = random.random(count) < (0.5 if keyed else 1)
        for part in (np.arange(8) + 0.5) / 8:
            np.add.at(powers[row], (starts + drifts * (row + part)).astype(int), is_on * strengths / 8)
    return powers


def voltages_with_carriers(random: np.random.Generator, folder: Path, count: int) -> Path:
    """Each has 3 to 300 times the power of the noise in 1 Hz."""
    path = voltages(random, folder, seconds=100, polarisations=1)
    parts = np.memmap(path, np.int8, offset=4096)
    spectrum = np.zeros(len(parts) // 2, np.complex64)
    spectrum[random.integers(len(spectrum), size=count)] = np.sqrt(800 / 39062.5 * 3 * 100 ** random.random(count))
    tones = np.fft.ifft(spectrum, norm="forward").astype(np.complex64)
    parts[:] = np.rint(parts + tones.view(np.float32)).clip(-128, 127)
    return path


# In each list, the first is noise alone.
BANDS: list[dict[str, Writer]] = [
    {
        "A filterbank of noise": filterbank,
        "300 carriers": partial(filterbank, spoil=partial(carriers, count=300)),
        "3000 carriers": partial(filterbank, spoil=partial(carriers, count=3000)),
        "3000 in a tenth of the band": partial(filterbank, spoil=partial(carriers, count=3000, spread=0.1)),
        "1000 that come and go": partial(filterbank, spoil=partial(carriers, count=1000, keyed=True)),
        "Spectra at half level": partial(filterbank, spoil=half_level),
        "Masked channels": partial(filterbank, spoil=masked),
        "A polyphase bandpass": partial(filterbank, channels=1_000_000, spoil=partial(polyphase, width=16384)),
    },
    {
        "Voltages of noise": partial(voltages_with_carriers, count=0),
        "30 carriers": partial(voltages_with_carriers, count=30),
        "300 carriers": partial(voltages_with_carriers, count=300),
    },
]


def seconds_and_candidates(program: str, write: Writer) -> tuple[float, int]:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "search", str(write(np.random.default_rng(0), Path(folder))), "--only=tracks"]
        for attempt in range(3):
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            flags = ["--threads=1", "--backend=cpu", f"--output={folder}/{attempt}"]
            subprocess.run(command + flags, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
        return min(times), len(json.loads(Path(folder, "0/candidates.json").read_text())["candidates"])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("band                         seconds  times noise  candidates  share of the allowance")
    shares = []
    for bands in BANDS:
        noise_s = 0.0
        for name, write in bands.items():
            seconds, count = seconds_and_candidates(sys.argv[1], write)
            noise_s = noise_s or seconds
            shares.append(seconds / (3 * noise_s + 1e-3 * count))
            print(f"{name:28} {seconds:7.2f} {seconds / noise_s:12.1f} {count:11} {shares[-1]:23.2f}", flush=True)
    sys.exit(max(shares) > 1)


if __name__ == "__main__":
    main()
