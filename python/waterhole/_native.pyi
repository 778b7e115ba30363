from collections.abc import Callable, Sequence
from typing import final

from ._sources import Array

__version__: str

@final
class Answer:
    @property
    def json(self) -> str: ...
    @property
    def report(self) -> str: ...
    @property
    def cutouts(self) -> str: ...
    @property
    def columns(self) -> list[str]: ...
    @property
    def result(self) -> str: ...
    @property
    def warnings(self) -> list[str]: ...

def call(
    words: Sequence[str],
    inputs: Sequence[str | Array],
    off: Sequence[str | Array],
    output: str | None,
    watch: Callable[[float], object],
) -> Answer: ...
def flags_of(command: str) -> list[str]: ...
def main(words: Sequence[str]) -> int: ...
