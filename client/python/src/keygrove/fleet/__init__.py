"""Spreads `keygrove provision` over machines with Temporal. See docs/reference/fleets.md."""

import importlib.util
import sys


def main() -> None:
    if importlib.util.find_spec("temporalio") is None:
        print("keygrove-fleet: install this package with its [fleet] extra", file=sys.stderr)
        sys.exit(2)
    from keygrove.fleet import cli

    sys.exit(cli.main())
