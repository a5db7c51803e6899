"""The work that a configuration and its sample sheet or folder ask for."""

import difflib
import functools
import logging
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hmmgene.errors import InputError, UsageError
from hmmgene.running.outputs import choose_outputs, file_name, file_stem
from hmmgene.running.settings import (
    as_json,
    parse_options,
    parse_threads,
    split_list,
    unknown,
)
from hmmgene.running.tasks import TASKS, sample_name, task_of, training_options
from hmmgene.workflow.config import OPTIONAL_COLUMNS, TASK_COLUMNS, Config, check, schema
from hmmgene.workflow.folders import find_samples, is_sample_file
from hmmgene.workflow.sheet import Row, Sheet, key_name, read_sheet
from hmmgene.workflow.work import Work, digest, model_file, stamp

_FILE_OPTIONS = ("model", "mask", "hints")
_BLANKS = {"na", "n/a", "#n/a", "nan", "null", "none", "-"}  # from R or pandas
_LONGEST_STEM = 200  # bytes; file names hold 255

log = logging.getLogger("hmmgene")


def requested_work(config: Config, results: Path) -> list[Work]:
    """Models first, then the samples in order. Whether files can be read is left to the jobs."""
    models = {name: _training(name, values) for name, values in config.models.items()}
    source = Path(config.samples).expanduser()
    works = list(models.values())
    first_places: dict[str, str] = {}
    for line, cells in _rows(source, results):
        try:
            check("samples", cells)
            stem = file_stem(cells["sample"])
            if len(stem.encode()) > _LONGEST_STEM:
                raise UsageError(f"the sample's name is longer than {_LONGEST_STEM} bytes")
            if stem in first_places:
                raise UsageError(f"the name {cells['sample']!r} is taken by {first_places[stem]}")
            first_places[stem] = f"line {line}" if line else cells["fasta"]
            works += _sample_work(cells, config.defaults, models, results)
        except UsageError as error:
            if str(error) == _fault_in_defaults(config.defaults):
                raise
            raise InputError(source if line else cells["fasta"], str(error), line or None) from None
    if not first_places:
        raise InputError(source, "has no samples")
    return works


def _fault_in_defaults(defaults: dict[str, str]) -> str | None:
    """A row may mend it, as by adding the model that a task lacks, so it is not raised."""
    try:
        list(_sample_work({"sample": "", "fasta": ""}, defaults, {}, Path()))
    except UsageError as error:
        return str(error)
    return None


def _rows(source: Path, results: Path) -> list[Row]:
    if source.is_dir():
        if source.resolve() == results.resolve():
            raise InputError(source, "cannot hold both the samples and the results")
        found = find_samples(source, results, False)
    elif is_sample_file(source.name):
        found = [(sample_name(source), str(source))]
    else:
        sheet = read_sheet(source, schema("samples").schema["required"])
        _check_columns(source, sheet)
        return [Row(line, _tidy(cells, source.parent)) for line, cells in sheet.rows]
    return [Row(0, {"sample": name, "fasta": path}) for name, path in found]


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


def _tidy(cells: Mapping[str, str], folder: Path) -> dict[str, str]:
    tidy = {}
    for column, cell in cells.items():
        if column == "sample":
            tidy[column] = cell
        elif cell.lower() not in _BLANKS:
            is_path = column.endswith(("fasta", "reference", *_FILE_OPTIONS))
            tidy[column] = _locate(cell, folder) if is_path else cell
    return tidy


def _locate(cell: str, sheet_folder: Path) -> str:
    path = os.path.expanduser(cell)
    beside = os.path.join(sheet_folder, path)
    return beside if not os.path.isfile(path) and os.path.isfile(beside) else path


def _sample_work(
    cells: dict[str, str],
    defaults: dict[str, str],
    models: Mapping[str, Work],
    results: Path,
) -> Iterator[Work]:
    merged = defaults | cells
    tasks = _tasks(merged)
    threads = parse_threads(merged["threads"]) if "threads" in merged else 0
    name, sources = cells["sample"], [cells["fasta"]]
    for task in tasks:
        values = _cells_for(task, tasks, defaults) | _cells_for(task, tasks, cells)
        reference = values.pop("reference", None)
        trained = models.get(values.get("model", ""))
        if trained:
            values["model"] = str(results / model_file(trained.name))
        options, outputs = _parse(task, tuple(values.items()))
        key = _key(sources, options, trained)
        work = Work("annotate", f"{file_stem(name)}.{task}", key, name, task, sources, options)
        if reference and "gff3" not in outputs:
            outputs = ("gff3", *outputs)
        yield work._replace(outputs=outputs, needs=[trained.id] if trained else [], threads=threads)
        if reference:
            reference = os.path.expanduser(reference)
            path = Path(reference).resolve()
            written = [file_name(TASKS[task], name, output) for output in outputs]
            if path.name in written and path.parent == results.resolve():
                raise UsageError(f"the reference {reference} would be replaced by a result")
            yield work._replace(
                kind="evaluate",
                id=f"{file_stem(name)}.{TASKS[task].infix}.evaluation",
                key=digest(key, stamp(reference)),
                reference=reference,
                needs=[work.id],
            )


def _tasks(cells: Mapping[str, str]) -> list[str]:
    words = split_list(re.sub(r"[+|/&]|\band\b", ",", cells.get("tasks", "genes").lower()))
    names = {name for word in words for name in (["genes", "cpg"] if word == "both" else [word])}
    for name in sorted(names or {cells["tasks"]}):
        if name not in TASKS:
            raise UsageError(unknown("task", name, TASKS))
    return [name for name in TASKS if name in names]


def _cells_for(task: str, tasks: list[str], cells: Mapping[str, str]) -> dict[str, str]:
    """`cpg_model` is for that task. A plain `model` or `reference` is for a sample's first."""
    values = {}
    for column in TASK_COLUMNS[task]:
        if f"{task}_{column}" in cells:
            values[column] = cells[f"{task}_{column}"]
        elif column in cells:
            takers = [
                other
                for other in tasks
                if column in TASK_COLUMNS[other] and f"{other}_{column}" not in cells
            ]
            if len(takers) > 1 and column not in ("model", "reference", "outputs"):
                choices = " or ".join(f"{taker}_{column}" for taker in takers)
                raise UsageError(f"{column} could be meant for either task; name it {choices}")
            if task == takers[0] or column == "outputs":
                values[column] = cells[column]
    return values


@functools.lru_cache(1000)
def _parse(task: str, cells: tuple[tuple[str, str], ...]) -> tuple[dict[str, Any], tuple[str, ...]]:
    values = dict(cells)
    wanted = values.pop("outputs", None)
    options = parse_options(TASKS[task].options, values)
    if task == "segment" and not options.model:
        raise UsageError("the task segment needs a model, in the column segment_model")
    return as_json(options), choose_outputs(options, wanted)


def _training(name: str, given: Mapping[Any, Any]) -> Work:
    values = {key_name(str(key)): value for key, value in given.items()}
    fasta, annotation = values.pop("fasta"), values.pop("annotation", None)
    sources = [os.path.expanduser(path) for path in ([fasta] if isinstance(fasta, str) else fasta)]
    annotation = annotation and os.path.expanduser(annotation)
    known = ["annotation", *(key for task in TASKS.values() for key in vars(task.options()))]
    try:
        for key in values.keys() - known:
            raise UsageError(unknown("key", key, dict.fromkeys(known)))
        options = training_options(str(values.pop("mode", "prokaryote")).lower(), values)
    except UsageError as error:
        raise UsageError(f"models.{name}: {error}") from None
    task, settings = task_of(options).name, as_json(options)
    key = digest(task, _key(sources, settings), stamp(annotation))
    return Work("train", f"{name}.model", key, name, task, sources, settings, (), annotation)


def _key(sources: list[str], options: Mapping[str, Any], trained: Work | None = None) -> str:
    files: dict[str, Any] = {name: stamp(options.get(name)) for name in ("model", "mask")}
    files["hints"] = [stamp(path) for path in options.get("hints") or ()]
    if trained:  # its file may not exist yet
        files["model"] = trained.key
    return digest([*map(stamp, sources)], options, files)
