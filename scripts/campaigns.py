#!/usr/bin/env python3
"""Measures `waterhole campaign` on generated cadences in a crowded band.

    scripts/campaigns.py PROGRAM flags
    scripts/campaigns.py PROGRAM scale FOLDER [--cadences 250,500,1000]

flags   Searches 20 cadences, each with 100 signals from the sky, and counts those that are flagged wrongly.
        It fails if that is 2% or more, or if under 90% of the look-alikes are flagged.
scale   Searches 10 cadences of about 3000 candidates each, copies their folders under other stars and dates,
        and times the summing-up. It needs numpy.
"""

import argparse
import datetime
import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

CHANNEL_HZ, ROW_S, ROWS, PITCH_S, TOP_HZ = 2.794, 18.25, 16, 318.0, 1420e6
FLAGS = ["--max-drift", "0.5"]
# A row for each line: its channel at the cadence's start, and its drift in Hz/s.
Lines = NDArray[np.float64]


def lines(random: np.random.Generator, places: NDArray[np.float64], fastest: float) -> Lines:
    return np.stack([places, random.uniform(-fastest, fastest, len(places))], 1)


def crowd(random: np.random.Generator, count: int, channels: int) -> NDArray[np.float64]:
    """Half of the transmitters lie in a tenth of the band, as in real allocations."""
    dense = random.choice([0.1, 0.35, 0.6, 0.8], count) + random.uniform(0, 0.025, count)
    return np.asarray(channels * np.where(random.random(count) < 0.5, dense, random.uniform(0.02, 0.98, count)))


def write_cadence(folder: Path, star: int, channels: int, on: Lines, everywhere: Lines) -> None:
    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    random = np.random.default_rng(star)
    for scan, source in enumerate("ABACAD"):
        powers = random.standard_gamma(102, (ROWS, channels), np.float32) / 102
        starts, drifts = (np.vstack([on, everywhere]) if source == "A" else everywhere).T
        for quarter in range(4 * ROWS):
            places = starts - drifts * (PITCH_S * scan + (quarter + 0.5) / 4 * ROW_S) / CHANNEL_HZ
            np.add.at(powers[quarter // 4], np.rint(places).astype(int), 0.3)
        counts = {"nchans": channels, "nbits": 32, "nifs": 1, "telescope_id": 6}
        reals = {"fch1": TOP_HZ / 1e6, "foff": -CHANNEL_HZ / 1e6, "tsamp": ROW_S, "src_raj": 1e4 * (star + 1)}
        reals |= {"src_dej": 1e4 * (ord(source) - 45), "tstart": 61041.5 + PITCH_S * (6 * star + scan) / 86400}
        fields = [text(key) + struct.pack("<i", value) for key, value in counts.items()]
        fields += [text(key) + struct.pack("<d", value) for key, value in reals.items()]
        header = [text("HEADER_START"), text("source_name"), text(f"{star}{source}"), *fields, text("HEADER_END")]
        (folder / f"{star}-{scan}.fil").write_bytes(b"".join([*header, powers.astype("<f4").tobytes()]))


def search(
    program: str, output: Path, stars: int, channels: int, carriers: int, signals: int
) -> tuple[list[Lines], Lines]:
    """Gives each star's signals from the sky, and the look-alikes, which every third star has."""
    random = np.random.default_rng(0)
    lasting = crowd(random, carriers, channels)
    alikes = lines(random, crowd(random, 20, channels), 0.3)
    skies = [lines(random, channels * random.uniform(0.02, 0.98, signals), 0.3) for _ in range(stars)]
    with tempfile.TemporaryDirectory() as scans:
        for star, sky in enumerate(skies):
            # Half of the carriers come back in every cadence, and the rest are new each time.
            places = np.where(random.random(carriers) < 0.5, lasting, crowd(random, carriers, channels))
            on = np.vstack([sky, alikes]) if star % 3 == 0 else sky
            write_cadence(Path(scans), star, channels, on, lines(random, places, 0.01))
        subprocess.run([program, "campaign", scans, "-o", output, *FLAGS], check=True, capture_output=True)
    return skies, alikes


def count_flags(program: str) -> bool:
    with tempfile.TemporaryDirectory() as output:
        skies, alikes = search(program, Path(output), 20, 1 << 18, 300, 100)
        summary = json.loads(Path(output, "campaign.json").read_text())

    def are_flagged(planted: Lines, star: int) -> list[bool]:
        return [
            "other_target" in event["flags"]
            for event in summary["events"]
            if event["target"] == f"{star}A"
            and event["clean"]
            and np.any(
                (abs(TOP_HZ - planted[:, 0] * CHANNEL_HZ - event["frequency_hz"]) < 10)
                & (abs(planted[:, 1] - event["drift_hz_per_s"]) < 0.02)
            )
        ]

    wrongly = [flag for star, sky in enumerate(skies) for flag in are_flagged(sky, star)]
    rightly = [flag for star in range(0, len(skies), 3) for flag in are_flagged(alikes, star)]
    print(f"A cadence has tones in {summary['occupancy'][0]['occupied_share']:.0%} of the bins of 1 kHz.")
    print(f"Flagged: {sum(wrongly)} of {len(wrongly)} from the sky, and {sum(rightly)} of {len(rightly)} look-alikes.")
    return sum(wrongly) < 0.02 * len(wrongly) and sum(rightly) >= 0.9 * len(rightly)


def copy_cadence(model: Path, copy: Path, number: int) -> None:
    """The copy shares the hits, and is of another star on another day."""
    (copy / "hits").mkdir(parents=True)
    for hits in filter(Path.is_dir, (model / "hits").iterdir()):
        (copy / "hits" / hits.name).symlink_to(hits.resolve())
    plan = json.loads((model / "hits/survey.json").read_text())
    for scan in plan["scans"]:
        observation = scan["observation"]
        start = datetime.datetime.fromisoformat(observation["start_time"]["value"])
        observation["start_time"]["value"] = (start + datetime.timedelta(days=number)).isoformat()
        observation["position"]["value"]["ra_hours"] = number % 100 * 0.24
        observation["position"]["value"]["dec_degrees"] -= number // 100 * 5
        observation["target"] += f"-{number}"
    (copy / "hits/survey.json").write_text(json.dumps(plan))


def time_summing_up(program: str, folder: Path, counts: list[int]) -> None:
    if not (folder / "models/campaign.json").exists():
        search(program, folder / "models", 10, 1 << 20, 980, 20)
    models = sorted(filter(Path.is_dir, (folder / "models/cadences").iterdir()))
    candidates = [len(json.loads((model / "candidates.json").read_text())["candidates"]) for model in models]
    print(f"A cadence has {np.mean(candidates):.0f} candidates.")
    for count in counts:
        output = folder / "copies"
        shutil.rmtree(output, ignore_errors=True)
        for number in range(count):
            copy_cadence(models[number % len(models)], output / "cadences" / str(number), number)
        start = time.perf_counter()
        child = subprocess.Popen([program, "campaign", "-o", output], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit("the summing-up failed")
        print(
            f"{count:5} cadences: {time.perf_counter() - start:5.1f} s, {usage.ru_utime + usage.ru_stime:5.1f} s of the "
            f"processor, {usage.ru_maxrss / 2**20:.2f} GiB, and a page of {(output / 'report.html').stat().st_size / 1e6:.1f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("job", choices=["flags", "scale"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path("campaigns"))
    parser.add_argument("--cadences", default="250,500,1000")
    given = parser.parse_args()
    if given.job == "flags":
        sys.exit(not count_flags(given.program))
    time_summing_up(given.program, given.folder, [int(count) for count in given.cadences.split(",")])


if __name__ == "__main__":
    main()
