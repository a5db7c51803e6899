"""Second names for a sample's files, which last for one run.

Snakemake deletes a job's outputs before the job starts, and again if it fails. From these hard
links, a sample that fails gets its earlier files back, and one that a batch has just annotated
need not be annotated again. Snakemake's own `update()` copies the files instead, and loses them
under a storage provider or when SLURM runs one Snakemake inside another.
"""

import contextlib
import os
import shutil
from pathlib import Path

from hmmgene.workflow.receipts import RECEIPTS, Receipts


def spare_folder(results: Path, work_id: str) -> Path:
    return results / RECEIPTS / f"{work_id}.spare"


def keep(receipts: Receipts, work_id: str) -> None:
    """Link the files of the work's receipt that are in place."""
    folder = spare_folder(receipts.results, work_id)
    folder.mkdir(parents=True, exist_ok=True)
    for name in receipts[work_id].files:
        if (file := receipts.results / name).exists():
            (folder / file.name).unlink(missing_ok=True)
            link_or_copy(file, folder / file.name)


def bring_back(receipts: Receipts, work_id: str) -> None:
    """Restore the files of the work's receipt that are missing."""
    folder = spare_folder(receipts.results, work_id)
    for name in receipts[work_id].files:
        file = receipts.results / name
        if not file.exists() and (folder / file.name).exists():
            file.parent.mkdir(exist_ok=True)
            link_or_copy(folder / file.name, file)


def release(receipts: Receipts, work_id: str) -> None:
    bring_back(receipts, work_id)
    shutil.rmtree(spare_folder(receipts.results, work_id), ignore_errors=True)


def link_or_copy(source: Path, target: Path) -> None:
    """A file system may have no hard links, and none lead from one to another."""
    try:
        with contextlib.suppress(FileExistsError):  # another job of the sample was quicker
            os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
