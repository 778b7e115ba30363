import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

REPOSITORY = Path(__file__).parents[2]
SAMPLES = REPOSITORY / "wu-samples"
COMMAND = Path(sys.executable).with_name("waterhole")
AXES = {"first_frequency": 1420e6, "channel_width": 2.5, "sample_time": 16.0}


def command(*words, code=0, **options):
    ran = subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, check=False, **options)
    assert ran.returncode == code, ran.stderr
    return ran


def spectra(seed=1, channels=4096, start=1500, strength=3.0):
    """A tone that rises by two channels in each spectrum."""
    powers = np.random.default_rng(seed).gamma(80, 1 / 80, (16, channels)).astype("f4")
    for row in range(16):
        powers[row, start + 2 * row : start + 2 * row + 2] += strength / 5
    return powers


def voltages(count=1 << 18, hz=1000.0):
    """At 8 kHz, with a tone that drifts by 0.2 Hz/s."""
    t = np.arange(count) / 8000
    noise = np.random.default_rng(2).standard_normal(2 * count).view("c16")
    return (noise + 0.05 * np.exp(2j * np.pi * (hz + 0.1 * t) * t)).astype("c8")


def write_fil(path, powers, first_frequency, channel_width, sample_time, source="", **more):
    def text(word):
        return struct.pack("<i", len(word)) + word.encode()

    counts = {"nchans": powers.shape[1], "nbits": 8 * powers.itemsize, "nifs": 1}
    reals = {"fch1": first_frequency / 1e6, "foff": channel_width / 1e6, "tsamp": sample_time, **more}
    fields = [text(key) + struct.pack("<i", value) for key, value in counts.items()]
    fields += [text(key) + struct.pack("<d", value) for key, value in reals.items()]
    fields += [text("source_name"), text(source)] if source else []
    path.write_bytes(b"".join([text("HEADER_START"), *fields, text("HEADER_END"), powers.tobytes()]))
    return path
