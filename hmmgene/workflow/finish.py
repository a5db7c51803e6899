"""The end of a run: the tables and the report, and the list of failures."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.workflow.jobs import Run
from hmmgene.workflow.receipts import Receipt, Receipts
from hmmgene.workflow.spares import spare_folder
from hmmgene.workflow.work import REPORT_FILES, Work, report_work

_MOST_NAMED = 50
_NOT_RUN = "it was not run, because an earlier job failed"

log = logging.getLogger("hmmgene")


def write_reports(works: Sequence[Work], run: Run) -> Receipts:
    from hmmgene.report.page import write_page
    from hmmgene.report.table import Sample, summarise, write_multiqc, write_summary

    receipts = Receipts(results := Path(run.results))
    samples: dict[str, Sample] = {}
    for work, error in _with_errors(works, receipts):
        if work.kind == "train":
            continue
        sample = samples.setdefault(work.name, Sample(work.name, {}, {}, [], [], {}))
        sample.warnings.extend(receipts[work.id].warnings)
        if error:
            sample.errors.append(error)
            continue
        # Snakemake may be about to delete the files, for a rule that then brings them back.
        name, spare = work.files().certain[-1], spare_folder(results, work.id)
        folder = spare if (spare / name).exists() else results
        if work.kind == "evaluate":
            sample.evaluations[work.task] = _read_json(folder / name)
        else:
            sample.summaries[work.task] = _read_json(folder / name)
            sample.folders[work.task] = folder

    table, page, multiqc = (results / name for name in REPORT_FILES)
    rows = summarise(list(samples.values()))
    write_summary(rows, table)
    write_multiqc(rows, multiqc)
    write_page(list(samples.values()), rows, page)
    record_as_done(report_work(works), REPORT_FILES, receipts, run)
    return receipts


def record_as_done(work: Work, files: Sequence[str], receipts: Receipts, run: Run) -> None:
    versions, warnings = receipts.versions(work), receipts[work.id].warnings
    written = receipts.describe(files)
    receipts[work.id] = Receipt(
        work.key, run.name, work.outputs, versions, written, error=None, warnings=warnings
    )


def name_failures(works: Sequence[Work], results: Path) -> bool:
    """Whether there are any."""
    failures = dict.fromkeys(
        f"{'model' if work.kind == 'train' else 'sample'} {work.name} failed: {error}"
        for work, error in _with_errors(works, Receipts(results))
        if error
    )
    for failure in list(failures)[:_MOST_NAMED]:
        log.error("%s", failure)
    if failures:
        log.info("failures: %d. The next run repeats only these.", len(failures))
    return bool(failures)


def _with_errors(works: Sequence[Work], receipts: Receipts) -> Iterator[tuple[Work, str | None]]:
    """Work that never ran takes the error of the work that it was waiting for."""
    errors: dict[str, str | None] = {}
    writers: dict[str, str] = {}
    for work in works:
        receipt = receipts[work.id]
        error = receipt.error if receipt.key == work.key else _NOT_RUN
        error = next(filter(None, map(errors.get, work.needs)), error)
        for file in receipt.files:  # a segment model's state may be named like another track
            if writers.setdefault(file, work.id) != work.id and not error:
                error = f"{file} is also a file of {writers[file]}; rename the state or the sample"
        errors[work.id] = error
        yield work, error


def _read_json(path: Path) -> dict[str, object]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(path, "missing or damaged; the next run makes it again") from None
