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
from hmmgene.workflow.work import Work


def spare_folder(results: Path, work_id: str) -> Path:
    return results / RECEIPTS / f"{work_id}.spare"


def keep(receipts: Receipts, work: Work) -> None:
    """Link those of the work's files that are in place."""
    folder = spare_folder(receipts.results, work.id)
    folder.mkdir(parents=True, exist_ok=True)
    for file in _files(receipts, work):
        if file.exists():
            (folder / file.name).unlink(missing_ok=True)
            link_or_copy(file, folder / file.name)


def bring_back(receipts: Receipts, work: Work) -> None:
    """Restore those of the work's files that are missing."""
    folder = spare_folder(receipts.results, work.id)
    for file in _files(receipts, work) if folder.exists() else ():
        if not file.exists() and (folder / file.name).exists():
            file.parent.mkdir(exist_ok=True)
            link_or_copy(folder / file.name, file)


def release(receipts: Receipts, work: Work) -> None:
    bring_back(receipts, work)
    shutil.rmtree(spare_folder(receipts.results, work.id), ignore_errors=True)


def _files(receipts: Receipts, work: Work) -> set[Path]:
    """A bare command leaves files without a receipt. An evaluation without one is outdated."""
    declared = [] if work.kind == "evaluate" else work.files().certain
    return {receipts.results / name for name in (*declared, *receipts[work.id].files)}


def link_or_copy(source: Path, target: Path) -> None:
    """A file system may have no hard links, and none lead from one to another."""
    try:
        with contextlib.suppress(FileExistsError):  # another job of the sample was quicker
            os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
