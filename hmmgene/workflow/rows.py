"""Each sample's cells, from a sheet, a folder or the configuration itself."""

import difflib
import logging
import os
from collections.abc import Mapping
from pathlib import Path, PurePath

from hmmgene.errors import InputError
from hmmgene.running.tasks import sample_name
from hmmgene.workflow.config import OPTIONAL_COLUMNS, Cell, Config, schema
from hmmgene.workflow.folders import find_samples, is_sample_file
from hmmgene.workflow.sheet import Sheet, read_sheet

_PATH_COLUMNS = ("fasta", "reference", "model", "mask", "hints")
_BLANKS = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}  # from R or pandas

log = logging.getLogger("hmmgene")


def sample_rows(config: Config, results: Path, root: str) -> list[tuple[int, dict[str, Cell]]]:
    """Each sample's line in the sheet, or 0, and its cells. `root` is as for `locate`."""
    if isinstance(config.samples, dict):
        rows = config.samples.items()
        return [(0, with_paths(cells, "", root) | {"sample": name}) for name, cells in rows]
    source = Path(locate(config.samples, "", root))
    if source.is_dir():
        if source.resolve() == results.resolve():
            raise InputError(source, "cannot hold both the samples and the results")
        with_tracks = str(config.defaults.get("tasks")).strip().lower() == "segment"
        found = find_samples(source, results, with_tracks)
    elif is_sample_file(source.name):
        found = [(sample_name(source), str(source))]
    else:
        sheet = read_sheet(source, schema("samples").schema["required"])
        _check_columns(source, sheet)
        folder = str(source.parent)
        return [(line, with_paths(_filled(cells), folder, root)) for line, cells in sheet.rows]
    return [(0, {"sample": name, "fasta": path}) for name, path in found]


def with_paths(cells: Mapping[str, Cell], sheet_folder: str, root: str) -> dict[str, Cell]:
    """The cells, with each path located."""
    located = dict(cells)
    for column, cell in cells.items():
        if column.endswith("hints"):
            paths = cell.split(";") if isinstance(cell, str) else cell
            wanted = filter(None, map(str.strip, paths))
            located[column] = tuple(locate(path, sheet_folder, root) for path in wanted)
        elif column.endswith(_PATH_COLUMNS):
            # A model may be a name, which is nowhere in storage.
            located[column] = locate(str(cell), sheet_folder, root, column.endswith("model"))
    return located


def locate(typed: str, sheet_folder: str, root: str, may_be_name: bool = False) -> str:
    """A path starts from the working directory, the sheet's folder, or the storage prefix `root`.

    A file that is nowhere yet is expected where a rule would write it.
    """
    path = os.path.expanduser(typed)
    if not may_be_name:
        path = str(PurePath(path))  # Snakemake takes ./a.fa and a.fa for two files
    for place in (path, os.path.join(sheet_folder, path), root + path):
        if os.path.isfile(place):
            return place
    return path if may_be_name or os.path.exists(path) else root + path


def _filled(cells: Mapping[str, str]) -> dict[str, Cell]:
    return {
        column: cell
        for column, cell in cells.items()
        if column == "sample" or cell.lower() not in _BLANKS
    }


def _check_columns(path: Path, sheet: Sheet) -> None:
    """A column of notes is harmless, but a misspelt option must not be passed over."""
    unused = [column for column in OPTIONAL_COLUMNS if column not in sheet.columns]
    for column in sheet.columns:
        if column not in (*OPTIONAL_COLUMNS, "sample", "fasta"):
            meant = [word for word in column.split("_") if word in unused]
            meant += difflib.get_close_matches(column, unused, 1, 0.75)
            if meant:
                cause = f"unknown column {column!r}; did you mean {meant[0]!r}? If not, rename it"
                raise InputError(path, cause, sheet.header_line)
            log.warning("%s: ignoring the column %r, which is not an option", path, column)
