"""The end of a run: the tables and the report, tidying up, and the verdict."""

import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.io.text import open_text
from hmmgene.report.page import write_page
from hmmgene.report.table import Sample, summarise, write_multiqc, write_summary
from hmmgene.workflow.work import Receipt, Work, read_receipt, receipt_path

_MOST_NAMED = 50

log = logging.getLogger("hmmgene")


def write_reports(works: Sequence[Work], results: Path) -> None:
    samples: dict[str, Sample] = {}
    for work, receipt in _with_receipts(works, results):
        if work.kind == "train":
            continue
        sample = samples.setdefault(work.name, Sample(work.name, {}, {}, [], []))
        sample.warnings.extend(receipt.warnings)
        if receipt.error:
            sample.errors.append(receipt.error)
        else:
            summaries = sample.evaluations if work.kind == "evaluate" else sample.summaries
            summaries[work.task] = _read_json(results / receipt.files[-1])
    rows = summarise(list(samples.values()))
    write_summary(rows, results / "summary.tsv")
    write_multiqc(rows, results / "hmmgene_mqc.json")
    write_page(list(samples.values()), rows, results / "report.html")


def tidy(run: Path, results: Path) -> None:
    """Remove the plans of earlier runs, and the drafts that their killed jobs left."""
    begun = (run / "manifest.json").stat().st_mtime
    plans = [path.parent for path in run.parent.glob("*/manifest.json") if _older(path, begun)]
    drafts = [path for path in results.glob(".hmmgene-*") if _older(path, begun)]
    for folder in plans + drafts:
        shutil.rmtree(folder, ignore_errors=True)


def name_failures(works: Sequence[Work], results: Path) -> bool:
    """Whether there are any."""
    failures = dict.fromkeys(
        f"{'model' if work.kind == 'train' else 'sample'} {work.name} failed: {receipt.error}"
        for work, receipt in _with_receipts(works, results)
        if receipt.error
    )
    for failure in list(failures)[:_MOST_NAMED]:
        log.error("%s", failure)
    if failures:
        table = results / "summary.tsv"
        log.info("failures: %d; see %s. The next run repeats only these.", len(failures), table)
    return bool(failures)


def _with_receipts(works: Sequence[Work], results: Path) -> Iterator[tuple[Work, Receipt]]:
    writers: dict[str, str] = {}
    for work in works:
        receipt = read_receipt(receipt_path(results, work.id))
        for file in receipt.files:  # a segment model's state may be named like another track
            if writers.setdefault(file, work.id) != work.id:
                clash = f"{file} is also a file of {writers[file]}; rename the state or the sample"
                receipt = receipt._replace(error=receipt.error or clash)
        yield work, receipt if receipt.key == work.key else Receipt()


def _read_json(path: Path) -> dict[str, object]:
    with open_text(path) as file:
        try:
            return dict(json.load(file))
        except (ValueError, TypeError):
            raise InputError(path, "damaged; delete it, and the next run makes it again") from None


def _older(path: Path, moment: float) -> bool:
    return path.stat().st_mtime < moment
