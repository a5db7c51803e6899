"""The library of small proteins that short candidates are compared with."""

from collections.abc import Iterable

import numpy as np
from Bio.Align import substitution_matrices

from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.annotators.prokaryote.rescoring.homologs import END, Library
from hmmgene.annotators.prokaryote.rescoring.proteins import ALPHABET, peptides
from hmmgene.sequence.layout import Layout
from training.prokaryote_genomes import Genome

LONGEST = 110  # residues
# Longer proteins than this join only if the lattice had a doubt, as their relatives need no help.
_ALWAYS, _NO_DOUBT = 64, 0.995
_LIKELY = 0.8  # the lattice's probability, for the model-labelled genes of unannotated genomes
_POSSIBLE = 0.02  # an annotated gene that is less likely than this is probably not real


def small_proteins(genome: Genome, layout: Layout, reading: Reading) -> list[bytes]:
    """Spelt as positions in ALPHABET, from the start that the lattice likes best."""
    orfs = reading.parse.orfs()
    genes = reading.parse.found.take(orfs.best)
    if genome.annotated:
        real = (genome.genes.holding(genome.spans(layout, genes)) >= 0) & (orfs.total > _POSSIBLE)
    else:
        real = orfs.total > _LIKELY
    length = (genes.end - genes.start) // 3 - 2
    is_small = (length <= np.where(orfs.total < _NO_DOUBT, LONGEST, _ALWAYS)) & (genes.edges == 0)
    residues, starts, ends = peptides(
        layout, genes.take(real & is_small), reading.scorer.code, LONGEST
    )
    return [residues[start:end].tobytes() for start, end in zip(starts, ends, strict=True)]


def build_library(proteins: Iterable[bytes]) -> Library:
    end = bytes([END])
    residues = np.frombuffer(end + end.join(sorted(set(proteins))) + end, np.uint8).copy()
    blosum = substitution_matrices.load("BLOSUM62")
    return Library(
        residues, np.array([[blosum[a][b] for b in ALPHABET] for a in ALPHABET], np.int8)
    )
