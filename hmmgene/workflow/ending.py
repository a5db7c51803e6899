"""What the main process does as it exits, since a module cannot have an `onerror` handler."""

import subprocess
from collections.abc import Sequence

from hmmgene.workflow import spares
from hmmgene.workflow.finish import record_as_done
from hmmgene.workflow.jobs import Job, Run, write_job
from hmmgene.workflow.overwrites import listed_files
from hmmgene.workflow.plan import Plan
from hmmgene.workflow.receipts import Receipts
from hmmgene.workflow.work import Work


def accept_files(works: Sequence[Work], receipts: Receipts, run: Run) -> None:
    """After `--touch`: whatever is there counts as up to date."""
    for work in works:
        names = work.files().certain
        if all((receipts.results / name).exists() for name in names):
            listed = listed_files(receipts.results / names[-1]) if work.kind == "annotate" else []
            present = [name for name in listed if (receipts.results / name).exists()]
            record_as_done(work, list(dict.fromkeys([*present, *names])), receipts, run)


def conclude(
    plan: Plan, declared: Sequence[Work], run: Run, command: Sequence[str], job_file: str
) -> None:
    """If a plain job failed, Snakemake has run neither `report` nor `check`, so they run here.

    `declared` is the work whose files Snakemake was asked for, perhaps with the report.
    """
    receipts = Receipts(plan.receipts.results)
    for work in declared:
        spares.release(receipts, work)
    if plan.report not in declared:
        if failed := [work for work in declared if has_failed(work, receipts, run)]:
            write_job(job_file, Job(failed), run)
            subprocess.run([*command, "job", "check", job_file], check=False)
    elif _lacks_report(plan, receipts, run):
        write_job(job_file, Job(list(plan.works.values())), run)
        for action in ("report", "check"):
            subprocess.run([*command, "job", action, job_file], check=False)


def has_failed(work: Work, receipts: Receipts, run: Run) -> bool:
    """In this run, and for a recorded cause."""
    receipt = receipts[work.id]
    return receipt.run == run.name and bool(receipt.error) and not receipt.unfinished


def _lacks_report(plan: Plan, receipts: Receipts, run: Run) -> bool:
    """Only if the run went as far as it could: it was not interrupted, and it did start."""
    if receipts[plan.report.id].run == run.name:
        return False
    stale = [work for work in plan.works.values() if work.id in plan.stale]
    blocked: set[str] = set()
    for work in stale:
        receipt = receipts[work.id]
        has_run = receipt.run == run.name and not receipt.unfinished
        may_be_waiting = work.id in plan.follows_rules or blocked.intersection(work.needs)
        if has_failed(work, receipts, run) or (may_be_waiting and not has_run):
            blocked.add(work.id)
        elif not has_run and not receipts.is_done(work):
            return False
    return bool(blocked) and any(receipts[work.id].run == run.name for work in stale)
