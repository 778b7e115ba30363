"""Writes 2^17 unsigned 8-bit I/Q samples to standard output: a drifting tone in seeded noise."""

import cmath
import random
import sys

SAMPLE_RATE_HZ = 10_000
noise = random.Random(1)
for index in range(1 << 17):
    time_s = index / SAMPLE_RATE_HZ
    tone = 2 * cmath.exp(2j * cmath.pi * (1200 * time_s + 0.06 * time_s**2))
    sys.stdout.buffer.write(bytes(round(noise.gauss(127.5 + x, 16)) for x in (tone.real, tone.imag)))
