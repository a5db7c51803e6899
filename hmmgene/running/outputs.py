"""The files that each task can write, and their names."""

import logging
import re
from collections.abc import Iterable

from hmmgene.errors import UsageError, unknown
from hmmgene.options import Options
from hmmgene.running.settings import split_list
from hmmgene.running.tasks import Task, is_eukaryote, task_of

OUTPUTS = ("gff3", "gtf", "bed", "proteins", "nucleotides", "tracks", "genbank")
_ON_REQUEST = {"genbank"}


def task_outputs(task: Task) -> tuple[str, ...]:
    return OUTPUTS if task.name == "genes" else ("gff3", "bed", "tracks")


def choose_outputs(options: Options, wanted: str | Iterable[str] | None = None) -> tuple[str, ...]:
    """The wanted outputs that apply to these options. The JSON summary is always written."""
    possible = [o for o in task_outputs(task_of(options)) if o != "gtf" or is_eukaryote(options)]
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


def file_stem(sample: str) -> str:
    """A sample's name as the start of a file name, which cannot lead out of its folder."""
    return re.sub(r"[/\x00-\x1f]", lambda match: f"%{ord(match[0]):02X}", sample)
