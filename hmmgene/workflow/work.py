"""Pieces of work: what a configuration asks for, and what a job is given to do."""

import functools
import hashlib
import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from hmmgene._version import __version__
from hmmgene.running.outputs import JobFiles, file_stem, job_files
from hmmgene.running.tasks import TASKS

ATTEMPTS = 4  # of a job that dies
REPORT_FILES = ("summary.tsv", "report.html", "hmmgene_mqc.json")


class Work(NamedTuple):
    """Plain JSON values only, because a file carries it to its job."""

    kind: Literal["train", "annotate", "evaluate", "prepare", "part", "report"]
    id: str  # names the receipt
    key: str  # a hash of the settings and the version that decide the result
    name: str = ""  # of the sample or the model
    task: str = ""
    sources: Sequence[str] = ()
    options: dict[str, Any] = {}  # noqa: RUF012 (never changed)
    outputs: Sequence[str] = ()
    reference: str | None = None  # to evaluate against, or to train on
    inputs: Sequence[str] = ()  # every file of the user's that it reads
    needs: Sequence[str] = ()  # ids of the work whose results it reads
    threads: int = 0  # as the user asked; 0 leaves it to the plan
    part: int = 0
    parts: int = 0  # of a scattered annotation

    def files(self) -> JobFiles:
        """What it will or may write, relative to the folder of results."""
        match self.kind:
            case "annotate":
                certain, possible = _endings(self.task, tuple(self.outputs))
                stem = file_stem(self.name)
                return JobFiles([stem + end for end in certain], [stem + end for end in possible])
            case "train":
                return JobFiles([model_file(self.name), f"{model_file(self.name)}.json"], [])
            case "evaluate":
                return JobFiles([f"{self.id}.json"], [])
        return JobFiles(list(REPORT_FILES) if self.kind == "report" else [], [])


@functools.cache  # a cohort's samples share them
def _endings(task: str, outputs: tuple[str, ...]) -> JobFiles:
    return job_files(TASKS[task].options(), "", outputs)


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps([__version__, *values]).encode()).hexdigest()[:16]


def model_file(name: str) -> str:
    return f"models/{name}.model"


def evaluation_id(annotation: Work) -> str:
    stem = annotation.id.removesuffix(f".{annotation.task}")
    return f"{stem}.{TASKS[annotation.task].infix}.evaluation"


def report_work(works: Sequence[Work]) -> Work:
    key = digest([(work.id, work.key) for work in works])
    return Work("report", "report", key, needs=[work.id for work in works])
