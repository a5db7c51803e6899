"""What a model's own calls say about whether it works."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hmmgene.features import SplicedGene

# Sound runs on the test species stay well inside these limits.
_FEWEST_GENES = 20
_LEAST_MEAN_PROBABILITY = 0.66
_MOST_EXONS_PER_GENE = 14
_LEAST_CODING_SHARE = 0.003


class Health(NamedTuple):
    """Of the genes that a model calls in a sample, apart from those in repeats."""

    bases: int  # known ones, in the sample
    genes: int
    exons: int
    sure_exons: float  # the number that are expected to be right
    coding_share: float
    sure_share: float  # likewise, with each exon counted by its probability

    @classmethod
    def of(cls, genes: Sequence[SplicedGene], bases: int) -> Self:
        exons = [exon for gene in genes for exon in gene.transcripts[0].exons]
        shares = np.array([exon.end - exon.start for exon in exons]) / bases
        chances = np.array([exon.probability for exon in exons])
        sums = (float(values.sum()) for values in (chances, shares, shares * chances))
        return cls(bases, len(genes), len(exons), *sums)

    @property
    def mean_probability(self) -> float:
        return self.sure_exons / max(self.exons, 1)

    @property
    def exons_per_gene(self) -> float:
        return self.exons / max(self.genes, 1)

    @property
    def fault(self) -> str | None:
        """Why a model with these calls should not be trusted."""
        faults = {
            "too few genes": self.genes < _FEWEST_GENES or self.coding_share < _LEAST_CODING_SHARE,
            "doubtful genes": self.mean_probability < _LEAST_MEAN_PROBABILITY,
            "too many exons a gene": self.exons_per_gene > _MOST_EXONS_PER_GENE,
        }
        return next((name for name, is_present in faults.items() if is_present), None)

    @property
    def is_junk(self) -> bool:
        """Many calls, and not sound ones."""
        return self.fault not in (None, "too few genes")

    def report(self) -> dict[str, float]:
        return {
            "genes": self.genes,
            "mean_exon_probability": round(self.mean_probability, 3),
            "exons_per_gene": round(self.exons_per_gene, 2),
            "coding_share": round(self.coding_share, 4),
        }

    def __str__(self) -> str:
        return (
            f"{self.genes:,} genes in {self.bases / 1e6:.1f} Mb, with {self.exons_per_gene:.1f} "
            f"exons each of mean probability {self.mean_probability:.2f}, and "
            f"{self.coding_share:.1%} of the bases coding"
        )
