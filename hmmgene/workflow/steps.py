"""Inside a job: doing each piece of work, so that one failure does not stop the rest."""

import contextlib
import json
import logging
import shutil
import traceback
from collections.abc import Iterator
from pathlib import Path

from hmmgene.errors import HmmgeneError, InputError
from hmmgene.io.atomic import STAGE_MARK, atomic_open
from hmmgene.running.outputs import file_name, file_stem
from hmmgene.running.settings import parse_options
from hmmgene.running.tasks import TASKS
from hmmgene.workflow import spares
from hmmgene.workflow.jobs import Job, Run
from hmmgene.workflow.receipts import RECEIPTS, Receipt, Receipts, input_versions
from hmmgene.workflow.work import ATTEMPTS, Work, digest, evaluation_id, model_file

_KILLED = "its job was killed, probably for lack of memory or time"
_CHANGED = "changed during the run; run again once it is complete"

log = logging.getLogger("hmmgene")


def do_all(job: Job, run: Run, threads: int, attempt: int) -> Receipts:
    """A retry skips what is settled, and leaves till last the samples that it died on before."""
    receipts = Receipts(Path(run.results))
    tried = {work.id for work in job.works if receipts[work.id].run == run.name}
    fatal = {work.name for work in job.works if work.id in tried and receipts[work.id].unfinished}
    for work in sorted(job.works, key=lambda work: work.name in fatal):
        spares.bring_back(receipts, work)
        receipt = receipts[work.id]
        if work.id in tried and not receipt.unfinished:
            continue
        if work.id in tried and attempt >= ATTEMPTS:
            log.error("%s: giving up: %s", work.name, _KILLED)
            _remove_drafts(work, receipts.results)
            receipts[work.id] = receipt._replace(unfinished=False)
        elif job.forced or not receipts.is_done(work):
            _attempt(work, receipts, run, threads)
    return receipts


def _attempt(work: Work, receipts: Receipts, run: Run, threads: int) -> None:
    log.info("%s: %s (%s)", work.name, work.kind, work.task)
    results, earlier = receipts.results, receipts[work.id]
    if earlier.unfinished:
        _remove_drafts(work, results)
    versions = receipts.versions(work)
    receipt = Receipt(work.key, run.name, work.outputs, versions, earlier.files, _KILLED, True)
    receipts[work.id] = receipt

    error = next((receipts[need].error for need in work.needs if receipts[need].error), None)
    files = {} if work.kind == "evaluate" else earlier.files  # which a failure leaves as they are
    with _collected_warnings() as warnings, _marking_drafts(work):
        try:
            if not error:
                _require_same_inputs(work, receipts)
                files = receipts.describe(_do(work, run, threads))
                _require_same_inputs(work, receipts)
        except HmmgeneError as refusal:
            error = str(refusal)
        except MemoryError:
            raise  # for Snakemake to try again with more
        except Exception as fault:
            traceback.print_exc()
            error = f"{type(fault).__name__}: {fault}"
    if error:
        log.error("%s: %s", work.name, error)

    for name in earlier.files.keys() - files.keys():  # they would contradict the new ones
        (results / name).unlink(missing_ok=True)
    if work.parts:
        warnings += [text for need in work.needs for text in receipts[need].warnings]
    receipts[work.id] = receipt._replace(
        files=files, error=error, unfinished=False, warnings=list(dict.fromkeys(warnings))
    )
    if spares.spare_folder(results, work.id).exists():
        spares.keep(receipts, work)
    if work.kind == "annotate" and files is not earlier.files:
        receipts.discard(evaluation_id(work))
        (results / f"{evaluation_id(work)}.json").unlink(missing_ok=True)
        shutil.rmtree(results / _scratch(work), ignore_errors=True)


def _require_same_inputs(work: Work, receipts: Receipts) -> None:
    """All steps of a scattered sample must have read one version of each input."""
    steps = [work.id, *(need for need in work.needs if need.startswith(_parts_id(work)))]
    for path, version in input_versions(work).items():
        if any(receipts[step].read.get(path) != version for step in steps):
            raise InputError(path, _CHANGED)


def _do(work: Work, run: Run, threads: int) -> list[str]:
    """Returns the files that were written."""
    # A job that finds its work done need not wait for these imports.
    from hmmgene.running import run as running
    from hmmgene.running.scatter import annotate_part, gather, prepare_model

    task, results = TASKS[work.task], Path(run.results)
    if work.kind == "evaluate":
        return [_write_json(results, f"{work.id}.json", _evaluate(work, results))]
    use = f"train {work.options.get('mode', work.task)}" if work.kind == "train" else ""
    options = parse_options(task.options, work.options, use)
    sources = [Path(source) for source in work.sources]
    if work.kind == "train":
        model = model_file(work.name)
        annotation = Path(work.reference) if work.reference else None
        report = running.train_model(sources, results / model, annotation, options, threads)
        return [model, _write_json(results, f"{model}.json", report)]

    spared = [results / name for name in run.spared]
    job = running.Job(work.name, sources[0], options, results, work.outputs, spared)
    model, description = f"{_scratch(work)}/model", f"{_scratch(work)}/description"
    parts = [f"{_scratch(work)}/{part}.pickle" for part in range(work.parts)]
    if work.kind == "prepare":
        prepare_model(job, results / model, results / description, threads)
        return [model, description]
    if work.kind == "part":
        output = results / parts[work.part]
        annotate_part(job, results / model, work.part, work.parts, output, threads)
        return [parts[work.part]]
    if parts:
        summary = gather(job, results / description, [results / part for part in parts])
    else:
        summary = running.run_job(job, threads)
    return [*summary["files"], file_name(task, work.name, "json")]


def _evaluate(work: Work, results: Path) -> object:
    from hmmgene.evaluate.compare import evaluate

    task, mode = TASKS[work.task], "regions"
    if work.task == "genes":  # in auto mode, only the summary knows what the sample is
        summary = json.loads((results / file_name(task, work.name, "json")).read_bytes())
        mode = "eukaryote" if summary["mode"] == "eukaryote" else "prokaryote"
    return evaluate(results / file_name(task, work.name, "gff3"), str(work.reference), mode)


def _scratch(work: Work) -> str:
    return f"{RECEIPTS}/{_parts_id(work)}"


def _parts_id(work: Work) -> str:
    return f"{file_stem(work.name)}.{work.task}.parts"


def _write_json(results: Path, name: str, value: object) -> str:
    with atomic_open(results / name) as file:
        print(json.dumps(value, indent=2), file=file)
    return name


@contextlib.contextmanager
def _marking_drafts(work: Work) -> Iterator[None]:
    token = STAGE_MARK.set(digest(work.id))
    try:
        yield
    finally:
        STAGE_MARK.reset(token)


def _remove_drafts(work: Work, results: Path) -> None:
    """Only those that a killed job of this work left. Others may belong to a running command."""
    for folder in (results, results / "models"):
        for drafts in folder.glob(f".hmmgene-{digest(work.id)}*"):
            shutil.rmtree(drafts, ignore_errors=True)


@contextlib.contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """For the summary table, since nobody reads the logs of 10,000 samples."""
    warnings: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield warnings
    finally:
        log.removeFilter(note)
