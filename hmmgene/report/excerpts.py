"""The part of a sample's files that the report carries, as a page on disk may read no others."""

import base64
import gzip
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hmmgene.io.text import read_lines
from hmmgene.report.tracks import Spans, read_runs

EXCERPT_SAMPLES = 20
EXCERPT_BASES = 3_000_000  # for all samples together
EXCERPT_TRACK_BYTES = 600_000  # likewise; a track that changes at every base gets fewer bases
_MOST_CONTIGS = 1000  # likewise
_MARGIN = 1000  # bases before the first feature
_REGION_LINE = "##sequence-region"


def excerpt(files: Mapping[str, Path], bases: int, share: float) -> dict[str, Any] | None:
    """`files` are by their names in the genome view, a GFF3 first. The sample has `bases` bases.

    Returns each file's text, packed, and the span that it covers in each contig.
    """
    track_bytes = sum(file.stat().st_size for file in files.values() if file.suffix != ".gff3")
    room = share * min(EXCERPT_BASES, bases * EXCERPT_TRACK_BYTES / (track_bytes + 1))
    first_gff3 = next(iter(files.values()))
    spans = _first_spans(first_gff3, int(room) + _MARGIN, int(share * _MOST_CONTIGS), bases)
    texts = {}
    for name, file in files.items():
        text = _rows_within(file, spans) if file.suffix == ".gff3" else _bedgraph(file, spans)
        texts[name] = base64.b64encode(gzip.compress(text.encode(), 3, mtime=0)).decode()
    held = sum(end - start for start, end in spans.values())
    # A list, since a contig may be named like a property of JavaScript's objects.
    return {"bases": held, "spans": list(spans.items()), "texts": texts} if spans else None


def _first_spans(gff3: Path, room: int, most_contigs: int, bases: int) -> Spans:
    """About `room` bases, from the first feature on. Empty contigs are taken only if all fit."""
    spans: dict[str, tuple[int, int]] = {}
    fits, contig, length = bases <= room, "", 0
    for _, line in read_lines(gff3):
        if line.startswith(_REGION_LINE):
            if room <= 0 or len(spans) == most_contigs:
                break
            _, escaped, _, last = line.split()
            contig, length = unquote(escaped), int(last)
            if fits:
                spans[contig] = 0, length
        elif contig and contig not in spans and _is_feature(line):
            first = int(line.split("\t", 4)[3])
            start = max(first - _MARGIN, 0) if length > room else 0
            spans[contig] = start, min(start + room, length)
            room -= length - start
            if room <= 0:
                break
    return spans


def _rows_within(gff3: Path, spans: Spans) -> str:
    """A gene that begins within its contig's span is taken whole."""
    rows, unseen, span = [], set(spans), None
    for _, line in read_lines(gff3):
        if line.startswith(_REGION_LINE):
            if not unseen:
                break
            contig = unquote(line.split()[1])
            unseen.discard(contig)
            if span := spans.get(contig):
                rows.append(line)
        elif span and _is_feature(line):
            if ";Parent=" in line or "\tParent=" in line or int(line.split("\t", 4)[3]) <= span[1]:
                rows.append(line)
            elif unseen:
                span = None
            else:
                break
    return "".join(f"{row}\n" for row in rows)


def _is_feature(line: str) -> bool:
    return not line.startswith("#") and "Is_circular=true" not in line


def _bedgraph(track: Path, spans: Spans) -> str:
    rows = []
    for contig, runs in read_runs(track, spans).items():
        shown = zip(*(column[runs.values > 0].tolist() for column in runs), strict=True)
        rows += [f"{contig}\t{start}\t{end}\t{value:.2f}\n" for start, end, value in shown]
    return "".join(rows)
