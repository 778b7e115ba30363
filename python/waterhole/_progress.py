"""Showing how far a long call has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = bool | Callable[[float], object] | None

# By default, shorter calls show nothing.
QUIET_S = 2.0
WIDTH = 30


@contextmanager
def watcher(progress: Progress) -> Iterator[Callable[[float], object]]:
    """Gives the function that is told the share done. A bar is wiped when the call ends, however it does."""
    if callable(progress):
        yield progress
        progress(1.0)
        return
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    from_s = time.monotonic() + (0 if progress else QUIET_S)
    shown = ""

    def show(share: float) -> None:
        nonlocal shown
        line = f"[{'#' * int(WIDTH * share):{WIDTH}}] {share:4.0%}"
        if (is_watched if progress is None else progress) and time.monotonic() >= from_s and line != shown:
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
            shown = line

    try:
        yield show
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)
