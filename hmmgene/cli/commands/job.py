"""`hmmgene job`: one job of the workflow, as its rules call it."""

import argparse
import os
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.workflow import finish, spares, steps
from hmmgene.workflow.jobs import read_job
from hmmgene.workflow.receipts import Receipts

KERNELS = ".snakemake/hmmgene/kernels"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("work", "confirm", "report", "check"))
    parser.add_argument("file", type=Path, help="written by the workflow")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--attempt", type=int, default=1)
    parser.add_argument("--outputs", type=Path, nargs="+", default=[], help="the rule's outputs")


def run(arguments: argparse.Namespace) -> int:
    job, run = read_job(arguments.file)
    results, work_id = Path(run.results), job.works[0].id
    match arguments.action:
        case "check":
            return int(finish.name_failures(job.works, results))
        case "report":
            receipts, work_id = finish.write_reports(job.works, run), "report"
        case "confirm":
            spares.bring_back(receipts := Receipts(results), job.works[0])
        case _:
            if run.on_cluster:  # the nodes share the project's folder, but perhaps no home
                os.environ.setdefault("HMMGENE_CACHE", os.path.abspath(KERNELS))
            receipts = steps.do_all(job, run, arguments.threads, arguments.attempt)
    for output in arguments.outputs:  # a batch has none, so it succeeds whatever its samples do
        _deliver(receipts, work_id, output)
    return 0


def _deliver(receipts: Receipts, work_id: str, output: Path) -> None:
    """Under a storage provider, Snakemake expects an output in a folder of its own."""
    receipt = receipts[work_id]
    if receipt.error:
        raise InputError(work_id, receipt.error)
    files = {Path(name).name: receipts.results / name for name in receipt.files}
    if output.name not in files:
        raise InputError(output, f"is not among the sample's files: {', '.join(files)}")
    if not output.exists():
        spares.link_or_copy(files[output.name], output)
