"""One row for each sample: `summary.tsv`, and the same figures for MultiQC."""

import csv
import html
import json
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hmmgene.io.atomic import atomic_open

Row = dict[str, Any]

_FEWEST_PEERS = 5
_OUTLIER_DEVIATIONS = 3.5  # robust standard deviations from the median
_MAD_TO_DEVIATION = 1.4826


class Sample(NamedTuple):
    name: str
    summaries: dict[str, Any]  # the JSON summaries, by task
    evaluations: dict[str, Any]
    errors: list[str]
    warnings: list[str]


class Column(NamedTuple):
    key: str
    title: str
    digits: int | None  # None for text
    source: str = ""  # a path into the summaries; `any` stands for the sample's first task
    scale: int = 1
    spread: float = 0  # the least deviation of the logarithm; 0 if no value is an outlier
    in_page: bool = True


COLUMNS = (
    Column("sample", "Sample", None),
    Column("status", "Status", None),
    Column("tasks", "Tasks", None, in_page=False),
    Column("contigs", "Contigs", 0, "any.counts.contigs", spread=0.7),
    Column("bases", "Bases", 0, "any.counts.bases", spread=0.05),
    Column("n50", "N50", 0, "any.statistics.n50", in_page=False),
    Column("gc_percent", "GC %", 1, "any.statistics.gc_percent", spread=0.02),
    Column("mode", "Mode", None, "genes.settings.mode", in_page=False),
    Column("gene_model", "Gene model", None, "genes.model", in_page=False),
    Column("genetic_code", "Code", None, "genes.genetic_code"),
    Column("genes", "Genes", 0, "genes.counts.genes", spread=0.05),
    Column("partial_genes", "Partial genes", 0, "genes.counts.partial_genes", in_page=False),
    Column("coding_percent", "Coding %", 1, "genes.statistics.feature_density", 100, 0.02),
    Column("gene_length", "Mean gene length", 0, "genes.statistics.mean_length", spread=0.04),
    Column("gene_probability", "Confidence", 3, "genes.statistics.mean_probability", 1, 0.01),
    Column("gene_recall", "Gene recall", 2, "evaluation.genes.gene.recall", in_page=False),
    Column("gene_precision", "Gene precision", 2, "evaluation.genes.gene.precision", in_page=False),
    Column("gene_f1", "Gene F1", 2, "evaluation.genes.gene.f1", spread=0.01),
    Column("exact_f1", "F1 with starts", 2, "evaluation.genes.exact.f1", in_page=False),
    Column("exon_f1", "Exon F1", 2, "evaluation.genes.exon.f1", spread=0.02),
    Column("cpg_model", "Island model", None, "cpg.model", in_page=False),
    Column("islands", "Islands", 0, "cpg.counts.islands", spread=0.1),
    Column("island_percent", "In islands %", 2, "cpg.statistics.feature_density", 100, 0.1),
    Column("island_length", "Mean island length", 0, "cpg.statistics.mean_length", spread=0.1),
    Column("island_f1", "Island base F1", 2, "evaluation.cpg.base.f1", spread=0.05),
    Column("segments", "Segments", 0, "segment.counts.segments", spread=0.1),
    Column("segment_f1", "Segment base F1", 2, "evaluation.segment.base.f1", spread=0.05),
    Column("outliers", "Outlying values", None, in_page=False),
    Column("warnings", "Warnings", None, in_page=False),
    Column("error", "Error", None, in_page=False),
)  # fmt: skip


def summarise(samples: Sequence[Sample]) -> list[Row]:
    """A row holds no key for a value that the sample lacks."""
    rows = [_row(sample) for sample in samples]
    peers = defaultdict(list)
    for row in rows:
        peers[row["tasks"], row.get("mode")].append(row)
    for group in peers.values():
        for column in COLUMNS:
            if column.spread:
                _mark_outliers([row for row in group if column.key in row], column)
    return rows


def _row(sample: Sample) -> Row:
    sources = sample.summaries | {
        "any": next(iter(sample.summaries.values()), {}),
        "evaluation": {task: result["accuracy"] for task, result in sample.evaluations.items()},
    }
    row: Row = {
        "sample": sample.name,
        "status": "failed" if sample.errors else "ok",
        "tasks": ",".join(sample.summaries),
        "outliers": [],
        "warnings": "; ".join(dict.fromkeys(sample.warnings)),
        "error": "; ".join(dict.fromkeys(sample.errors)),
    }
    for column in COLUMNS:
        value: Any = sources
        for key in column.source.split("."):
            value = value and value.get(key)
        if value not in (None, {}):
            digits = column.digits
            row[column.key] = (
                str(value) if digits is None else round(value * column.scale, digits or None)
            )
    return row


def _mark_outliers(rows: list[Row], column: Column) -> None:
    """On a log scale, with a floor under the spread, which is tiny among isolates of one strain."""
    if len(rows) < _FEWEST_PEERS:
        return
    logarithms = [math.log(max(row[column.key], 1e-3)) for row in rows]
    median = statistics.median(logarithms)
    distances = [abs(logarithm - median) for logarithm in logarithms]
    deviation = max(_MAD_TO_DEVIATION * statistics.median(distances), column.spread)
    for row, distance in zip(rows, distances, strict=True):
        if distance > _OUTLIER_DEVIATIONS * deviation:
            row["outliers"].append(column.key)


def write_summary(rows: Sequence[Row], path: Path) -> None:
    """Always the same columns, so that the tables of several runs can be joined."""
    with atomic_open(path) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(column.key for column in COLUMNS)
        writer.writerows([_cell(row.get(column.key, "")) for column in COLUMNS] for row in rows)


def _cell(value: Any) -> str:
    text = ",".join(value) if isinstance(value, list) else str(value)
    text = text.replace("\t", " ").replace("\r", " ").replace("\n", " ")
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text  # not a formula


def write_multiqc(rows: Sequence[Row], path: Path) -> None:
    shown = [c for c in COLUMNS[1:] if c.in_page and any(c.key in row for row in rows)]
    content = {
        "id": "hmmgene",
        "section_name": "hmmgene",
        "description": "Genes and CpG islands from hidden Markov models.",
        "plot_type": "table",
        "pconfig": {"id": "hmmgene_table", "title": "hmmgene: annotation"},
        "headers": {c.key: {"title": c.title, "format": f"{{:,.{c.digits or 0}f}}"} for c in shown},
        "data": {
            html.escape(row["sample"]): {c.key: row[c.key] for c in shown if c.key in row}
            for row in rows
        },
    }
    with atomic_open(path) as file:
        print(json.dumps(content), file=file)
