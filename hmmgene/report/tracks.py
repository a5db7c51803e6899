"""Reading posterior tracks back, for a plot or the report."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from hmmgene.compute.arrays import Floats
from hmmgene.io.text import read_lines
from hmmgene.io.tracks.bigwig import Intervals, open_bigwig, sums_between
from hmmgene.running.outputs import file_stem

Spans = Mapping[str, tuple[int, int]]  # by contig

_SUFFIXES = (".bw", ".bedGraph.gz")


def track_files(summary: Mapping[str, Any]) -> dict[str, str]:
    """The files that a JSON summary lists, by the track's name."""
    return {
        unquote(file.removeprefix(f"{file_stem(summary['sample'])}.").removesuffix(suffix)): file
        for file in summary["files"]
        for suffix in _SUFFIXES
        if file.endswith(suffix)
    }


def read_runs(path: Path, spans: Spans) -> dict[str, Intervals]:
    """The runs of one value that touch each contig's span. They cover every base."""
    if path.suffix != ".bw":
        return _bedgraph_runs(path, spans)
    with open_bigwig(path) as track:
        return {contig: track.intervals(contig, *span) for contig, span in spans.items()}


def read_means(path: Path, contig: str, start: int, end: int, bins: int) -> Floats:
    """The mean in each of `bins` equal steps."""
    if path.suffix == ".bw":
        with open_bigwig(path) as track:
            return track.means(contig, start, end, bins)
    edges = np.linspace(start, end, bins + 1)
    return sums_between(read_runs(path, {contig: (start, end)})[contig], edges) / np.diff(edges)


def read_peaks(path: Path, contig: str, start: int, end: int, bins: int) -> Floats:
    """The highest value in each of `bins` equal steps, so that a short, sure exon stays at 1."""
    runs = read_runs(path, {contig: (start, end)})[contig]
    if not len(runs.values):
        return np.zeros(bins)
    edges = np.linspace(start, end, bins + 1)
    firsts = np.searchsorted(runs.ends, edges[:-1], "right").clip(max=len(runs.values) - 1)
    lasts = np.searchsorted(runs.starts, edges[1:]) - 1
    # reduceat stops short of the next step's first run, which may be this step's last.
    return np.maximum(np.maximum.reduceat(runs.values, firsts), runs.values[lasts])


def _bedgraph_runs(path: Path, spans: Spans) -> dict[str, Intervals]:
    rows: defaultdict[str, list[tuple[int, int, float]]] = defaultdict(list)
    unseen = set(spans)
    for _, line in read_lines(path):
        contig = line[: line.find("\t")]
        if contig in spans:
            unseen.discard(contig)
            _, start, end, value = line.split("\t")
            if int(start) < spans[contig][1] and int(end) > spans[contig][0]:
                rows[contig].append((int(start), int(end), float(value)))
        elif not unseen:
            break
    columns = {contig: np.array(rows[contig]).reshape(-1, 3).T for contig in spans}
    return {
        contig: Intervals(starts.astype(np.int64), ends.astype(np.int64), values)
        for contig, (starts, ends, values) in columns.items()
    }
