"""Receipts: what each piece of work read and wrote, or why it failed.

Snakemake compares times. It does not notice an output that was emptied or an input that was
swapped for an older one, and it knows nothing of the samples inside a batch.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hmmgene.io.atomic import atomic_open
from hmmgene.io.pipes import stamp
from hmmgene.workflow.work import Work, digest

RECEIPTS = ".hmmgene"  # inside the folder of results
_BYTES_AT_ONCE = 1 << 20


class Written(NamedTuple):
    size: int
    time: int  # in nanoseconds
    checksum: int


class Receipt(NamedTuple):
    key: str = ""
    run: str = ""
    outputs: Sequence[str] = ()
    read: dict[str, Any] = {}  # noqa: RUF012 (as from `Receipts.versions`)
    files: dict[str, Written] = {}  # noqa: RUF012 (by their paths within the folder of results)
    error: str | None = "it has not been run"
    unfinished: bool = False  # the job died, or is still at work
    warnings: Sequence[str] = ()


class Receipts:
    """Those of one folder of results. Each is read only once."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self.touched: set[str] = set()  # ids of work whose files have new times but the old bytes
        self._known: dict[str, Receipt] = {}

    def __getitem__(self, work_id: str) -> Receipt:
        if work_id not in self._known:
            try:
                with open(self._path(work_id), "rb") as file:
                    values = json.load(file)
                values["files"] = {name: Written(*each) for name, each in values["files"].items()}
                self._known[work_id] = Receipt(**values)
            except (OSError, ValueError, TypeError, KeyError, AttributeError):
                self._known[work_id] = Receipt()  # the work is simply done again
        return self._known[work_id]

    def __setitem__(self, work_id: str, receipt: Receipt) -> None:
        with atomic_open(self._path(work_id)) as file:
            file.write(json.dumps(receipt._asdict()))
        self._known[work_id] = receipt

    def discard(self, work_id: str) -> None:
        Path(self._path(work_id)).unlink(missing_ok=True)
        self._known.pop(work_id, None)

    def versions(self, work: Work) -> dict[str, Any]:
        """The present state of all that the work reads, by path or by the id of earlier work."""
        earlier = {need: self._outcome(need) for need in work.needs}
        if work.kind == "report":
            return {"samples": digest(earlier)}
        return input_versions(work) | earlier

    def is_done(self, work: Work, temporary: Collection[str] = ()) -> bool:
        """An input in `temporary` may have been deleted since, as another rule can make it."""
        receipt = self[work.id]
        if receipt.error or receipt.key != work.key or not {*work.outputs} <= {*receipt.outputs}:
            return False
        for name, version in self.versions(work).items():
            if version != receipt.read.get(name) and (version or name not in temporary):
                return False
        return all(self._is_intact(work.id, name) for name in receipt.files)

    def describe(self, names: Iterable[str]) -> dict[str, Written]:
        """The files as they are now."""
        described = {}
        for name in names:
            path = f"{self.results}/{name}"
            status = os.stat(path)
            described[name] = Written(status.st_size, status.st_mtime_ns, _checksum(path))
        return described

    def _is_intact(self, work_id: str, name: str) -> bool:
        """Snakemake touches a job's outputs, so a new time alone proves nothing."""
        files, path = self[work_id].files, f"{self.results}/{name}"
        with contextlib.suppress(OSError):
            status = os.stat(path)
            if (status.st_size, status.st_mtime_ns) == files[name][:2]:
                return True
            if status.st_size == files[name].size and _checksum(path) == files[name].checksum:
                files[name] = files[name]._replace(time=status.st_mtime_ns)
                self.touched.add(work_id)
                return True
        return False

    def _outcome(self, work_id: str) -> str:
        receipt = self[work_id]
        checksums = sorted(file.checksum for file in receipt.files.values())
        return digest(checksums, receipt.error, receipt.warnings)

    def _path(self, work_id: str) -> str:
        return f"{self.results}/{RECEIPTS}/{work_id}.json"


def input_versions(work: Work) -> dict[str, list[int]]:
    """Each input's size and time, or nothing if it is missing.

    Reading 10,000 genomes to hash them would take too long.
    """
    return {path: list((stamp(path) or ())[1:]) for path in work.inputs}


def _checksum(path: str) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while block := file.read(_BYTES_AT_ONCE):
            checksum = zlib.crc32(block, checksum)
    return checksum
