"""`python -m innately` is the command `innately`."""

import sys

from innately.launch.cli import main

sys.exit(main())
