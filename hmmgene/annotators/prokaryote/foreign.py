"""The contigs that a sample's model does not suit, which are called as if given alone.

In one genome these are plasmids, phages and contaminants, so that their genes do not depend on
their host. In a metagenome they are the contigs that are long enough to train themselves.
"""

import numpy as np

from hmmgene.annotators.prokaryote.learning.fitting import LEAST_TO_LEARN_FROM
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.scoring.composition import class_fits
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout

_SHORTEST = 1000  # bases; the composition of a shorter contig says too little
_MARGIN = 10.0  # nats by which a general class must predict a contig better than the genome's own
_NONE = np.empty(0, np.int64)


def contigs_apart(contigs: Contigs, layout: Layout, model: Model) -> Indices:
    """Their numbers in the batch."""
    if model.general is None:
        return _NONE
    lengths = contigs.lengths
    if model.scope == "mixture":
        return np.flatnonzero(lengths >= LEAST_TO_LEARN_FROM)
    is_judged = (lengths >= _SHORTEST) & (lengths <= model.longest_foreign)
    pieces = np.flatnonzero(is_judged[layout.contig])
    if not len(pieces):
        return _NONE
    own = class_fits(layout, pieces, model.composition)[:, 0]
    general = class_fits(layout, pieces, model.general.composition).max(1)
    return np.flatnonzero(np.bincount(layout.contig, general - own) > _MARGIN)
