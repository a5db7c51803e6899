"""How the calls on sequence that was set aside compare with its known genes."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from hmmgene.annotators.eukaryote.decoding.calibration import Calibration, fit_calibration
from hmmgene.annotators.eukaryote.decoding.calls import Call
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.genes import LEAST_MEAN_PROBABILITY
from hmmgene.annotators.eukaryote.learning.examples import Example
from hmmgene.sequence.intervals import overlapping


class Outcomes:
    def __init__(self) -> None:
        self.genes = self.exons = self.examples = 0
        self.calls: list[Call] = []
        self.sources: list[int] = []  # a number for each call's example
        self.gene_is_right: list[bool] = []
        self.exon_is_right: list[list[bool]] = []

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> Self:
        whole = cls()
        for part in parts:
            whole.calls += part.calls
            whole.sources += [whole.examples + source for source in part.sources]
            whole.gene_is_right += part.gene_is_right
            whole.exon_is_right += part.exon_is_right
            whole.genes += part.genes
            whole.exons += part.exons
            whole.examples += part.examples
        return whole

    def add(self, example: Example, finder: Finder, threads: int = 1) -> None:
        """Any isoform counts. A call that touches only unclear sequence does not."""
        chains = {
            tuple((*span, gene.reverse) for span in isoform.tolist())
            for gene in example.genes
            for isoform in gene.isoforms
        }
        real = {exon for chain in chains for exon in chain}
        self.genes += len(example.genes)
        self.exons += len(real)
        self.examples += 1
        candidates = finder.candidates(example.contigs, threads)
        assert candidates is not None  # every example has a piece
        exons = candidates.exons
        is_unclear = overlapping(exons.start, exons.end, example.unclear)
        for call in finder.decode(candidates)[0]:
            columns = (column[call.exons].tolist() for column in exons[:3])
            chain = tuple(zip(*columns, strict=True))
            if real.isdisjoint(chain) and is_unclear[call.exons].any():
                continue
            self.calls.append(call)
            self.sources.append(self.examples)
            self.gene_is_right.append(chain in chains)
            self.exon_is_right.append([exon in real for exon in chain])

    def calibration(self, earlier: Calibration) -> Calibration:
        exon_is_right = np.array([right for gene in self.exon_is_right for right in gene], np.bool_)
        gene_is_right, sources = np.array(self.gene_is_right, np.bool_), np.array(self.sources)
        return fit_calibration(self.calls, exon_is_right, gene_is_right, sources, earlier)

    def accuracy(self, calibration: Calibration) -> dict[str, float]:
        """Of the calls that pass by default, in percent."""
        probabilities = calibration.exon_probabilities(self.calls)
        kept = [i for i, own in enumerate(probabilities) if own.mean() >= LEAST_MEAN_PROBABILITY]
        report: dict[str, float] = {"genes": self.genes}
        for level, real, is_right in (
            ("exon", self.exons, [right for i in kept for right in self.exon_is_right[i]]),
            ("gene", self.genes, [self.gene_is_right[i] for i in kept]),
        ):
            wholes = {"recall": real, "precision": len(is_right), "f1": (real + len(is_right)) / 2}
            for name, whole in wholes.items():
                report[f"{level}_{name}"] = round(100 * sum(is_right) / max(whole, 1), 2)
        return report
