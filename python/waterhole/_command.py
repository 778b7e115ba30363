"""The `waterhole` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would hold Ctrl-C back until the program returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv[1:])
