"""The files that each task can write, and their names."""

import logging
import re
from collections.abc import Iterable
from typing import NamedTuple

from hmmgene.errors import UsageError, unknown
from hmmgene.options import GeneOptions, Options
from hmmgene.running.settings import split_list
from hmmgene.running.tasks import Task, task_of

_BY_DEFAULT = ("gff3", "bed", "proteins", "nucleotides", "contigs", "tracks")
ON_REQUEST = ("genbank", "embl", "tbl", "prokka", "joined")
OUTPUTS = (*_BY_DEFAULT, "gtf", *ON_REQUEST)
# Stands among the chosen outputs until auto mode has found out what the sample is.
GTF_IF_EUKARYOTE = "gtf-if-eukaryote"

# What follows the sample's name, where that is not the task's infix and the output's name.
_ENDINGS = {
    GTF_IF_EUKARYOTE: "genes.gtf",
    "proteins": "proteins.faa",
    "nucleotides": "genes.fna",
    "joined": "joined.faa",
    "contigs": "contigs.tsv",
    "genbank": "genes.gbk",
    "prokka": "gff",
}
_TRACK_NAMES = {"genes": ("coding.forward", "coding.reverse"), "cpg": ("cpg",)}
_TRACK_SUFFIXES = "bw", "bedGraph.gz"


class JobFiles(NamedTuple):
    """Names within the job's folder, without the tracks of `segment`, which its model names."""

    certain: list[str]  # the summary last
    possible: list[str]  # those that depend on what the sample turns out to be


def task_outputs(task: Task) -> tuple[str, ...]:
    return OUTPUTS if task.name == "genes" else ("gff3", "bed", "tracks")


def choose_outputs(options: Options, wanted: str | Iterable[str] | None = None) -> tuple[str, ...]:
    """The wanted outputs that apply to these options. The JSON summary is always written."""
    possible = task_outputs(task_of(options))
    if wanted is None:
        mode: str = options.mode if isinstance(options, GeneOptions) else ""
        gtf = {"eukaryote": ("gtf",), "auto": (GTF_IF_EUKARYOTE,)}.get(mode, ())
        return (*(output for output in possible if output in _BY_DEFAULT), *gtf)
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


def text_formats(outputs: Iterable[str], mode: str | None) -> list[str]:
    """One name for each text file of these outputs, given the mode that was used."""
    special = {
        "tracks": [],
        "tbl": ["tbl", "fsa"],
        GTF_IF_EUKARYOTE: ["gtf"] if mode == "eukaryote" else [],
    }
    return [name for output in outputs for name in special.get(output, [output])]


def job_files(options: Options, sample: str, outputs: Iterable[str] | None = None) -> JobFiles:
    """The files that a job will or may write. `outputs` is as from `choose_outputs`."""
    task = task_of(options)
    chosen = list(choose_outputs(options) if outputs is None else outputs)
    certain = [file_name(task, sample, name) for name in [*text_formats(chosen, None), "json"]]
    possible = [file_name(task, sample, "gtf")] if GTF_IF_EUKARYOTE in chosen else []
    return JobFiles(certain, possible + (_track_files(task, sample) if "tracks" in chosen else []))


def _track_files(task: Task, sample: str) -> list[str]:
    tracks, stem = _TRACK_NAMES.get(task.name, ()), file_stem(sample)
    return [f"{stem}.{track}.{suffix}" for track in tracks for suffix in _TRACK_SUFFIXES]


def file_name(task: Task, sample: str, output: str) -> str:
    """Any output's name but a track's, or with "json" the summary's."""
    return f"{file_stem(sample)}.{_ENDINGS.get(output) or f'{task.infix}.{output}'}"


def file_stem(sample: str) -> str:
    """A sample's name as the start of a file name, which cannot lead out of its folder."""
    return re.sub(r"[/\x00-\x1f]", lambda match: f"%{ord(match[0]):02X}", sample)
