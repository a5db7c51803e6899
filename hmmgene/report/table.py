"""One row for each sample: `summary.tsv`, and the same figures for MultiQC."""

import csv
import html
import json
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hmmgene.io.atomic import atomic_open
from hmmgene.report.columns import COLUMNS, Column
from hmmgene.running.verdicts import foreign_kind

Row = dict[str, Any]

FEWEST_PEERS = 5
_LEAST_VALUE = 1e-3  # stands for 0, which has no logarithm
_OUTLIER_DEVIATIONS = 3.5  # robust standard deviations from the median
_MAD_TO_DEVIATION = 1.4826
_SOURCES = [(column, column.source.split(".")) for column in COLUMNS]


class Sample(NamedTuple):
    name: str
    summaries: dict[str, Any]  # the JSON summaries, by task
    evaluations: dict[str, Any]
    errors: list[str]
    warnings: list[str]
    folders: dict[str, Path] = {}  # noqa: RUF012 (by task; by default, that of the report)


class Peers(NamedTuple):
    """Samples with the same tasks and mode, among which a value may be an outlier."""

    description: str
    size: int
    medians: dict[str, float]  # of the columns that enough of them have


def summarise(samples: Sequence[Sample]) -> list[Row]:
    """A row holds no key for a value that the sample lacks. Under `peers` it has its group."""
    rows = [_row(sample) for sample in samples]
    groups = defaultdict(list)
    for row in rows:
        groups[row["tasks"], row.get("mode")].append(row)
    for (tasks, mode), group in groups.items():
        description = tasks.replace(",", " and ") + (f" in {mode} mode" if mode else "")
        peers = Peers(description, len(group), {})
        for column in COLUMNS:
            having = [row for row in group if column.key in row] if column.spread else []
            if len(having) >= FEWEST_PEERS:
                peers.medians[column.key] = statistics.median(row[column.key] for row in having)
                _mark_outliers(having, column)
        for row in group:
            row["peers"] = peers
    return rows


def _row(sample: Sample) -> Row:
    sources = sample.summaries | {
        "any": next(iter(sample.summaries.values()), {}),
        "evaluation": {task: result["accuracy"] for task, result in sample.evaluations.items()},
        "contigs": _contig_figures(sample.summaries.get("genes", {})),
    }
    row: Row = {
        "sample": sample.name,
        "status": "failed" if sample.errors else "ok",
        "tasks": ",".join(sample.summaries),
        "outliers": [],
        "warnings": "; ".join(dict.fromkeys(sample.warnings)),
        "error": "; ".join(dict.fromkeys(sample.errors)),
    }
    for column, path in _SOURCES:
        value: Any = sources
        for key in path:
            value = value and value.get(key)
        if value is None or value == {}:
            continue
        if isinstance(value, bool):
            row[column.key] = "yes" if value else "no"
        elif column.digits is None:
            row[column.key] = str(value)
        else:
            row[column.key] = round(value * column.scale, column.digits or None)
    return row


def _contig_figures(summary: Mapping[str, Any]) -> dict[str, float]:
    """Nothing if the options gave every contig its kind, since 0 would then prove nothing."""
    kinds = summary.get("contig_kinds")
    if not kinds:
        return {}
    settings = summary["settings"]
    if len(kinds) == 1 and (settings["mode"] != "auto" or settings["model"] or settings["hints"]):
        return {}
    foreign = kinds.get(foreign_kind(summary), {"contigs": 0, "bases": 0})
    return {
        "foreign": foreign["contigs"],
        "foreign_percent": 100 * foreign["bases"] / summary["counts"]["bases"],
        "organelle": kinds.get("organelle", {"contigs": 0})["contigs"],
    }


def _mark_outliers(rows: list[Row], column: Column) -> None:
    """On a log scale, with a floor under the spread, which is tiny among isolates of one strain."""
    logarithms = [math.log(max(row[column.key], _LEAST_VALUE)) for row in rows]
    median = statistics.median(logarithms)
    distances = [abs(logarithm - median) for logarithm in logarithms]
    deviation = max(_MAD_TO_DEVIATION * statistics.median(distances), column.spread)
    for row, distance in zip(rows, distances, strict=True):
        if distance > _OUTLIER_DEVIATIONS * deviation:
            row["outliers"].append(column.key)


def filled_columns(rows: Sequence[Row]) -> list[Column]:
    """Those in which some sample has a value."""
    keys = set().union(*rows)
    return [column for column in COLUMNS if column.key in keys]


def write_summary(rows: Sequence[Row], path: Path) -> None:
    """Always the same columns, so that the tables of several runs can be joined."""
    keys = [column.key for column in COLUMNS]
    with atomic_open(path) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(keys)
        writer.writerows([_cell(row[key]) if key in row else "" for key in keys] for row in rows)


def _cell(value: str | list[str] | float) -> str | float:
    if not isinstance(value, str | list):
        return value
    text = value if isinstance(value, str) else ",".join(value)
    text = text.replace("\t", " ").replace("\r", " ").replace("\n", " ")
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text  # not a formula


def write_multiqc(rows: Sequence[Row], path: Path) -> None:
    columns = filled_columns(rows)[1:]  # the sample's name is each row's key
    shown = [column for column in columns if column.shown == "table" or column.spread]
    content = {
        "id": "hmmgene",
        "section_name": "hmmgene",
        "description": "Genes and CpG islands from hidden Markov models.",
        "plot_type": "table",
        "pconfig": {"id": "hmmgene_table", "title": "hmmgene: annotation"},
        "headers": {
            column.key: {
                "title": column.title,
                "description": column.meaning,
                "format": f"{{:,.{column.digits or 0}f}}",
            }
            for column in shown
        },
        "data": {
            html.escape(row["sample"]): {c.key: row[c.key] for c in shown if c.key in row}
            for row in rows
        },
    }
    with atomic_open(path) as file:
        print(json.dumps(content), file=file)
