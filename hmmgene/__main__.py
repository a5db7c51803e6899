"""A process that runs one command: `hmmgene` or `python -m hmmgene`."""

import atexit
import contextlib
import os
import sys

from hmmgene.cli import main as cli


def main() -> int:
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # registered first, so that it runs last
    statuses.append(cli.main())
    return statuses[0]


def _leave(statuses: list[int]) -> None:
    """Skip the interpreter's teardown of Numba, which takes as long as a small genome's writing."""
    if statuses:
        with contextlib.suppress(OSError):  # which the command has reported
            print(end="", flush=True)
        os._exit(statuses[0])


if __name__ == "__main__":
    sys.exit(main())
