"""Reading posterior tracks back, for a plot or the report."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hmmgene.errors import InputError
from hmmgene.io.text import read_lines
from hmmgene.tasks import file_stem

Run = tuple[str, int, int, float]
Spans = Mapping[str, tuple[int, int]]

_SUFFIXES = (".bw", ".bedGraph.gz")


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


def _bigwig_runs(path: Path, spans: Spans) -> Iterator[Run]:
    import pybigtools

    try:
        with pybigtools.open(str(path)) as track:
            for contig, span in spans.items():
                for start, end, value in track.records(contig, *span):
                    yield contig, start, end, value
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
