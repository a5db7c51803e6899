"""The files that an earlier run of the same sample and task left in the folder."""

import json
import logging
import os
from collections.abc import Collection
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.io.atomic import FilePath
from hmmgene.running.summary import Summary

log = logging.getLogger("hmmgene")


def settle_earlier_files(path: Path, summary: Summary, inputs: Collection[FilePath]) -> list[str]:
    """Deal with the files that the summary at `path` lists, and the new `summary` does not.

    If the results are the same as before, those files still hold, and their names are returned.
    Otherwise they are removed, except for inputs and for files that have been edited since.
    """
    earlier = _read_summary(path)
    names = [name for name in earlier.get("files", ()) if name not in summary["files"]]
    left = [path.with_name(name) for name in names if path.with_name(name).is_file()]
    if not left:
        return []
    if earlier | {"files": None} == json.loads(json.dumps(summary | {"files": None})):
        return [file.name for file in left]
    existing_inputs = list(filter(os.path.exists, inputs))
    for file in left:
        is_edited = file.stat().st_mtime_ns > path.stat().st_mtime_ns
        if is_edited or any(map(file.samefile, existing_inputs)):
            log.warning("%s is from an earlier run, and does not match the new results", file)
        else:
            file.unlink()
            log.info("removed %s, which held an earlier run's results", file)
    return []


def refuse_foreign_gff(path: Path) -> None:
    """`{sample}.gff` is also what users call the reference annotation beside their genome."""
    if not path.is_file():
        return
    with open(path, "rb") as file:
        row = next((line for line in file if not line.startswith(b"#")), b"")
    if b"\t" in row and row.split(b"\t")[1] != b"hmmgene":
        raise InputError(path, "is another program's annotation; move it, or choose another folder")


def _read_summary(path: Path) -> Summary:
    """Empty if there is none, or if it is not one of ours that names only this sample's files."""
    try:
        summary: Summary = json.loads(path.read_bytes())
        stem = path.name.rsplit(".", 2)[0]
        is_ours = all(name.startswith(f"{stem}.") and "/" not in name for name in summary["files"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
    return summary if is_ours else {}
