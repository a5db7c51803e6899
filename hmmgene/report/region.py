"""A figure of one region: each task's features above its posterior tracks."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from hmmgene.errors import InputError
from hmmgene.io.annotations.gff_rows import GffRow, attribute
from hmmgene.io.text import open_text
from hmmgene.report.spans import Drawn, Span, choose_span, features_in
from hmmgene.report.tracks import read_means, read_peaks, track_files
from hmmgene.running.outputs import file_name
from hmmgene.running.tasks import TASKS

_PIXELS = 2000  # a longer region's tracks are reduced to this many steps
_MOST_LABELS = 40
_LABEL_SPACING = 0.007  # of the figure's width, for each letter
_FORWARD, _REVERSE, _REGION = "#2b6cb0", "#c2500f", "#2f855a"
_COLOURS = {1: _FORWARD, -1: _REVERSE, 0: _REGION}  # by strand
_SPECIAL_COLOURS = {"RNA gene": "#7c3aad", "broken gene": "#d61f69", "CRISPR array": "#0e8a8a"}
_TRACK_COLOURS = {"coding.forward": _FORWARD, "coding.reverse": _REVERSE}
_OPACITY = 0.85  # of a track, and of a sure feature
_STRAND_LANES = {1: "+", -1: "\N{MINUS SIGN}"}

# Sizes of the figure in inches.
_WIDTH, _MARGINS, _TRACK_HEIGHT, _LANE_HEIGHT = 11, 0.8, 0.7, 0.5
# Half-heights of what is drawn, in lanes, and the length of an arrow's tip as a share of the width.
_BOX, _UNTRANSLATED, _TIP = 0.2, 0.1, 0.008

Lane = tuple[str, int]  # a strand or a state, and the rank of an isoform within its gene
Outline = list[tuple[float, float]]


def plot_region(sample: Path, region: str | None) -> Figure:
    """`sample` is a folder of results and a sample's name, or any GFF3 file of that sample."""
    stem = sample.name
    if sample.is_file():
        stem = re.sub(r"\.(genes|cpg|segments)\.\w+$", "", stem)
    named = {task: sample.with_name(file_name(task, stem, "gff3")) for task in TASKS.values()}
    gff3s = {task.noun: path for task, path in named.items() if path.exists()}
    if not gff3s:
        raise InputError(sample, "no GFF3 results; name a folder and a sample, as in results/ecoli")
    span = choose_span(list(gff3s.values()), region)
    lanes = {noun: _in_lanes(noun, features_in(path, span)) for noun, path in gff3s.items()}
    tracks = {noun: track_files(_summary(p.with_suffix(".json"))) for noun, p in gff3s.items()}

    heights = []
    for noun in gff3s:
        heights += [_LANE_HEIGHT * max(len(lanes[noun]), 1), *[_TRACK_HEIGHT] * len(tracks[noun])]
    figure = Figure((_WIDTH, _MARGINS + sum(heights)), dpi=150, layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    unused = iter(panels)
    for noun in gff3s:
        _draw_features(next(unused), noun, lanes[noun], span)
        for name, file in tracks[noun].items():
            read = read_means if noun == "segments" else read_peaks
            values = read(sample.with_name(file), *span, min(span.end - span.start, _PIXELS))
            _draw_track(next(unused), name, values, span)
    panels[-1].set_xlim(span.start, span.end)
    panels[-1].xaxis.set_major_locator(MaxNLocator(8, integer=True))
    panels[-1].xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    title = f"{stem}   {span.contig}:{span.start + 1:,}-{span.end:,}"
    panels[0].set_title(title, loc="left", size=11, parse_math=False)
    _add_key(
        panels[0], [each.row for members in lanes.get("genes", {}).values() for each in members]
    )
    return figure


def _summary(path: Path) -> dict[str, Any]:
    with open_text(path) as file:
        try:
            summary = json.load(file)
            return {"sample": summary["sample"], "files": summary["files"]}
        except (ValueError, KeyError, TypeError):
            raise InputError(path, "not a summary that hmmgene wrote") from None


def _in_lanes(noun: str, features: Sequence[Drawn]) -> dict[Lane, list[Drawn]]:
    """One lane for each strand or state, and another for each further isoform."""
    lanes: dict[Lane, list[Drawn]] = {}
    if noun == "genes":
        lanes = {(name, 0): [] for name in _STRAND_LANES.values()}
    isoforms: Counter[str | None] = Counter()
    for feature in features:
        row, rank = feature.row, 0
        if row.type == "mRNA":
            gene = attribute(row.attributes, "Parent")
            rank = isoforms[gene]
            isoforms[gene] += 1
        state = attribute(row.attributes, "Name") or ""
        name = _STRAND_LANES[row.strand or 1] if noun == "genes" else state
        lanes.setdefault((name, rank), []).append(feature)
    return dict(sorted(lanes.items()))


def _special_kind(row: GffRow) -> str | None:
    if row.type in ("tRNA", "rRNA", "tmRNA"):
        return "RNA gene"
    if row.type == "repeat_region":
        return "CRISPR array"
    return "broken gene" if attribute(row.attributes, "interrupted") else None


def _draw_features(axes: Axes, noun: str, lanes: dict[Lane, list[Drawn]], span: Span) -> None:
    """A paler box is a less probable feature or exon."""
    outlines, faces, edges = [], [], []
    tip = _TIP * (span.end - span.start)
    for level, features in enumerate(lanes.values()):
        spliced = [feature.row for feature in features if feature.parts]
        starts, ends = [row.start for row in spliced], [row.end for row in spliced]
        axes.hlines([level] * len(spliced), starts, ends, "grey", linewidth=0.7, zorder=0)
        for row, parts in features:
            colour = _SPECIAL_COLOURS.get(_special_kind(row) or "", _COLOURS[row.strand])
            # The exons of an mRNA are drawn as their CDS and UTRs.
            boxes = [part for part in parts if part.type != "exon"] or parts or [row]
            for box in boxes:
                holds_3_prime_end = box.end == row.end if row.strand > 0 else box.start == row.start
                outlines.append(_outline(box, level, tip if holds_3_prime_end else 0))
                probability = row.score if box.score is None else box.score
                faces.append(_tint(colour, probability or 0))
                edges.append(colour)
        if sum(map(len, lanes.values())) <= _MOST_LABELS:
            _label_features(axes, features, level, span)
    axes.add_collection(PolyCollection(outlines, facecolors=faces, edgecolors=edges, linewidth=0.6))
    names = [f"{name} t{rank + 1}" if rank else name for name, rank in lanes]
    axes.set_yticks(range(len(lanes)), names, parse_math=False)
    axes.set_ylim(max(len(lanes), 1) - 0.6, -0.65)
    axes.tick_params(left=False, bottom=False)
    axes.spines[["left", "bottom"]].set_visible(False)
    _label(axes, noun)


def _tint(colour: str, probability: float) -> tuple[float, ...]:
    """Mixed with white, since the intron's line would show through a translucent box."""
    return tuple(1 - _OPACITY * probability * (1 - channel) for channel in to_rgb(colour))


def _outline(box: GffRow, level: int, tip: float) -> Outline:
    """A box that comes to a point on its strand's 3' side."""
    half = _UNTRANSLATED if box.type.endswith("UTR") else _BOX
    tail, head = (box.end, box.start) if box.strand < 0 else (box.start, box.end)
    neck = head - box.strand * min(tip, box.end - box.start)
    top, bottom = level - half, level + half
    return [(tail, top), (neck, top), (head, level), (neck, bottom), (tail, bottom)]


def _label_features(axes: Axes, features: Sequence[Drawn], level: int, span: Span) -> None:
    """Each one's probability, and an RNA's product, unless it would run into the label before."""
    free_from = -np.inf
    for row, _ in features:
        product = attribute(row.attributes, "product") if _special_kind(row) == "RNA gene" else ""
        text = f"{(product or '').removesuffix(' ribosomal RNA')} {row.score or 0:.2f}".strip()
        middle = (max(row.start, span.start) + min(row.end, span.end)) / 2
        reach = len(text) * _LABEL_SPACING * (span.end - span.start) / 2
        middle = min(max(middle, span.start + reach), span.end - reach)
        if middle - reach >= free_from:
            free_from = middle + reach
            style: dict[str, Any] = {
                "size": 7.5,
                "ha": "center",
                "color": "#444444",
                "parse_math": False,
            }
            axes.annotate(text, (middle, level - _BOX), (0, 2), textcoords="offset points", **style)


def _add_key(axes: Axes, genes: Sequence[GffRow]) -> None:
    kinds = set(map(_special_kind, genes))
    keys = [Patch(color=c, label=kind) for kind, c in _SPECIAL_COLOURS.items() if kind in kinds]
    if keys:
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        axes.legend(handles=keys, ncols=len(keys), frameon=False, fontsize=9, **place)


def _draw_track(axes: Axes, name: str, values: np.ndarray, span: Span) -> None:
    edges = np.linspace(span.start, span.end, len(values) + 1)
    axes.stairs(values, edges, fill=True, color=_TRACK_COLOURS.get(name, _REGION), alpha=_OPACITY)
    axes.set_ylim(0, 1.05)
    axes.set_yticks([0, 1])
    _label(axes, f"P({name})")


def _label(axes: Axes, text: str) -> None:
    axes.set_ylabel(text, rotation=0, ha="right", va="center", size=9, parse_math=False)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
