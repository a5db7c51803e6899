"""The file that tells a job what to do.

The main process plans the run. A cluster job parses the Snakefile again, but reads only its own
file, so it neither visits every sample nor sees a sheet that was edited in the meantime.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from hmmgene.workflow.work import Work


class Run(NamedTuple):
    name: str  # the time of its start, and a random part
    results: str
    on_cluster: bool = False
    spared: Sequence[str] = ()  # names of the inputs that lie among the results


class Input(NamedTuple):
    """A file that a job declares to Snakemake."""

    path: str
    # as is: a file where its path says. stored: one that the default storage provider serves.
    # result: a path within the folder of results.
    place: Literal["as is", "stored", "result"]
    ancient: bool = False  # its time is no reason to run the job


class Job(NamedTuple):
    works: Sequence[Work]
    threads: int = 0  # 0 leaves it to the size of the inputs, once they exist
    inputs: Sequence[Input] = ()
    forced: bool = False
    confirms: bool = False  # an earlier job does the work, and this one declares its files


def write_job(path: str, job: Job, run: Run) -> None:
    Path(path).write_text(json.dumps({"run": run._asdict(), "job": job._asdict()}))


def read_job(path: str | Path) -> tuple[Job, Run]:
    content = json.loads(Path(path).read_bytes())
    job = Job(**content["job"])
    works, inputs = [Work(*each) for each in job.works], [Input(*each) for each in job.inputs]
    return job._replace(works=works, inputs=inputs), Run(**content["run"])
