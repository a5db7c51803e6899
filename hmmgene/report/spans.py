"""Choosing the region to plot, and reading its features from hmmgene's GFF3."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hmmgene.errors import InputError, UsageError, unknown
from hmmgene.io.annotations.gff_rows import GffRow, GffRows, attribute

DEFAULT_FEATURES = 20
DEFAULT_BASES = 100_000
_MARGIN = 500  # bases on each side of the features that choose a region
_MOST_SUGGESTIONS = 20
_PARTS = ("exon", "CDS", "five_prime_UTR", "three_prime_UTR")
_RANGE = re.compile(r"(?P<contig>.+):(?P<first>[\d,]+)(-|\.\.)(?P<last>[\d,]+)")


class Span(NamedTuple):
    contig: str
    start: int
    end: int


class Drawn(NamedTuple):
    """A transcript, a piece of a broken gene, or a region."""

    row: GffRow
    parts: list[GffRow]  # its exons, CDS and UTRs, if it is spliced


def choose_span(gff3s: list[Path], region: str | None) -> Span:
    """`region` is a contig, a range of one, or the ID or locus tag of a feature."""
    rows = GffRows(gff3s[0], skip={"region", "exon"})
    if region is None:
        return _opening_span(rows)
    match = _RANGE.fullmatch(region.strip())
    contig = match["contig"] if match else region
    for _ in rows:
        if region in rows.lengths or contig in rows.lengths:
            break
    if region in rows.lengths:  # a contig's name may itself look like a range
        return Span(region, 0, rows.lengths[region])
    if not match or contig not in rows.lengths:
        if span := next(_named_spans(gff3s, region), None):
            return span
        known = list(rows.lengths)[:_MOST_SUGGESTIONS]
        raise InputError(gff3s[0], unknown("contig", contig, known))
    first, last = (int("0" + match[side].replace(",", "")) for side in ("first", "last"))
    length = rows.lengths[contig]
    if not 1 <= first <= min(last, length):
        raise UsageError(f"the region must run forwards, from a base between 1 and {length:,}")
    return Span(contig, first - 1, min(last, length))


def features_in(gff3: Path, span: Span) -> list[Drawn]:
    """A gene across the origin is returned a second time, shifted to the contig's start."""
    rows = GffRows(gff3, skip={"gene", "ORF", "transcript"})
    features: list[Drawn] = []
    for row in rows:
        if row.contig != span.contig:
            if span.contig in rows.lengths:
                break
        elif features and row.type in _PARTS and _is_part(row, features[-1].row):
            features[-1].parts.append(row)
        elif "Is_circular=true" not in row.attributes:
            features.append(Drawn(row, []))
    length = rows.lengths.get(span.contig, 0)
    features += [
        Drawn(row._replace(start=row.start - length, end=row.end - length), [])
        for row, _ in features
        if row.end > length
    ]
    return [each for each in features if each.row.start < span.end and each.row.end > span.start]


def _is_part(row: GffRow, transcript: GffRow) -> bool:
    return attribute(row.attributes, "Parent") == attribute(transcript.attributes, "ID")


def _named_spans(gff3s: list[Path], name: str) -> Iterator[Span]:
    for rows in map(GffRows, gff3s):
        for row in rows:
            if name in (attribute(row.attributes, "ID"), attribute(row.attributes, "locus_tag")):
                yield _around(row, row, rows)


def _opening_span(rows: GffRows) -> Span:
    first: list[GffRow] = []
    for row in rows:
        if len(first) == DEFAULT_FEATURES or (first and not _is_near(row, first[0])):
            break
        if "Parent=" not in row.attributes and "Is_circular=true" not in row.attributes:
            first.append(row)
    if not first:
        contig = next(iter(rows.lengths))
        return Span(contig, 0, rows.lengths[contig])
    return _around(first[0], first[-1], rows)


def _around(first: GffRow, last: GffRow, rows: GffRows) -> Span:
    end = min(last.end + _MARGIN, rows.lengths[first.contig])
    return Span(first.contig, max(first.start - _MARGIN, 0), end)


def _is_near(row: GffRow, other: GffRow) -> bool:
    return row.contig == other.contig and row.start - other.start < DEFAULT_BASES
