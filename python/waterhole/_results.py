"""What the functions give. Each is plain data, so it can be pickled."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

Entry = dict[str, Any]


@dataclass(repr=False)
class Outcome:
    """A command's JSON and its page. `outcome["key"]` is any field of that JSON."""

    json: dict[str, Any]
    report: str = field(compare=False)
    """The text of the HTML page, which needs no other file. Jupyter shows it."""

    def __getitem__(self, key: str) -> Any:
        return self.json[key]

    def __contains__(self, key: str) -> bool:
        return key in self.json

    def _table(self, table: str, columns: list[str] | None = None) -> pd.DataFrame:
        """`columns` are those of an empty table."""
        import pandas as pd

        tables = [key for key, value in self.json.items() if isinstance(value, list)]
        if table not in tables:
            raise ValueError(f"table is {table!r}, and this result has only {', '.join(tables)}")
        return pd.DataFrame(self.json[table]) if self.json[table] else pd.DataFrame(columns=columns)

    def _repr_html_(self) -> str:
        # The frame keeps the page's style and script apart from the notebook's.
        style = "width: 100%; height: 42em; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'


class Judged(Outcome):
    """An outcome that has a verdict."""

    @property
    def verdict(self) -> str:
        """Whether there is anything to look at, with all that is unfinished and every cap that was reached."""
        return str(self.json["verdict"])

    @property
    def caveats(self) -> list[str]:
        """A clause for each way in which the search is not whole."""
        return list(self.json["caveats"])

    @property
    def events(self) -> list[Entry]:
        """The lines through the scans of a cadence, best first."""
        return list(self.json.get("events", []))

    def __repr__(self) -> str:
        return f"<waterhole.{type(self).__name__}: {self.verdict}>"


@dataclass(frozen=True, eq=False)
class Cutout:
    """The data around a candidate, as its card in the report draws them. `numpy.asarray` takes it.

    | Candidate      | Rows           | Columns                   | Values                                      |
    |----------------|----------------|---------------------------|---------------------------------------------|
    | A tone         | `time_s`       | `offset_hz` from its path | Powers over the median, in 48 even steps    |
    | A single pulse | `frequency_hz` | `offset_s` from its path  | Standard deviations of the noise            |
    | A fold         | `time_s`       | `phase` in turns          | The same                                    |
    """

    data: NDArray[np.float32]
    axes: dict[str, NDArray[np.float64]]
    """The middle of each row, and then of each column, under the names above."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.data.astype(dtype or self.data.dtype, copy=bool(copy))


@dataclass(repr=False)
class Found(Judged):
    """The outcome of `search` or `pulses`: `candidates.json`, its page and the candidates' pictures."""

    _cutouts: str = field(compare=False)
    _columns: list[str] = field(compare=False)

    @property
    def candidates(self) -> list[Entry]:
        """Best first. One with `flags` has a reason to be set aside."""
        return list(self.json["candidates"])

    def to_pandas(self, table: str = "candidates") -> pd.DataFrame:
        """One list of the JSON as a table, such as "candidates", "events" or "injection"."""
        return self._table(table, self._columns if table == "candidates" else None)

    def cutout(self, candidate: Entry) -> Cutout:
        """The picture of one of `candidates`. Of tones, the leading 32 in each piece have one."""
        import numpy as np

        if not isinstance(candidate, dict) or candidate not in self.json["candidates"]:
            raise ValueError("candidate must be one of this result's, such as found.candidates[0]")
        picture = self._pictures.get(str(candidate["rank"]))
        if picture is None:
            raise LookupError(
                f"candidate {candidate['rank']} has no picture: search with frequency_span or time_span around it"
            )
        axes = {picture[axis]["name"]: np.array(picture[axis]["values"]) for axis in ("rows", "columns")}
        return Cutout(np.array(picture["values"], np.float32).reshape([*map(len, axes.values())]), axes)

    @cached_property
    def _pictures(self) -> dict[str, Any]:
        return dict(json.loads(self._cutouts))


class Campaign(Judged):
    """The outcome of `campaign`: `campaign.json` and its page."""

    def to_pandas(self, table: str = "events") -> pd.DataFrame:
        """One list of the JSON as a table: "events", "cadences", "left_out", "occupancy" or "completeness"."""
        return self._table(table)


@dataclass(repr=False)
class Analysis(Outcome):
    """The outcome of `run`."""

    result: str
    """The text of the result file, as the stock app would write it."""

    @property
    def signals(self) -> list[Entry]:
        """Those over their thresholds, in the order of the search."""
        return list(self.json["signals"])

    def to_pandas(self, table: str = "signals") -> pd.DataFrame:
        """The "signals" as a table, or the "best" of each kind."""
        return self._table(table)

    def __repr__(self) -> str:
        return f"<waterhole.Analysis: {len(self.signals)} signals>"
