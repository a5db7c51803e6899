"""Pieces of work, and the receipts that say which of them are done.

Snakemake deletes all of a job's outputs when it fails or runs again, so a job that serves many
samples cannot declare their files. Each piece of work leaves a receipt instead.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hmmgene._version import __version__
from hmmgene.io.atomic import atomic_open

RECEIPTS = ".hmmgene"  # inside the folder of results
ATTEMPTS = 4  # of a job that dies


class Work(NamedTuple):
    """Plain JSON values only, because a plan's files carry it to the jobs."""

    kind: Literal["train", "annotate", "evaluate", "prepare", "part"]
    id: str  # names the receipt
    key: str  # a hash of everything that decides the result
    name: str  # of the sample or the model
    task: str
    sources: Sequence[str]
    options: dict[str, Any]
    outputs: Sequence[str] = ()
    reference: str | None = None  # to evaluate against, or to train on
    needs: Sequence[str] = ()  # ids of the work that must succeed first
    threads: int = 0  # as the user asked; 0 leaves it to the plan
    part: int = 0
    parts: int = 0  # of a scattered annotation


class Receipt(NamedTuple):
    key: str = ""
    run: str = ""
    outputs: Sequence[str] = ()
    files: Sequence[str] = ()  # relative to the folder of results
    error: str | None = "it has not been run"
    unfinished: bool = False  # the job died, or is still at work
    warnings: Sequence[str] = ()


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps([__version__, *values]).encode()).hexdigest()[:16]


def stamp(path: str | None) -> tuple[str | None, int, int]:
    """Changes when the file does. Reading 10,000 genomes to hash them would take too long."""
    if path:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            return path, status.st_size, status.st_mtime_ns
    return path, 0, 0


def receipt_path(results: Path, work_id: str) -> str:
    return f"{results}/{RECEIPTS}/{work_id}.json"


def read_receipt(path: str) -> Receipt:
    try:
        with open(path) as file:
            return Receipt(**json.load(file))
    except (OSError, ValueError, TypeError):  # then the work is simply done again
        return Receipt()


def write_receipt(path: str, receipt: Receipt) -> None:
    with atomic_open(path) as file:
        file.write(json.dumps(receipt._asdict()))


def is_done(results: Path, work: Work, run: str | None = None) -> bool:
    """With `run`, only what that run did counts."""
    receipt = read_receipt(receipt_path(results, work.id))
    return (
        receipt.key == work.key
        and run in (None, receipt.run)
        and not receipt.error
        and {*work.outputs} <= {*receipt.outputs}
        and all(os.path.exists(f"{results}/{name}") for name in receipt.files)
    )


def model_file(name: str) -> str:
    return f"models/{name}.model"
