"""What can be searched: paths, arrays, and the objects of setigen and blimpy, which are known by their attributes."""

from __future__ import annotations

import dataclasses
import itertools
import math
import numbers
import os
from collections.abc import Iterable
from typing import Any, Literal

from ._keywords import ArrayFacts

UNIX_EPOCH_MJD = 40587
SECONDS_PER_DAY = 86400


@dataclasses.dataclass
class Array:
    """An array as the native module takes it."""

    name: str
    target: str
    raw: Any  # its bytes, as a NumPy array of one axis
    kind: str
    item_bytes: int
    ifs: int
    columns: int  # channels, or the polarisations of voltages
    keys: dict[str, float] | None  # a SIGPROC header, or None for voltages
    maker: Literal["numpy", "setigen", "blimpy"] = "numpy"


def path_of(source: str | os.PathLike[str]) -> str:
    """Raises the usual `FileNotFoundError` if there is no such file."""
    os.stat(source)
    return os.fsdecode(source)


def gather(argument: str, sources: object, keywords: dict[str, Any]) -> list[str | Array]:
    """One recording or several, as the native module takes them. `argument` is their name in messages."""
    if isinstance(sources, str | os.PathLike):
        return [path_of(sources)]
    if _has(sources, "fs", "df", "dt", "data"):
        return [_of_frame(argument, sources, keywords)]
    if _has(sources, "header", "container", "data"):
        return [_of_waterfall(argument, sources, keywords)]
    if _has(sources, "__array__"):
        return [_of_array(argument, sources, keywords)]
    if isinstance(sources, Iterable) and not isinstance(sources, bytes | dict):
        return [one for source in sources for one in gather(argument, source, keywords)]
    raise TypeError(
        f"{argument} must be a path, a NumPy array, a setigen Frame, a blimpy Waterfall or a list of those, "
        f"not {type(sources).__name__}"
    )


def settle(sources: list[str | Array], keywords: dict[str, Any]) -> None:
    """Takes out the keywords that describe arrays, and any start times that are not real."""
    arrays = [source for source in sources if isinstance(source, Array)]
    for keyword in ArrayFacts.__annotations__:
        is_used = any(keyword == "name" or array.maker == "numpy" for array in arrays)
        if keywords.pop(keyword, None) is not None and not is_used:
            raise TypeError(f"{keyword} describes an array, and a file, a Frame or a Waterfall has a header")
    if keywords.get("format") and sources and len(arrays) == len(sources):
        raise TypeError("format describes a file, and an array has a dtype")
    # Unless it is told otherwise, setigen starts a Frame at the moment when it is made. The scans of a
    # cadence cannot overlap, so such times tell nothing, and the scans are taken to follow each other.
    frames = [(array.keys, array) for array in arrays if array.maker == "setigen" and array.keys]
    if keywords.get("cadence") and any(
        abs(later["tstart"] - keys["tstart"]) * SECONDS_PER_DAY < 0.5 * keys["tsamp"] * _rows(array)
        for (keys, array), (later, _) in itertools.pairwise(frames)
    ):
        for keys, _ in frames:
            del keys["tstart"]


def _rows(array: Array) -> int:
    return len(array.raw) // (array.item_bytes * array.ifs * array.columns)


def _has(source: object, *attributes: str) -> bool:
    return all(hasattr(source, attribute) for attribute in attributes)


def _of_array(argument: str, values: Any, keywords: dict[str, Any]) -> Array:
    import numpy as np

    values = np.asanyarray(values)
    has_axes = any(keywords.get(key) is not None for key in ("first_frequency", "channel_width", "sample_time"))
    is_complex = values.dtype.kind == "c"
    if is_complex and has_axes:
        raise ValueError(f"{argument} is complex, so it holds voltages: give sample_rate and center_frequency alone")
    if is_complex or (not has_axes and (values.ndim == 1 or keywords.get("samples"))):
        if values.ndim == 0 or values.shape[1:] not in [(), (1,), (2,)]:
            raise ValueError(
                f"{argument} has the shape {values.shape}: voltages are (time,) or (time, 2), for two polarisations"
            )
        if not is_complex and keywords.get("samples") != "real":
            raise ValueError(
                f"{argument} is not complex: if it holds I and Q, give I + 1j * Q, and if it holds real voltages, "
                'set samples="real"'
            )
        if keywords.get("sample_rate") is None:
            raise TypeError(f"{argument} is an array of voltages, so sample_rate is needed")
        return _array(argument, values, keywords, None)

    keys = {
        "fch1": _number(argument, "first_frequency", keywords) / 1e6,
        "foff": _number(argument, "channel_width", keywords) / 1e6,
    }
    if keywords.get("sample_rate") is None:
        keys["tsamp"] = _number(argument, "sample_time", keywords, "sample_rate or sample_time")
    elif keywords.get("sample_time") is not None:
        raise TypeError("sample_rate and sample_time say the same: give one of them")
    for keyword, is_valid in ("channel_width", keys["foff"] != 0), ("sample_time", keys.get("tsamp", 1) > 0):
        if not is_valid:
            raise ValueError(f"{keyword} cannot be {keywords[keyword]}")
    return _array(argument, values, keywords, keys)


def _number(argument: str, keyword: str, keywords: dict[str, Any], needed: str = "") -> float:
    value = keywords.get(keyword)
    if value is None:
        raise TypeError(f"{argument} is an array of spectra, so {needed or keyword} is needed")
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{keyword} must be a plain number, not {type(value).__name__}")
    if not math.isfinite(value):
        raise ValueError(f"{keyword} cannot be {value}")
    return float(value)


def _of_frame(argument: str, frame: Any, keywords: dict[str, Any]) -> Array:
    """A Frame's channels always rise, whatever it says of the file that it would write."""
    start_mjd = UNIX_EPOCH_MJD + frame.t_start / SECONDS_PER_DAY
    keys = {"fch1": frame.fs[0] / 1e6, "foff": frame.df / 1e6, "tsamp": frame.dt, "tstart": start_mjd}
    array = _array(argument, frame.data, keywords, keys, getattr(frame, "source_name", ""))
    return dataclasses.replace(array, maker="setigen")


def _of_waterfall(argument: str, waterfall: Any, keywords: dict[str, Any]) -> str | Array:
    """The header is that of the whole file, even where only a part was loaded."""
    header, container = waterfall.header, waterfall.container
    if waterfall.data.ndim < 3:
        raise ValueError(f"{argument} is a Waterfall with no data loaded: give the path of its file")
    # blimpy makes the position into astropy's angles, in hours and degrees.
    values = {key: getattr(value, "value", value) for key, value in header.items()}
    keys = {key: value for key, value in values.items() if isinstance(value, numbers.Real)}
    frequencies, channels = container.populate_freqs(), waterfall.data.shape[-1]
    # blimpy's rounding may lose one.
    if abs(len(frequencies) - channels) > 1:
        raise ValueError(
            f"{argument} is a Waterfall with {len(frequencies)} frequencies for {channels} channels of data: "
            "load the part with f_start and f_stop, or give the Frame or the array"
        )
    located: dict[str, Any] = {**keys, "fch1": frequencies[0]}
    if "tstart" in keys:
        located["tstart"] += container.t_start * header["tsamp"] / SECONDS_PER_DAY
    array = _array(argument, waterfall.data, keywords, located, header.get("source_name", ""))
    return dataclasses.replace(array, maker="blimpy")


def _array(
    argument: str, values: Any, keywords: dict[str, Any], keys: dict[str, Any] | None, target: str | bytes = ""
) -> Array:
    import numpy as np

    if values.dtype.kind not in "iufc":
        raise TypeError(f"{argument} must hold numbers, not {values.dtype}")
    if not 1 <= values.ndim <= 3 or values.size == 0:
        raise ValueError(f"{argument} has the shape {values.shape}: spectra are (time, channel) or (time, IF, channel)")
    if np.ma.is_masked(values):
        values = values.astype(np.result_type(values.dtype, np.float32)).filled(np.nan)
    # An array is copied only if it is out of C's order, or of a type that no recording has.
    dtype = values.dtype.newbyteorder("<")
    if dtype.str[1:] not in ("u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8", "c8", "c16"):
        dtype = np.dtype("<c8" if dtype.kind == "c" else "<f4")
    values = np.ascontiguousarray(values, dtype)
    return Array(
        name=str(keywords.get("name") or "array"),
        target=target.decode(errors="replace") if isinstance(target, bytes) else str(target),
        raw=values.reshape(-1).view(np.uint8),
        kind=dtype.kind,
        item_bytes=dtype.itemsize,
        ifs=values.shape[1] if values.ndim == 3 else 1,
        columns=values.shape[-1] if values.ndim > 1 else 1,
        keys=None if keys is None else {key: float(value) for key, value in keys.items()},
    )
