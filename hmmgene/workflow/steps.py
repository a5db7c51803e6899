"""Inside a job: doing each piece of work, so that one failure does not stop the rest."""

import contextlib
import json
import logging
import shutil
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

from hmmgene.errors import HmmgeneError
from hmmgene.io.atomic import atomic_open
from hmmgene.running.outputs import file_name, file_stem
from hmmgene.running.run import Job, run_job, train_model
from hmmgene.running.scatter import annotate_part, gather, prepare_model
from hmmgene.running.settings import parse_options
from hmmgene.running.tasks import TASKS
from hmmgene.workflow.work import (
    ATTEMPTS,
    RECEIPTS,
    Receipt,
    Work,
    is_done,
    model_file,
    read_receipt,
    receipt_path,
    write_receipt,
)

_KILLED = "its job was killed, probably for lack of memory or time"

log = logging.getLogger("hmmgene")


def do_all(
    works: Sequence[Work], results: Path, run: str, forced: bool, threads: int, attempt: int
) -> None:
    """A retry skips what is done, and leaves till last the samples that it died on before."""
    receipts = {work.id: read_receipt(receipt_path(results, work.id)) for work in works}
    fatal = {w.name for w in works if receipts[w.id].unfinished and receipts[w.id].run == run}
    for work in sorted(works, key=lambda work: work.name in fatal):
        if work.name in fatal and attempt >= ATTEMPTS:
            log.error("%s: giving up: %s", work.name, _KILLED)
        elif not is_done(results, work, run if forced else None):
            _attempt(work, results, receipts[work.id].files, run, threads)


def _attempt(work: Work, results: Path, old_files: Sequence[str], run: str, threads: int) -> None:
    log.info("%s: %s (%s)", work.name, work.kind, work.task)
    path = receipt_path(results, work.id)
    receipt = Receipt(work.key, run, work.outputs, old_files, _KILLED, unfinished=True)
    write_receipt(path, receipt)
    error = _error_before(work, results)
    files = old_files
    with _collected_warnings() as warnings:
        try:
            files = files if error else _do(work, results, threads)
        except HmmgeneError as refusal:
            error = str(refusal)
        except MemoryError:
            raise  # for Snakemake to try again with more
        except Exception as fault:
            traceback.print_exc()
            error = f"{type(fault).__name__}: {fault}"
    if error:
        log.error("%s: %s", work.name, error)
    for name in {*old_files} - {*files}:  # they would contradict the new ones
        (results / name).unlink(missing_ok=True)
    warnings += [text for need in _needed(work, results) if work.parts for text in need.warnings]
    outcome = {"files": files, "error": error, "warnings": list(dict.fromkeys(warnings))}
    write_receipt(path, receipt._replace(unfinished=False, **outcome))  # type: ignore[arg-type]
    if work.kind == "annotate" and not error:
        shutil.rmtree(results / _scratch(work), ignore_errors=True)


def _needed(work: Work, results: Path) -> list[Receipt]:
    return [read_receipt(receipt_path(results, need)) for need in work.needs]


def _error_before(work: Work, results: Path) -> str | None:
    return next((receipt.error for receipt in _needed(work, results) if receipt.error), None)


def _scratch(work: Work) -> str:
    return f"{RECEIPTS}/{file_stem(work.name)}.{work.task}.parts"


def _do(work: Work, results: Path, threads: int) -> list[str]:
    """Returns the files that were written."""
    task = TASKS[work.task]
    options = parse_options(task.options, work.options)
    sources = [Path(source) for source in work.sources]
    job = Job(work.name, sources[0], options, results, work.outputs)
    model, description = f"{_scratch(work)}/model", f"{_scratch(work)}/description"
    parts = [f"{_scratch(work)}/{part}.pickle" for part in range(work.parts)]
    match work.kind:
        case "train":
            model, annotation = model_file(work.name), work.reference
            labels = Path(annotation) if annotation else None
            report = train_model(sources, results / model, labels, options, threads)
            return [model, _write_json(results, f"{model}.json", report)]
        case "evaluate":
            from hmmgene.evaluate.compare import evaluate

            prediction = results / file_name(task, work.name, "gff3")
            mode = work.options.get("mode", "regions").replace("metagenome", "prokaryote")
            result = evaluate(prediction, str(work.reference), mode)
            return [_write_json(results, f"{work.id}.json", result)]
        case "prepare":
            prepare_model(job, results / model, results / description, threads)
            return [model, description]
        case "part":
            output = results / parts[work.part]
            annotate_part(job, results / model, work.part, work.parts, output, threads)
            return [parts[work.part]]
    if parts:
        summary = gather(job, results / description, [results / part for part in parts])
    else:
        summary = run_job(job, threads)
    return [*summary["files"], file_name(task, work.name, "json")]


def _write_json(results: Path, name: str, value: object) -> str:
    with atomic_open(results / name) as file:
        print(json.dumps(value, indent=2), file=file)
    return name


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
