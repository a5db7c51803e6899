"""`hmmgene cpg --definition`: islands by a published rule, which needs no model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmgene.annotators.cpg import classical, islands
from hmmgene.annotators.cpg.model import FORMAT
from hmmgene.annotators.cpg.steps import is_cpg
from hmmgene.annotators.cpg.windows import Criteria, search_windows
from hmmgene.compute.arrays import Indices
from hmmgene.features import Annotation, Track
from hmmgene.io.model_file import ModelFile
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Bases, Contigs

_WINDOW_RULES = {
    # J Mol Biol 196:261 (1987): over 200 bases, over 50% GC and a ratio above 0.6.
    "gardiner-garden": Criteria(201, 50, 60, is_strict=True, cpgs_per_200=0),
    # PNAS 99:3740 (2002), which leaves out most Alu repeats.
    "takai-jones": Criteria(500, 55, 65, is_strict=False, cpgs_per_200=7),
}
_PIECE = 1 << 22  # bases that are searched for CpGs at once


@dataclass(frozen=True)
class RuleFinder:
    """A base meets a rule or not, so every probability is 1 or 0."""

    definition: str

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        bases = contigs.bases
        if self.definition == "ucsc":
            if contigs.lower_case is not None and contigs.lower_case.any():
                bases = np.where(contigs.lower_case, np.uint8(dna.UNKNOWN), bases)
            found = _by_ucsc_rule(bases, contigs.offsets)
        else:
            starts, ends = search_windows(contigs, _WINDOW_RULES[self.definition]).T
            found = islands.measure(bases, starts, ends)
        certain = np.ones(len(found.starts), np.float32)
        track = {"cpg": Track(found.starts, found.starts + found.lengths, certain)}
        return Annotation(
            contigs, islands.as_regions(contigs, found, certain), track if tracks else {}
        )

    def model_bytes(self) -> bytes:
        return ModelFile(
            FORMAT.kind, FORMAT.version, {"definition": self.definition}, {}
        ).to_bytes()

    def summary(self) -> dict[str, Any]:
        return {"model": self.definition, "model_reason": "a published rule", "genetic_code": None}


def _by_ucsc_rule(bases: Bases, offsets: Indices) -> islands.Islands:
    pieces = range(0, len(bases), _PIECE)
    positions = np.concatenate(
        [np.flatnonzero(is_cpg(bases[start : start + _PIECE + 1])) + start for start in pieces]
    )
    positions = positions[~np.isin(positions + 1, offsets)]  # a C and a G of two contigs
    contig = np.searchsorted(offsets, positions, "right")
    distances = np.diff(positions).clip(max=np.iinfo(np.int32).max) * (np.diff(contig) == 0)
    firsts, lasts = classical.dense_segments(distances.astype(np.int32))
    starts, ends = positions[firsts], positions[lasts] + 2
    is_long = ends - starts >= classical.SHORTEST
    found = islands.measure(bases, starts[is_long], ends[is_long])
    return found.where((found.gc > classical.LEAST_GC) & (found.ratio > classical.LEAST_RATIO))
