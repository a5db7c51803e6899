"""A figure of one region: each task's features above its posterior tracks."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from hmmgene.errors import InputError, UsageError, unknown
from hmmgene.io.annotations.gff_rows import GffRow, GffRows, attribute
from hmmgene.io.text import open_text
from hmmgene.report.tracks import read_means, track_files
from hmmgene.running.outputs import file_name
from hmmgene.running.tasks import TASKS

DEFAULT_FEATURES = 20
DEFAULT_BASES = 100_000
_PIXELS = 2000  # a longer region is averaged down to this many steps
_MOST_LABELS = 40
_COLOURS = {1: "#2b6cb0", -1: "#c2500f", 0: "#2f855a"}  # by strand
_TRACK_STRANDS = {"coding.forward": 1, "coding.reverse": -1}
_RANGE = re.compile(r"(?P<contig>.+):(?P<first>[\d,]+)(-|\.\.)(?P<last>[\d,]+)")


class Span(NamedTuple):
    contig: str
    start: int
    end: int


def plot_region(sample: Path, region: str | None) -> Figure:
    """`sample` is a folder of results and a sample's name, or any GFF3 file of that sample."""
    stem = sample.name
    if sample.is_file():
        stem = re.sub(r"\.(genes|cpg|segments)\.\w+$", "", stem)
    features: dict[str, list[GffRow]] = {}
    tracks: dict[str, dict[str, str]] = {}
    span = None
    for task in TASKS.values():
        if (gff3 := sample.with_name(file_name(task, stem, "gff3"))).exists():
            span = span or _choose_span(gff3, region)
            features[task.noun] = _features(gff3, span)
            tracks[task.noun] = track_files(_summary(gff3.with_suffix(".json")))
    if not span:
        raise InputError(sample, "no GFF3 results; name a folder and a sample, as in results/ecoli")

    panels = sum(1 + len(files) for files in tracks.values())
    figure = Figure((12, 0.8 + 1.05 * panels), dpi=150, layout="constrained")
    axes = iter(np.atleast_1d(figure.subplots(panels, sharex=True)))
    for noun, rows in features.items():
        _draw_features(last := next(axes), noun, rows)
        for name, file in tracks[noun].items():
            _draw_track(last := next(axes), name, sample.with_name(file), span)
    last.set_xlim(span.start, span.end)
    last.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    last.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    figure.suptitle(f"{stem}   {span.contig}:{span.start + 1:,}-{span.end:,}", parse_math=False)
    return figure


def _summary(path: Path) -> dict[str, Any]:
    with open_text(path) as file:
        try:
            summary = json.load(file)
            return {"sample": summary["sample"], "files": summary["files"]}
        except (ValueError, KeyError, TypeError):
            raise InputError(path, "not a summary that hmmgene wrote") from None


def _choose_span(gff3: Path, region: str | None) -> Span:
    rows = GffRows(gff3, skip={"region", "mRNA", "exon"})
    if region is None:
        return _opening_span(rows)
    match = _RANGE.fullmatch(region.strip())
    names = (region, match["contig"] if match else region)  # a contig's name may hold a colon
    for _ in rows:
        if names[0] in rows.lengths or names[1] in rows.lengths:
            break
    if region in rows.lengths:
        return Span(region, 0, rows.lengths[region])
    if not match or names[1] not in rows.lengths:
        raise InputError(gff3, unknown("contig", names[1], list(rows.lengths)[:20]))
    first, last = (int("0" + match[side].replace(",", "")) for side in ("first", "last"))
    length = rows.lengths[names[1]]
    if not 1 <= first <= min(last, length):
        raise UsageError(f"the region must run forwards, from a base between 1 and {length:,}")
    return Span(names[1], first - 1, min(last, length))


def _opening_span(rows: GffRows) -> Span:
    first: list[GffRow] = []
    for row in rows:
        if len(first) == DEFAULT_FEATURES or (first and not _is_near(row, first[0])):
            break
        first += [] if "Parent=" in row.attributes else [row]
    if not first:
        contig = next(iter(rows.lengths))
        return Span(contig, 0, rows.lengths[contig])
    contig, margin = first[0].contig, 500
    end = min(first[-1].end + margin, rows.lengths[contig])
    return Span(contig, max(first[0].start - margin, 0), end)


def _is_near(row: GffRow, other: GffRow) -> bool:
    return row.contig == other.contig and row.start - other.start < DEFAULT_BASES


def _features(gff3: Path, span: Span) -> list[GffRow]:
    rows, found = GffRows(gff3, skip={"mRNA", "exon", "ORF"}), []
    for row in rows:
        if row.contig == span.contig and "Is_circular=true" not in row.attributes:
            length = rows.lengths[span.contig]  # a gene across the origin shows at both ends
            for shift in (0, length):
                if row.start - shift < span.end and row.end - shift > span.start:
                    found.append(row._replace(start=row.start - shift, end=row.end - shift))
        elif row.contig != span.contig and span.contig in rows.lengths:
            break
    return found


def _draw_features(axes: Axes, noun: str, rows: Sequence[GffRow]) -> None:
    """One lane for each strand or state. A paler box is a less probable feature."""
    lanes: dict[str, list[GffRow]] = {"+": [], "\N{MINUS SIGN}": []} if noun == "genes" else {}
    for row in rows:
        lane = {1: "+", -1: "\N{MINUS SIGN}"}.get(row.strand, "")
        lanes.setdefault(lane or attribute(row.attributes, "Name") or "", []).append(row)
    for level, members in enumerate(lanes.values()):
        spliced = [(row.start, row.end - row.start) for row in members if row.type == "gene"]
        axes.broken_barh(spliced, (level - 0.015, 0.03), color="grey")  # shows as the introns
        boxes = [row for row in members if row.type != "gene"]
        axes.broken_barh(
            [(row.start, row.end - row.start) for row in boxes],
            (level - 0.22, 0.44),
            facecolors=[(_COLOURS[row.strand], 0.7 * (row.score or 0)) for row in boxes],
            edgecolors=[_COLOURS[row.strand] for row in boxes],
            linewidth=0.6,
        )
        for row in boxes if len(rows) <= _MOST_LABELS else ():
            middle = (row.start + row.end) / 2
            axes.text(middle, level - 0.27, f"{row.score:.2f}", size=7, ha="center", clip_on=True)
    axes.set_yticks(range(len(lanes)), list(lanes), parse_math=False)
    axes.set_ylim(max(len(lanes), 1) - 0.6, -0.7)
    axes.tick_params(left=False)
    _label(axes, noun)


def _draw_track(axes: Axes, name: str, path: Path, span: Span) -> None:
    means = read_means(path, *span, min(span.end - span.start, _PIXELS))
    edges = np.linspace(span.start, span.end, len(means) + 1)
    axes.stairs(means, edges, fill=True, color=_COLOURS[_TRACK_STRANDS.get(name, 0)])
    axes.set_ylim(0, 1.05)
    _label(axes, f"P({name})")


def _label(axes: Axes, text: str) -> None:
    axes.set_ylabel(text, rotation=0, ha="right", va="center", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
