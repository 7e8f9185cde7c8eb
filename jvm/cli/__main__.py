"""`python -m jvm.cli` is the `hotplate` command, for a process that starts another."""

import sys

from jvm.cli.main import main

sys.exit(main())
