"""The keywords of each function, and how they become the command's flags and back.

A frequency is in Hz and a time in seconds. A `Number` may also be text as the command takes it, such as "1420M".
"""

import datetime
import difflib
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

Path = str | os.PathLike[str]
Number = float | str
Span = tuple[Number, Number] | str


class Device(TypedDict, total=False):
    backend: Literal["auto", "cuda", "opencl", "cpu", "reference"]
    threads: int
    device: int | Sequence[int]


class Machine(Device, total=False):
    memory: float


class Facts(TypedDict, total=False):
    """What a recording lacks, or has wrong."""

    format: Literal["cu8", "cs8", "cu16", "cs16", "cf32"]
    ifs: Literal["products", "stokes"]
    sample_rate: Number
    center_frequency: Number
    start_time: datetime.datetime | str
    ra: Number
    dec: Number
    beam_width: float
    motion: Literal["tracking", "drift-scan"]
    samples: Literal["iq", "real"]
    mirror: bool
    low_bits_first: bool
    coarse_width: int
    allow_cut_off: bool
    dual_polarisation: bool
    verify: bool


class ArrayFacts(TypedDict, total=False):
    """What only an array lacks. These are no flags."""

    first_frequency: float
    channel_width: float
    sample_time: float
    name: str


class Survey(Machine, Facts, total=False):
    channels: int | Sequence[int] | str
    polarisations: int | Sequence[int] | str
    frequency_span: Span
    time_span: Span
    unit_samples: int
    mask: Span | Sequence[Span]
    mask_file: Path | Sequence[Path]
    site: Sequence[float] | str
    inject: bool
    inject_count: int
    inject_strengths: Sequence[float]
    inject_widths: Sequence[Number]


class Tones(Survey, total=False):
    max_drift: float
    min_drift: float
    only: Literal["tracks", "multibeam"]
    coherence: float
    leniency: float
    sefd: float
    inject_drifts: Sequence[float]


class SearchKeywords(Tones, ArrayFacts, total=False):
    cadence: bool
    target: str


class PulsesKeywords(Survey, ArrayFacts, total=False):
    dm: Span | float
    period: Span | Number
    par: Path
    resolution: Number
    max_width: Number
    baseline: Number
    false_alarms: float
    no_blank: bool
    no_excision: bool
    known_periods: Sequence[Number]


class CampaignKeywords(Tones, total=False):
    targets: Path


class InspectKeywords(Facts, ArrayFacts, total=False):
    pass


SPANS = {"dm", "period", "frequency_span", "time_span", "mask"}
SWITCHES = {name for name, kind in (SearchKeywords.__annotations__ | PulsesKeywords.__annotations__).items() if kind is bool}


def check(function: str, given: Iterable[str], known: Iterable[str]) -> None:
    for keyword in set(given).difference(known):
        near = "".join(f": did you mean {other!r}?" for other in difflib.get_close_matches(keyword, list(known), 1))
        raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}{near}")


def as_flags(keywords: Mapping[str, object]) -> list[str]:
    """`None` and `False` leave a flag out, and so does an empty list."""
    words = []
    for keyword, value in keywords.items():
        flag = "--" + keyword.replace("_", "-")
        plain = _plain(keyword, value)
        if plain is True:
            if keyword not in SWITCHES:
                raise TypeError(f"{keyword} needs a value, and is no switch")
            words.append(flag)
        elif not isinstance(plain, list):
            words += [] if plain is None or plain is False else [f"{flag}={plain}"]
        elif keyword == "mask_file" or (keyword == "mask" and not _is_one_band(plain)):
            words += [word for item in plain for word in as_flags({keyword: item})]
        elif plain:
            words.append(f"{flag}=" + (":" if keyword in SPANS else ",").join(map(str, plain)))
    return words


def _is_one_band(items: list[object]) -> bool:
    return not any(isinstance(item, list) or ":" in str(item) for item in items)


def _plain(keyword: str, value: object) -> object:
    """A value as one of Python's own: `None`, a bool, a number, text or a list of those."""
    if hasattr(value, "unit"):
        raise TypeError(f"{keyword} has a unit: give a plain number, in Hz, seconds, or what the command's help says")
    if hasattr(value, "isot") and hasattr(value, "utc"):  # astropy's Time
        return f"{value.utc.isot}Z"
    if type(value).__name__ == "datetime64":
        return str(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple | range):
        return [_plain(keyword, item) for item in value]
    if value is None or isinstance(value, str | numbers.Real):
        return value
    raise TypeError(f"{keyword} cannot be of the type {type(value).__name__}")


def in_keywords(message: str, known: Iterable[str]) -> str:
    """Rewords a message of the command: `--max-drift <HZ_PER_S>` becomes `max_drift`."""
    names = {*known, "output", "off"}

    def keyword(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return name if name in names else flag[0]

    return re.sub(r"(?<![\w-])--([a-z][a-z-]*[a-z])( <[^>]*>(\.\.\.)?)?", keyword, message)
