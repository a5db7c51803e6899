"""`hmmgene job`: one step of the workflow, as its rules call it."""

import argparse
import json
import os
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.workflow.work import Work, read_receipt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("work", "report", "check", "confirm"))
    parser.add_argument("file", type=Path, help="written by the workflow")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--attempt", type=int, default=1)


def run(arguments: argparse.Namespace) -> int:
    path = arguments.file
    if arguments.action == "confirm":
        if error := read_receipt(path).error:
            raise InputError(path.stem, error)
        return 0
    plan = json.loads(path.read_text())
    works, results = [Work(*values) for values in plan["works"]], Path(plan["results"])
    if arguments.action == "work":
        if plan["cluster"]:  # the nodes share the project's folder, but perhaps no home
            os.environ.setdefault("HMMGENE_CACHE", str(path.parents[2] / "kernels"))
        from hmmgene.workflow.steps import do_all

        do_all(works, results, plan["run"], plan["forced"], arguments.threads, arguments.attempt)
        return 0

    from hmmgene.workflow import finish

    if arguments.action == "check":
        return int(finish.name_failures(works, results))
    finish.write_reports(works, results)
    finish.tidy(path.parent, results)
    return 0
