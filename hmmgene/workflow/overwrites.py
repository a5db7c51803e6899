"""The one check, before any job starts, that a run replaces or removes nothing that it reads."""

import functools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.workflow.receipts import Receipts
from hmmgene.workflow.work import REPORT_FILES, Work, evaluation_id

_MOST_LINKS = 40  # as in Linux; a longer chain is a loop


def refuse_overwrites(works: Sequence[Work], others: Iterable[str], results: Path) -> list[str]:
    """Returns the names of the inputs that lie among the results. `others` are the run's own.

    Only its model knows the names of a segmentation's tracks, so the jobs spare that list too.
    """
    inputs = dict.fromkeys([*others, *(path for work in works for path in work.inputs)])
    real_folder = functools.cache(os.path.realpath)
    folders = {real_folder(results): "", real_folder(results / "models"): "models/"}
    at_risk = {}
    for path in inputs:
        for link in _links(path):
            folder, name = os.path.split(link)
            if (within := folders.get(real_folder(folder))) is not None:
                at_risk[within + name.casefold()] = path, within + name
    for writer, name in _replaced(works, results) if at_risk else ():
        path, own_name = at_risk.get(name.casefold(), ("", ""))
        if path and (name == own_name or _is_same_file(path, results / name)):
            cause = f"is an input, but would be replaced or removed as a result of {writer}"
            raise InputError(path, f"{cause}; move it, or choose another folder for the results")
    return [name for _, name in at_risk.values()]


def _links(path: str) -> Iterator[str]:
    """The path and each one that it leads to. To replace any of them changes the input."""
    for _ in range(_MOST_LINKS):
        yield path
        if not os.path.islink(path):
            return
        path = os.path.join(os.path.dirname(path), os.readlink(path))


def _is_same_file(one: str, other: Path) -> bool:
    """On macOS, names that differ only in case are one file."""
    return os.path.exists(one) and other.exists() and other.samefile(one)


def _replaced(works: Sequence[Work], results: Path) -> Iterator[tuple[str, str]]:
    """Each file that the run may write or remove, after whose result it is."""
    receipts = Receipts(results)
    yield from (("the whole run", name) for name in REPORT_FILES)
    for work in works:
        certain, possible = work.files()
        names = [*certain, *possible, *receipts[work.id].files]
        if work.kind == "annotate":
            names += [f"{evaluation_id(work)}.json", *listed_files(results / certain[-1])]
        writer = f"{'model' if work.kind == 'train' else 'sample'} {work.name}"
        yield from ((writer, name) for name in names)


def listed_files(summary: Path) -> list[str]:
    """The files that a JSON summary lists, if there is one."""
    try:
        return [str(name) for name in json.loads(summary.read_bytes())["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []
