"""`python -m waterhole` is the `waterhole` command."""

import sys

from ._command import main

sys.exit(main())
