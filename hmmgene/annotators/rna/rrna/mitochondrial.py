"""The rRNAs of mitochondria, which have drifted far from those of bacteria.

In an animal mitochondrion only a few short cores still fit the profiles. But each gene there is
cut out of the transcript at the tRNAs on either side, so those give its ends.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.rrna.genes import PROFILES
from hmmgene.annotators.rna.rrna.profiles import Alignment

# Their sizes run from 12S to 26S, so they are named by the subunit.
PRODUCTS = {
    "16S ribosomal RNA": "small subunit ribosomal RNA",
    "23S ribosomal RNA": "large subunit ribosomal RNA",
}
_ANIMAL_LENGTHS = {"16S": range(650, 1100), "23S": range(1000, 1800)}
_EXPECTED_PLACE = 10.0  # bits: a gene-sized gap between tRNAs is a thousandth of the usual search


def between_trnas(
    alignments: Sequence[Alignment], trnas: Sequence[tuple[int, int]]
) -> Iterator[Candidate]:
    """`trnas` are the sorted spans of the tRNAs, each as it lies on both strands of the layout."""
    for (before, start), (end, after) in pairwise(trnas):
        for profile, (gene, _) in enumerate(PROFILES):
            if end - start not in _ANIMAL_LENGTHS.get(gene, ()):
                continue
            scores = [
                core.score
                for core in alignments
                if core.profile == profile
                and start <= core.start < end
                and core.piece_start <= before < after <= core.piece_end
            ]
            if scores:
                evidence = {"score": max(scores) + _EXPECTED_PLACE, "unaligned": 0.0}
                # A whole gene must outrank every fragment of itself.
                score = sum(scores) + end - start
                product = f"{gene} ribosomal RNA"
                yield Candidate("rrna", "rRNA", evidence, score, start, end, product)
