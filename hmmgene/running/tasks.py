"""The annotation tasks: their options and their packages."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from hmmgene.errors import UsageError, unknown
from hmmgene.options import CpgOptions, GeneOptions, Options, SegmentOptions, does_not_apply
from hmmgene.running.settings import option_types, parse_options

_SUFFIXES = re.compile(
    r"(\.(fasta|fa|fna|fas|fsa|fsa_nt|ffn|mfa|seq|gb|gbk|gbff|genbank|embl|2bit"
    r"|bedgraph|bg|bdg|bw|bigwig|bedmethyl|bed|(bismark\.)?cov))?"
    r"(\.txt)?(\.(gz|bgz|bz2|xz|zst|zstd))?$",
    re.IGNORECASE,
)


class Task(NamedTuple):
    name: str
    options: type[Options]
    infix: str  # as in {sample}.{infix}.gff3
    noun: str  # what it finds


TASKS = {
    "genes": Task("genes", GeneOptions, "genes", "genes"),
    "cpg": Task("cpg", CpgOptions, "cpg", "islands"),
    "segment": Task("segment", SegmentOptions, "segments", "segments"),
}
TRAINING_MODES = {"prokaryote": "genes", "eukaryote": "genes", "cpg": "cpg", "segment": "segment"}

_TASK_OF = {task.options: task for task in TASKS.values()}


def task_of(options: Options) -> Task:
    return _TASK_OF[type(options)]


def is_eukaryote(options: Options) -> bool:
    return isinstance(options, GeneOptions) and options.mode == "eukaryote"


def sample_name(path: str | PurePath) -> str:
    """The file's name without its sequence and compression suffixes."""
    name = PurePath(path).name
    return "stdin" if str(path) == "-" else _SUFFIXES.sub("", name) or name


def training_options(mode: str, values: Mapping[str, Any]) -> Options:
    if mode not in TRAINING_MODES:
        raise UsageError(unknown("training mode", mode, TRAINING_MODES))
    task, use = TASKS[TRAINING_MODES[mode]], f"train {mode}"
    for name in values.keys() - option_types(task.options):
        if any(name in option_types(other.options) for other in TASKS.values()):
            raise UsageError(does_not_apply(name, use))
    if task.name == "genes":
        values = {**values, "mode": mode}
    return parse_options(task.options, values, use)
