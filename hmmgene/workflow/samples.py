"""The work that a configuration and its samples ask for."""

import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hmmgene.errors import InputError, UsageError, unknown
from hmmgene.options import GeneOptions
from hmmgene.running.outputs import choose_outputs, file_stem
from hmmgene.running.settings import as_json, parse_options, parse_threads, split_list
from hmmgene.running.tasks import TASKS, task_of, training_options
from hmmgene.workflow.config import TASK_COLUMNS, Cell, Config, check
from hmmgene.workflow.rows import locate, sample_rows, with_paths
from hmmgene.workflow.sheet import key_name
from hmmgene.workflow.work import Work, digest, evaluation_id, model_file

_LONGEST_STEM = 200  # bytes; file names hold 255
_GENE_USES = {field.name: field.metadata["uses"] for field in dataclasses.fields(GeneOptions)}

Cells = tuple[tuple[str, Cell], ...]


def requested_work(config: Config, results: Path, root: str = "") -> list[Work]:
    """Models first, then the samples in order. Whether files can be read is left to the jobs.

    `root` is the prefix of a default storage provider.
    """
    models = {name: _training(name, values, root) for name, values in config.models.items()}
    source = config.samples if isinstance(config.samples, str) else "samples"
    defaults = with_paths(config.defaults, "", root)
    works = list(models.values())
    first_places: dict[str, str] = {}
    for line, cells in sample_rows(config, results, root):
        place = str(cells.get("fasta", cells.get("sample")))
        try:
            check("samples", cells)
            stem = file_stem(str(cells["sample"]))
            if len(stem.encode()) > _LONGEST_STEM:
                raise UsageError(f"the sample's name is longer than {_LONGEST_STEM} bytes")
            if stem in first_places:
                raise UsageError(f"the name {cells['sample']!r} is taken by {first_places[stem]}")
            first_places[stem] = f"line {line}" if line else place
            works += _sample_work(cells, defaults, models, results)
        except UsageError as error:
            if str(error) == _fault_in_defaults(defaults):
                raise
            raise InputError(source if line else place, str(error), line or None) from None
    if not first_places:
        raise InputError(source, "has no samples")
    genes = [work for work in works if work.kind == "annotate" and work.task == "genes"]
    _refuse_idle_defaults(defaults, genes)
    _refuse_shared_locus_tags(genes)
    return works


def _fault_in_defaults(defaults: dict[str, Cell]) -> str | None:
    """A row may mend it, as by adding the model that a task lacks, so it is not raised."""
    try:
        list(_sample_work({"sample": "", "fasta": ""}, defaults, {}, Path()))
    except UsageError as error:
        return str(error)
    return None


def _refuse_idle_defaults(defaults: Mapping[str, Cell], genes: Sequence[Work]) -> None:
    """An option of the configuration passes over samples of other modes, but must suit one."""
    modes = sorted({work.options["mode"] for work in genes})
    for key, cell in defaults.items() if modes else ():
        name = key.removeprefix("genes_")
        if name in _GENE_USES and not any(mode in _GENE_USES[name] for mode in modes):
            parse_options(GeneOptions, {"mode": modes[0], name: cell})


def _refuse_shared_locus_tags(genes: Sequence[Work]) -> None:
    for prefix, count in Counter(work.options["locus_tag"] for work in genes).items():
        if count > 1 and prefix and prefix.lower() != "auto":
            cause = f"{count} samples have the locus_tag {prefix}, so their genes would share names"
            raise UsageError(f"{cause}; give each its own in the sheet, or use auto")


def _sample_work(
    cells: dict[str, Cell],
    defaults: dict[str, Cell],
    models: Mapping[str, Work],
    results: Path,
) -> Iterator[Work]:
    merged = defaults | cells
    tasks = _tasks(merged)
    threads = parse_threads(merged["threads"]) if "threads" in merged else 0
    name, sources = str(cells["sample"]), [str(cells["fasta"])]
    for task in tasks:
        own = _cells_for(task, tasks, cells)
        values = _suited(task, _cells_for(task, tasks, defaults), own) | own
        reference = str(values.pop("reference", ""))
        trained = models.get(str(values.get("model")))
        if trained:
            values["model"] = str(results / model_file(trained.name))
        options, outputs = _parse(task, tuple(values.items()))
        if reference and "gff3" not in outputs:
            outputs = ("gff3", *outputs)
        work = Work(
            "annotate",
            f"{file_stem(name)}.{task}",
            digest(sources, options),
            name,
            task,
            sources,
            options,
            outputs,
            inputs=[*sources, *_files_in(options | {"model": None} if trained else options)],
            needs=[trained.id] if trained else [],
            threads=threads,
        )
        yield work
        if reference:
            yield work._replace(
                kind="evaluate",
                id=evaluation_id(work),
                key=digest(reference),
                outputs=(),
                reference=reference,
                inputs=[reference],
                needs=[work.id],
                threads=0,
            )


def _suited(task: str, defaults: dict[str, Cell], own: Mapping[str, Cell]) -> dict[str, Cell]:
    """The configuration's options, without those that are not for this sample."""
    chosen = defaults | dict(own)
    if task == "cpg" and str(own.get("definition", "model")).lower() != "model":
        return {name: cell for name, cell in defaults.items() if name in ("reference", "outputs")}
    mode = str(chosen.get("mode", GeneOptions.mode)).lower()
    if task != "genes" or mode not in _GENE_USES["mode"]:
        return defaults
    suited = {name: cell for name, cell in defaults.items() if mode in _GENE_USES.get(name, [mode])}
    if mode == "eukaryote" and "cds" in split_list(str(suited.get("features", "")).lower()):
        suited["features"] = "cds"  # RNA genes are found only in prokaryotes
    return suited


def _tasks(cells: Mapping[str, Cell]) -> list[str]:
    cell = str(cells.get("tasks", "genes"))
    words = split_list(re.sub(r"[+|/&]|\band\b", ",", cell.lower()))
    names = {name for word in words for name in (["genes", "cpg"] if word == "both" else [word])}
    for name in sorted(names or {cell}):
        if name not in TASKS:
            raise UsageError(unknown("task", name, TASKS))
    return [name for name in TASKS if name in names]


def _cells_for(task: str, tasks: list[str], cells: Mapping[str, Cell]) -> dict[str, Cell]:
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
def _parse(task: str, cells: Cells) -> tuple[dict[str, Any], tuple[str, ...]]:
    values = dict(cells)
    wanted = values.pop("outputs", None)
    options = parse_options(TASKS[task].options, values)
    if task == "segment" and not options.model:
        raise UsageError("the task segment needs a model, in the column segment_model")
    return as_json(options), choose_outputs(options, wanted)


def _training(name: str, given: Mapping[Any, Any], root: str) -> Work:
    values = {key_name(str(key)): value for key, value in given.items()}
    fasta, annotation = values.pop("fasta"), values.pop("annotation", None)
    sources = [locate(path, "", root) for path in ([fasta] if isinstance(fasta, str) else fasta)]
    annotation = annotation and locate(annotation, "", root)
    options_of_any_task = (key for task in TASKS.values() for key in vars(task.options()))
    known = ["annotation", "no_stop_symbol", *options_of_any_task]
    try:
        for key in values.keys() - known:
            raise UsageError(unknown("key", key, dict.fromkeys(known)))
        options = training_options(str(values.pop("mode", "prokaryote")).lower(), values)
    except UsageError as error:
        raise UsageError(f"models.{name}: {error}") from None
    task, settings = task_of(options).name, as_json(options)
    key = digest(task, sources, annotation, settings)
    inputs = [*sources, *filter(None, [annotation]), *_files_in(settings)]
    return Work(
        "train", f"{name}.model", key, name, task, sources, settings, (), annotation, inputs
    )


def _files_in(options: Mapping[str, Any]) -> list[str]:
    """A stored model's name counts too, since a file of that name could come to hide it."""
    named = [options.get("model"), options.get("mask"), *(options.get("hints") or ())]
    return [path for path in named if path]
