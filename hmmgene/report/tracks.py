"""Reading posterior tracks back, for a plot or the report."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hmmgene.errors import InputError
from hmmgene.io.text import read_lines
from hmmgene.running.outputs import file_stem

Run = tuple[str, int, int, float]
Spans = Mapping[str, tuple[int, int]]

_SUFFIXES = (".bw", ".bedGraph.gz")
_LONGEST_EXACT = 500_000


def track_files(summary: Mapping[str, Any]) -> dict[str, str]:
    """The files that a JSON summary lists, by the track's name."""
    return {
        unquote(file.removeprefix(f"{file_stem(summary['sample'])}.").removesuffix(suffix)): file
        for file in summary["files"]
        for suffix in _SUFFIXES
        if file.endswith(suffix)
    }


def read_runs(path: Path, spans: Spans) -> Iterator[Run]:
    """The runs of one value that touch each contig's span."""
    return _bigwig_runs(path, spans) if path.suffix == ".bw" else _bedgraph_runs(path, spans)


def read_means(path: Path, contig: str, start: int, end: int, bins: int) -> Any:
    """The mean in each of `bins` equal steps, as an array."""
    import numpy as np

    if path.suffix == ".bw" and end - start > _LONGEST_EXACT:
        with _open_bigwig(path) as track:  # from its stored summaries, without reading every run
            return track.values(contig, start, end, bins=bins, fillna=0)
    runs = [run[1:] for run in read_runs(path, {contig: (start, end)})]
    starts, ends, values = np.array(runs or [(start, end, 0)]).T
    area = np.cumsum(np.append(0, (ends - starts) * values))  # the runs cover every base
    edges = np.linspace(start, end, bins + 1)
    return np.diff(np.interp(edges, np.append(starts[0], ends), area)) / np.diff(edges)


def _bigwig_runs(path: Path, spans: Spans) -> Iterator[Run]:
    with _open_bigwig(path) as track:
        for contig, span in spans.items():
            for start, end, value in track.records(contig, *span):
                yield contig, start, end, value


@contextlib.contextmanager
def _open_bigwig(path: Path) -> Iterator[Any]:
    import pybigtools

    try:
        with pybigtools.open(str(path)) as track:
            yield track
    except Exception as error:  # pybigtools raises many unrelated types
        raise InputError(path, f"cannot read this bigWig: {error}") from None


def _bedgraph_runs(path: Path, spans: Spans) -> Iterator[Run]:
    unseen = set(spans)
    for _, line in read_lines(path):
        contig = line[: line.find("\t")]
        if contig in spans:
            unseen.discard(contig)
            _, start, end, value = line.split("\t")
            if int(start) < spans[contig][1] and int(end) > spans[contig][0]:
                yield contig, int(start), int(end), float(value)
        elif not unseen:
            return
