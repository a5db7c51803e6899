"""An annotation as a label for each base, or for each site of a track."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.segment.model import LabelledModel
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.errors import InputError, unknown
from hmmgene.hmm import ModelError
from hmmgene.io.annotations.bed_rows import require_shared_contigs
from hmmgene.io.annotations.feature_file import FeatureFile, FeatureRow
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.intervals import Intervals, as_intervals, merge_intervals, overlapping

MAX_LABELS = 64
UNNAMED, CODING = "region", "coding"
OUTSIDE, DISPUTED = MAX_LABELS, MAX_LABELS + 1  # codes, after those of the names

Codes = NDArray[np.uint8]


class LabelFile:
    """The rows of an annotation. A label's code is its place in `names`."""

    def __init__(self, path: Path, known: Collection[str]) -> None:
        """`known` are names that a model has, and that therefore are no mere identifiers."""
        self.path, rows = path, FeatureFile(path).regions(None)
        if not rows:
            raise InputError(path, "has no regions to learn from")
        labels = [CODING if row.type == "CDS" else row.name or row.type or UNNAMED for row in rows]
        self.names = list(dict.fromkeys(labels))
        if not set(self.names) <= set(known) and _are_identifiers(self.names, len(rows)):
            message = "names in %s identify rows, so all share one label"
            logging.getLogger("hmmgene").info(message, path)
            self.names, labels = [UNNAMED], [UNNAMED] * len(rows)
        code_of = {name: code for code, name in enumerate(self.names)}
        self._rows: dict[str, list[tuple[int, FeatureRow]]] = defaultdict(list)
        for label, row in zip(labels, rows, strict=True):
            self._rows[row.contig].append((code_of[label], row))

    def mentions(self, contig: str) -> bool:
        return contig in self._rows

    def check_contigs(self, names: list[str], source: str) -> None:
        """Refuse a sample that shares no contig with the rows, and warn of contigs without any."""
        require_shared_contigs(self.path, self._rows, source, names)
        if left_out := sum(not self.mentions(name) for name in names):
            logging.getLogger("hmmgene").warning("contigs with no row, left out: %d", left_out)

    def of_bases(self, contigs: Contigs) -> Codes:
        if len(set(contigs.names)) < len(contigs):
            cause = "cannot tell apart contigs that have the same name in two inputs"
            raise InputError(self.path, cause)
        codes = np.full(len(contigs.bases), OUTSIDE, np.uint8)
        for code, intervals in self._intervals(contigs).items():
            for start, end in intervals.tolist():
                stretch = codes[start:end]
                stretch[:] = np.where(stretch == OUTSIDE, np.uint8(code), DISPUTED)
        return codes

    def of_positions(self, contigs: Contigs, positions: Indices) -> Codes:
        codes = np.full(len(positions), OUTSIDE, np.uint8)
        for code, intervals in self._intervals(contigs).items():
            inside = overlapping(positions, positions + 1, intervals)
            codes[inside] = np.where(codes[inside] == OUTSIDE, np.uint8(code), DISPUTED)
        return codes

    def _intervals(self, contigs: Contigs) -> dict[int, Intervals]:
        """Each label's, merged and in the coordinates of the batch."""
        spans = defaultdict(list)
        places = zip(
            contigs.names, contigs.offsets.tolist(), contigs.lengths.tolist(), strict=False
        )
        for name, first, length in places:
            for code, row in self._rows.get(name, ()):
                # A track may stop short of its contig's end, so there a row may lie beyond it.
                if row.end > length and contigs.has_bases:
                    if row.type != "CDS" or row.start >= length or row.end - row.start > length:
                        cause = f"the row ends after {name}, of {length:,} bases"
                        raise InputError(self.path, cause, row.line)
                    spans[code].append((first, first + row.end - length))  # across the origin
                if row.start < length:
                    spans[code].append((first + row.start, first + min(row.end, length)))
        return {code: merge_intervals(as_intervals(pairs)) for code, pairs in spans.items()}

    def groups(self, codes: Codes) -> list[str]:
        """The labels that a new model needs."""
        rest = "noncoding" if self.names == [CODING] else "background"
        needs_rest = rest not in self.names and (codes == OUTSIDE).any()
        return [*self.names, rest] if needs_rest else self.names

    def allowed(self, model: LabelledModel) -> Flags:
        """(codes, states). Outside the rows, the states that no row names, or all if none."""
        members, allowed = model.tracks(), np.zeros((DISPUTED + 1, len(model.states)), np.bool_)
        for code, name in enumerate(self.names):
            if name not in members:
                cause = unknown("name", name, members)
                raise ModelError(f"rows must name a state or label: {cause}")
            allowed[code, members[name]] = True
        unnamed = ~allowed.any(axis=0)
        if not unnamed.any() and "background" in self.names:
            unnamed = allowed[self.names.index("background")]
        allowed[OUTSIDE] = unnamed if unnamed.any() else True
        allowed[DISPUTED] = True
        return allowed


def _are_identifiers(names: list[str], rows: int) -> bool:
    """Such as island_1, island_2, ..., or gene names: too many, or numbered and never repeated."""
    if len(names) > MAX_LABELS:
        return True
    stems = {re.sub(r"\d+", "", name) for name in names}
    return len(names) > max(2, rows // 2) and len(stems) == 1
