"""A prokaryote gene model."""

import functools
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from hmmgene.annotators.prokaryote.rescoring.networks import Networks
from hmmgene.annotators.prokaryote.scoring import composition, content
from hmmgene.annotators.prokaryote.scoring.content import Table, normalised
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.annotators.prokaryote.scoring.statistics import Statistics
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import Layout

Scope = Literal["general", "mixture", "genome"]

_FOREIGN_PRIOR = -4.2  # nats; about one gene in ten fits one of the seven other classes best
_RAREST_CODE = 1e-6  # share of a class's genes


@dataclass(frozen=True)
class Model:
    """A `general` model is where training begins. The other two scopes are its results.

    In a `genome` model, class 0 is the genome's own and the others catch its foreign genes.
    In the other scopes, each contig finds its own classes and genetic code.
    """

    scope: Scope
    code: int  # in which the codons were counted
    statistics: Statistics
    networks: Networks
    only_code: int | None = None  # if the user chose one
    # For contigs that are called as if they had been given alone; None if there are to be none.
    general: "Model | None" = None
    signature: Floats | None = None  # four-base words of a genome without its foreign DNA
    longest_foreign: int = 2**62  # bases; a longer contig always gets a genome model
    coding_share: float = 1.0  # of the bases that a genome model was just trained on
    recoded: frozenset[str] = frozenset()  # "Sec" and "Pyl", if the sample has their tRNAs
    _scorers: dict[int, Scorer] = field(default_factory=dict, init=False, compare=False)

    @property
    def fixed_code(self) -> int | None:
        """None if each contig has its own."""
        return self.only_code or (self.code if self.scope == "genome" else None)

    def in_code(self, code: int) -> "Model":
        """The same proteins, counted as they would be written in another genetic code."""
        if code == self.code:
            return self
        statistics = self.statistics.recoded(genetic_code(self.code), genetic_code(code))
        return replace(self, code=code, statistics=statistics)

    def scorer(self, code: int) -> Scorer:
        if code not in self._scorers:
            statistics, mixed = self.in_code(code).statistics, self.scope != "genome"
            self._scorers[code] = Scorer.build(statistics, genetic_code(code), mixed)
        return self._scorers[code]

    @functools.cached_property
    def composition(self) -> Table:
        """How well each class predicts DNA of any kind."""
        return content.pair_table(content.chain_steps(self.statistics.composition))

    @functools.cached_property
    def signature_table(self) -> Table:
        """As `composition`, with the signature in every lane of one block."""
        words = self.statistics.composition[0] if self.signature is None else self.signature
        return content.pair_table(content.chain_steps(np.tile(words, (lanes.WIDTH, 1))))

    @functools.cached_property
    def code_rarity(self) -> Floats:
        """(classes, DETECTED_CODES): the nats by which each code is rarer than code 11."""
        shares = np.log(normalised(self.statistics.codes + 1e-30) + _RAREST_CODE)
        return shares[:, :1] - shares

    def class_priors(self, layout: Layout, pieces: Indices) -> Weights:
        """The `priors` of `scoring.content`. Only the rows of `pieces` mean anything."""
        if self.scope != "genome":
            return composition.class_priors(layout, pieces, self.composition)
        priors = np.full((len(layout.starts), lanes.WIDTH), _FOREIGN_PRIOR, np.float32)
        priors[:, 0] = 0
        return priors

    def rounded(self) -> "Model":
        """With no more precision than its file keeps, so that both make the same calls."""
        counts = (array.astype(np.float32).astype(np.float64) for array in self.statistics)
        return replace(self, statistics=Statistics._make(counts))
