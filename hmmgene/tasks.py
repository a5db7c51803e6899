"""The annotation tasks: their options, their packages and the files that they write."""

import logging
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from hmmgene.errors import UsageError
from hmmgene.options import CpgOptions, GeneOptions, SegmentOptions
from hmmgene.settings import option_types, parse_options, split_list, unknown

Options = GeneOptions | CpgOptions | SegmentOptions

OUTPUTS = ("gff3", "gtf", "bed", "proteins", "nucleotides", "tracks", "genbank")
_ON_REQUEST = {"genbank"}
_SUFFIXES = re.compile(
    r"(\.(fasta|fa|fna|fas|fsa|fsa_nt|ffn|mfa|seq|gb|gbk|gbff|genbank|embl|2bit))?"
    r"(\.txt)?(\.(gz|bgz|bz2|xz|zst|zstd))?$",
    re.IGNORECASE,
)


class Task(NamedTuple):
    name: str
    options: type[Options]
    infix: str  # as in {sample}.{infix}.gff3
    noun: str  # what it finds
    outputs: tuple[str, ...]


TASKS = {
    "genes": Task("genes", GeneOptions, "genes", "genes", OUTPUTS),
    "cpg": Task("cpg", CpgOptions, "cpg", "islands", ("gff3", "bed", "tracks")),
    "segment": Task("segment", SegmentOptions, "segments", "segments", ("gff3", "bed", "tracks")),
}
TRAINING_MODES = {"prokaryote": "genes", "eukaryote": "genes", "cpg": "cpg", "segment": "segment"}

_TASK_OF = {task.options: task for task in TASKS.values()}


def task_of(options: Options) -> Task:
    return _TASK_OF[type(options)]


def is_eukaryote(options: Options) -> bool:
    return isinstance(options, GeneOptions) and options.mode == "eukaryote"


def entry_point(options: Options, name: str) -> Callable[..., Any]:
    """A function of the package that serves these options, such as "annotator:prepare"."""
    package = task_of(options).name
    if package == "genes":
        package = "eukaryote" if is_eukaryote(options) else "prokaryote"
    return pkgutil.resolve_name(f"hmmgene.{package}.{name}")


def choose_outputs(options: Options, wanted: str | Iterable[str] | None = None) -> tuple[str, ...]:
    """The wanted outputs that apply to these options. The JSON summary is always written."""
    possible = [o for o in task_of(options).outputs if o != "gtf" or is_eukaryote(options)]
    if wanted is None:
        return tuple(output for output in possible if output not in _ON_REQUEST)
    names = [name.lower() for name in split_list(wanted)]
    for name in names:
        if name not in (*OUTPUTS, "json"):
            raise UsageError(unknown("output", name, OUTPUTS))
    chosen = tuple(output for output in possible if output in names)
    if not chosen and "json" not in names:
        raise UsageError(f"none of these outputs applies here; choose from {','.join(possible)}")
    if idle := [name for name in names if name not in (*chosen, "json")]:
        logging.getLogger("hmmgene").warning("outputs that do not apply: %s", ", ".join(idle))
    return chosen


def file_name(task: Task, sample: str, output: str) -> str:
    """Any output's name but a track's, or with "json" the summary's."""
    suffix = {"nucleotides": "fna", "genbank": "gbk"}.get(output, output)
    ending = "proteins.faa" if output == "proteins" else f"{task.infix}.{suffix}"
    return f"{file_stem(sample)}.{ending}"


def sample_name(path: str | PurePath) -> str:
    """The file's name without its sequence and compression suffixes."""
    name = PurePath(path).name
    return "stdin" if str(path) == "-" else _SUFFIXES.sub("", name) or name


def file_stem(sample: str) -> str:
    """A sample's name as the start of a file name, which cannot lead out of its folder."""
    return re.sub(r"[/\x00-\x1f]", lambda match: f"%{ord(match[0]):02X}", sample)


def training_options(mode: str, values: Mapping[str, Any]) -> Options:
    if mode not in TRAINING_MODES:
        raise UsageError(unknown("training mode", mode, TRAINING_MODES))
    task = TASKS[TRAINING_MODES[mode]]
    for name in values.keys() - option_types(task.options):
        if any(name in option_types(other.options) for other in TASKS.values()):
            raise UsageError(f"{name} does not apply in {mode} mode")
    return parse_options(task.options, {**values, "mode": mode} if task.name == "genes" else values)
