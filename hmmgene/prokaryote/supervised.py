"""A genome's model from its annotation."""

from collections.abc import Mapping, Sequence

import numpy as np

from hmmgene.dna import Contigs
from hmmgene.io.annotations import CodingTranscript
from hmmgene.prokaryote.layout import Layout
from hmmgene.prokaryote.observing import observe
from hmmgene.prokaryote.orfs import Candidates
from hmmgene.prokaryote.parsing import Parse, Scorer, weigh
from hmmgene.prokaryote.statistics import Statistics

CERTAIN = 1000.0  # a score that outweighs any spacing


def annotated(
    contigs: Contigs,
    layout: Layout,
    found: Candidates,
    genes: Mapping[str, Sequence[CodingTranscript]],
) -> np.ndarray:
    """Which candidates of a layout without circles are intact genes of the annotation."""
    known = {
        (index, gene.start, gene.end, gene.strand < 0)
        for index, name in enumerate(contigs.names)
        for gene in genes.get(name, ())
        if not gene.pseudo and len(gene.exons) == 1
    }
    left, right, reverse = found.forward_span(layout)
    shift = layout.shift[found.piece]
    columns = layout.contig[found.piece], left + shift, right + shift, reverse
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return np.array([row in known for row in rows], bool) & (found.edges == 0)
