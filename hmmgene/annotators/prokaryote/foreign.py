"""The contigs that a sample's model does not suit, which are called as if given alone.

In one genome these are plasmids, phages and contaminants, so that their genes do not depend on
their host. In a metagenome they are the contigs that are long enough to train themselves.
"""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules
from hmmgene.annotators.prokaryote.codes import Reader, Reading
from hmmgene.annotators.prokaryote.learning.fitting import LEAST_TO_LEARN_FROM
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.scoring.composition import class_fits
from hmmgene.annotators.prokaryote.scoring.statistics import DETECTED_CODES
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout

_SHORTEST = 1000  # bases; the composition of a shorter contig says too little
# Nats by which a general class must predict a contig better than the genome's signature does
_MARGIN, _MARGIN_PER_BASE = 10.0, 0.002
# In the wrong code, genes cover less than this share of a contig, or are this short on average.
_POOR_DENSITY, _POOR_LENGTH = 0.78, 500
# Bases that can show another code than the genome's. Code 11 only shows by what it lacks.
_LEAST_FOR_RECODED, _LEAST_FOR_USUAL = 2000, 10_000
_MOST_FOR_CODE = 30_000  # bases that are read of each piece
_NONE = np.empty(0, np.int64)


def contigs_apart(contigs: Contigs, layout: Layout, model: Model) -> Indices:
    """Those that their length or their composition sets apart, as numbers in the batch."""
    if model.general is None:
        return _NONE
    lengths = contigs.lengths
    if model.scope == "mixture":
        return np.flatnonzero(lengths >= LEAST_TO_LEARN_FROM)
    # Alone, a short contig of a recoded genome could not be sure of its code.
    shortest = _SHORTEST if model.code == DETECTED_CODES[0] else LEAST_TO_LEARN_FROM
    is_judged = (lengths >= shortest) & (lengths <= model.longest_foreign)
    pieces = np.flatnonzero(is_judged[layout.contig])
    if not len(pieces):
        return _NONE
    own = class_fits(layout, pieces, model.signature_table)[:, 0]
    general = class_fits(layout, pieces, model.general.composition).max(1)
    return np.flatnonzero(
        np.bincount(layout.contig, general - own, len(lengths))
        > _MARGIN + _MARGIN_PER_BASE * lengths
    )


def contigs_in_other_codes(
    layout: Layout, model: Model, reading: Reading, rules: GeneRules
) -> Indices:
    """Those of a genome model's reading that read better in another genetic code.

    Composition cannot tell these: a Mycoplasma looks much like a Streptococcus.
    """
    if model.general is None or model.scope != "genome" or not len(reading.pieces):
        return _NONE
    found, probability = reading.parse.found, reading.parse.probability
    lengths, count = layout.ends - layout.starts, layout.contig[-1] + 1
    size = np.bincount(layout.contig[reading.pieces], lengths[reading.pieces], count)
    if model.code == DETECTED_CODES[0]:
        owner = layout.contig[found.piece]
        coding = np.bincount(owner, probability * (found.end - found.start), count)
        genes = np.bincount(owner, probability * (found.edges == 0), count)
        is_poor = coding < np.maximum(_POOR_DENSITY * size, _POOR_LENGTH * genes)
        is_suspect = is_poor & (size >= _LEAST_FOR_RECODED)
    else:
        is_suspect = size >= _LEAST_FOR_USUAL
    pieces = np.flatnonzero((is_suspect & (size <= model.longest_foreign))[layout.contig])
    if not len(pieces):
        return _NONE

    trimmed = np.maximum(lengths[pieces] - _MOST_FOR_CODE, 0) // 2
    bounds = zip(layout.starts[pieces] + trimmed, layout.ends[pieces] - trimmed, strict=True)
    middles = [layout.bases[start:end] for start, end in bounds]
    reader = Reader.for_learning(
        Contigs.from_arrays([""] * len(pieces), middles), model.general, rules
    )
    owner = layout.contig[pieces][reader.layout.contig]
    # Codes 4 and 25 have the same stops, and one contig tells them apart less surely than a genome.
    stops, readings = reading.scorer.code.is_stop, reader.in_own_codes(owner)
    others = [each.pieces for each in readings if (each.scorer.code.is_stop != stops).any()]
    return np.unique(owner[np.concatenate([_NONE, *others])])
