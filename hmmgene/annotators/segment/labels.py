"""An annotation as a label for each base."""

import logging
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.errors import InputError
from hmmgene.evaluate.inputs import FeatureFile
from hmmgene.io.annotations.gff_rows import GffRows, attribute
from hmmgene.io.annotations.intervals import merge_intervals, read_bed_rows, require_shared_contigs
from hmmgene.sequence.dna import Contigs

MAX_LABELS = 64
UNNAMED, CODING = "region", "coding"
OUTSIDE, DISPUTED = MAX_LABELS, MAX_LABELS + 1  # codes, after those of the names


class _Row(NamedTuple):
    contig: str
    start: int
    end: int
    name: str
    line: int


class BaseLabels(NamedTuple):
    names: list[str]
    contigs: Contigs  # those that the annotation mentions
    codes: NDArray[np.uint8]


def read_labels(path: Path, contigs: Contigs, source: str, known: list[str]) -> BaseLabels:
    """`known` are names that a model has, and that therefore are no mere identifiers."""
    rows = _rows(path)
    if not rows:
        raise InputError(path, "has no regions to learn from")
    names = list(dict.fromkeys(row.name for row in rows))
    if not set(names) <= set(known) and _are_identifiers(names, len(rows)):
        logging.getLogger("hmmgene").info("names in %s identify rows, so all share one label", path)
        names, rows = [UNNAMED], [row._replace(name=UNNAMED) for row in rows]
    mentioned = dict.fromkeys(row.contig for row in rows)
    require_shared_contigs(path, mentioned, source, contigs.names)
    kept = [index for index, name in enumerate(contigs.names) if name in mentioned]
    if left_out := len(contigs) - len(kept):
        logging.getLogger("hmmgene").warning("contigs with no row, left out: %d", left_out)
        contigs = Contigs.from_arrays([contigs.names[i] for i in kept], [contigs[i] for i in kept])
    return BaseLabels(names, contigs, _paint(path, rows, names, contigs))


def _rows(path: Path) -> list[_Row]:
    file = FeatureFile(path)
    if file.is_bed:
        beds = read_bed_rows(path, file.lines)
        return [
            _Row(*bed[:3], "".join(bed.extra[:1]).strip(".") or UNNAMED, bed.line) for bed in beds
        ]
    gff = list(GffRows(path, lines=file.lines))
    if coding := [row for row in gff if row.type == "CDS"]:
        return [_Row(row.contig, row.start, row.end, CODING, row.line) for row in coding]
    return [
        _Row(
            row.contig, row.start, row.end, attribute(row.attributes, "Name") or row.type, row.line
        )
        for row in gff
        if row.type not in ("region", "chromosome") or row.start
    ]


def _are_identifiers(names: list[str], rows: int) -> bool:
    """Such as island_1, island_2, ..., or gene names: too many, or numbered and never repeated."""
    if len(names) > MAX_LABELS:
        return True
    return len(names) > max(2, rows // 2) and len({re.sub(r"\d+", "", name) for name in names}) == 1


def _paint(path: Path, rows: list[_Row], names: list[str], contigs: Contigs) -> NDArray[np.uint8]:
    index_of, spans = {name: index for index, name in enumerate(contigs.names)}, defaultdict(list)
    if len(index_of) < len(contigs):
        raise InputError(path, "cannot tell apart contigs that have the same name in two inputs")
    offsets = contigs.offsets.tolist()
    for contig, start, end, name, line in rows:
        if (index := index_of.get(contig)) is None:
            continue
        first, length = offsets[index], offsets[index + 1] - offsets[index]
        if end > length:
            if name != CODING or start >= length or end - start > length:
                raise InputError(path, f"the row ends after {contig}, of {length:,} bases", line)
            spans[name].append((first, first + end - length))  # a gene across the origin
        spans[name].append((first + start, first + min(end, length)))
    codes = np.full(len(contigs.bases), OUTSIDE, np.uint8)
    for name, pairs in spans.items():
        for start, end in merge_intervals(np.array(sorted(pairs))).tolist():
            stretch = codes[start:end]
            stretch[:] = np.where(stretch == OUTSIDE, np.uint8(names.index(name)), DISPUTED)
    return codes
