"""Searches radio recordings for drifting tones and dispersed pulses, with one result on all hardware.

    found = waterhole.search("scan.h5", max_drift=4)
    found = waterhole.search(samples, sample_rate=48e3, center_frequency=1420e6, only="tracks")
    found = waterhole.pulses(spectra, first_frequency=1.6e9, channel_width=-1e6, sample_rate=1e3, dm=(0, 500))
    print(found.verdict, found.candidates)

The keywords are the flags of the `waterhole` command, with `_` for `-`. Its `--help` explains each.
"""

from ._functions import WaterholeWarning, campaign, inspect, pulses, run, search
from ._native import __version__
from ._results import Analysis, Campaign, Cutout, Found

__all__ = [
    "Analysis",
    "Campaign",
    "Cutout",
    "Found",
    "WaterholeWarning",
    "__version__",
    "campaign",
    "inspect",
    "pulses",
    "run",
    "search",
]
