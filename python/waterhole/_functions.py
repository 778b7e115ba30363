"""The commands as functions."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _keywords, _native, _sources
from ._keywords import CampaignKeywords, Device, InspectKeywords, Path, PulsesKeywords, SearchKeywords
from ._progress import Progress, watcher
from ._results import Analysis, Campaign, Found

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The parsers need a recording and a folder, whose places the real ones then take.
STAND_INS = ["recording", "--output=folder"]


class WaterholeWarning(UserWarning):
    """Something is wrong with a recording, or had to be assumed, or the search is not whole."""


def search(
    source: object,
    *,
    off: object = (),
    output: Path | None = None,
    progress: Progress = None,
    **keywords: Unpack[SearchKeywords],
) -> Found:
    """Searches for drifting tones, and in voltages also for SETI@home's five kinds of signal.

    Args:
        source: A recording, or a list of them. Each is one of these:
            a path to a file in any format that the command reads;
            complex samples I + iQ of the shape (time,) or (time, 2), with `sample_rate` and `center_frequency`;
            powers of the shape (time, channel), with `first_frequency` (the middle of channel 0), `channel_width`
            (negative if they run downwards), and `sample_rate` or `sample_time`;
            a setigen Frame; a blimpy Waterfall. An array in C's order is not copied, and `name` names it.
        off: Recordings of another part of the sky. What is also in them is flagged.
        output: A search folder for the lists and the report, from which a stopped search resumes.
            With none, nothing is written.
        progress: Whether to show a bar, or a function that is given the share done. By default a bar shows
            after two seconds, on a terminal or in a notebook.
        **keywords: The flags of `waterhole search`, such as `max_drift=4` (Hz/s), `only="tracks"`, `cadence=True`,
            `mask=[(1575e6, 1576e6)]`, `frequency_span=(low, high)`, `backend="cpu"` and `threads=1`.
    """
    return _found(_call("search", SearchKeywords, keywords, STAND_INS, source, off, output, progress))


def pulses(
    source: object, *, output: Path | None = None, progress: Progress = None, **keywords: Unpack[PulsesKeywords]
) -> Found:
    """Searches for dispersed pulses, single and repeating.

    Args:
        source, output, progress: As for `search`.
        **keywords: The flags of `waterhole pulses`, such as `dm=(0, 500)` (pc/cm³), `period=(0.1, 2)` (s) to fold
            as well, or `par="B0329+54.par"` in place of both.
    """
    return _found(_call("pulses", PulsesKeywords, keywords, STAND_INS, source, (), output, progress))


def campaign(
    paths: Path | Iterable[Path], output: Path, *, progress: Progress = None, **keywords: Unpack[CampaignKeywords]
) -> Campaign:
    """Sorts many scans into cadences, searches them for tones, and judges them together.

    Args:
        paths: Recordings, and folders that hold them. With an empty list, `output` is only summed up.
        output: The campaign's folder. The same call resumes, and takes in new files.
        progress: As for `search`.
        **keywords: The flags of `waterhole campaign`, such as `sefd=10` (Jy) and `targets="stars.csv"`.
    """
    names = [paths] if isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable) else list(paths)
    if not all(isinstance(name, str | os.PathLike) for name in [*names, output]):
        raise TypeError("paths and output must be paths: a campaign is of files")
    words = [f"--output={os.fsdecode(output)}", "--", *map(_sources.path_of, names)]
    answer = _call("campaign", CampaignKeywords, keywords, words, progress=progress)
    return Campaign(json.loads(answer.json), answer.report)


def inspect(source: object, **keywords: Unpack[InspectKeywords]) -> dict[str, Any]:
    """Describes one recording, work unit or result, as `waterhole inspect --json` does."""
    return dict(json.loads(_call("inspect", InspectKeywords, keywords, [], source).json))


def run(unit: Path, *, progress: Progress = None, **keywords: Unpack[Device]) -> Analysis:
    """Analyses the SETI@home work unit at a path. The keywords are `backend`, `threads` and `device`."""
    if not isinstance(unit, str | os.PathLike):
        raise TypeError(f"unit must be a path, not {type(unit).__name__}")
    answer = _call("run", Device, keywords, [], unit, progress=progress)
    return Analysis(json.loads(answer.json), answer.report, answer.result)


def _found(answer: _native.Answer) -> Found:
    return Found(json.loads(answer.json), answer.report, answer.cutouts, answer.columns)


def _call(
    command: str,
    known: type,
    given: Mapping[str, Any],
    last_words: list[str],
    source: object = (),
    off: object = (),
    output: Path | None = None,
    progress: Progress = False,
) -> _native.Answer:
    names, keywords = list(known.__annotations__), dict(given)
    _keywords.check(command, keywords, names)
    inputs = _sources.gather("source", source, keywords)
    off_inputs = _sources.gather("off", () if off is None else off, keywords)
    if command != "campaign" and (not inputs or (command == "inspect" and len(inputs) > 1)):
        raise ValueError(f"source has {len(inputs)} recordings")
    if off_inputs and keywords.get("cadence"):
        raise ValueError("off cannot be used with cadence, which takes all the scans in the order observed")
    if not isinstance(output, str | os.PathLike | None):
        raise TypeError(f"output must be a path, not {type(output).__name__}")
    if output == "":
        raise ValueError('output is empty: the current folder is "."')
    _sources.settle(inputs + off_inputs, keywords)
    words = [command, *_keywords.as_flags(keywords), *last_words]
    folder = None if output is None else os.fsdecode(output)
    with watcher(progress) as watch:
        try:
            answer = _native.call(words, inputs, off_inputs, folder, watch)
        except (OSError, RuntimeError, ValueError) as error:
            if len(error.args) == 1 and isinstance(error.args[0], str):
                error.args = (_keywords.in_keywords(error.args[0], names),)
            raise
    for warning in dict.fromkeys(answer.warnings):
        warnings.warn(_keywords.in_keywords(warning, names), WaterholeWarning, stacklevel=3)
    return answer
