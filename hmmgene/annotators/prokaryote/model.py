"""A prokaryote gene model, and its file."""

import functools
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from hmmgene.annotators.prokaryote.rescoring.networks import Networks
from hmmgene.annotators.prokaryote.scoring import content
from hmmgene.annotators.prokaryote.scoring.content import Floats, Table
from hmmgene.annotators.prokaryote.scoring.parsing import Scorer
from hmmgene.annotators.prokaryote.scoring.statistics import Statistics
from hmmgene.compute import lanes
from hmmgene.errors import InputError
from hmmgene.io.model_file import ModelFile, read_model
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import Layout

KIND, VERSION = "prokaryote", 1

_FOREIGN_PRIOR, _LEAST_PRIOR = -5.0, -8.0
_TEMPERING_BASES = 2000


@dataclass(frozen=True)
class Model:
    """A `general` model is where training begins; the other two scopes are used as they are.

    In a `genome` model, class 0 is the genome's own and the others catch its foreign genes.
    In the other scopes, each contig finds its own classes and genetic code.
    """

    scope: Literal["general", "mixture", "genome"]
    code: int  # in which the codons were counted
    statistics: Statistics
    networks: Networks
    only_code: int | None = None  # if it was fitted in one code; else each contig has its own
    _scorers: dict[int, Scorer] = field(default_factory=dict, init=False, compare=False)

    def fixed_to(self, code: int) -> "Model":
        statistics = self.statistics.recoded(genetic_code(self.code), genetic_code(code))
        return replace(self, code=code, only_code=code, statistics=statistics)

    def scorer(self, code: int) -> Scorer:
        if code not in self._scorers:
            statistics = self.fixed_to(code).statistics
            self._scorers[code] = Scorer.build(
                statistics, genetic_code(code), self.scope != "genome"
            )
        return self._scorers[code]

    @functools.cached_property
    def composition(self) -> Table:
        return content.pair_table(content.chain_steps(self.statistics.composition))

    def class_priors(self, layout: Layout) -> Table:
        """The logarithm of each class's weight on each piece, the best being 0."""
        if self.scope == "genome":
            priors = np.full((len(layout.starts), lanes.WIDTH), _FOREIGN_PRIOR, np.float32)
            priors[:, 0] = 0
            return priors
        fits = content.score_spans(layout, layout.starts, layout.ends, self.composition)
        # Long contigs hold foreign genes, so they must not rule the other classes out.
        fits /= 1 + (layout.ends - layout.starts)[:, None] / _TEMPERING_BASES
        return np.maximum(fits - fits.max(1, keepdims=True), _LEAST_PRIOR)

    def rounded(self) -> "Model":
        """With no more precision than its file keeps, so that both make the same calls."""
        counts = (array.astype(np.float32).astype(np.float64) for array in self.statistics)
        return replace(self, statistics=Statistics._make(counts))

    def to_bytes(self) -> bytes:
        arrays = {name: a.astype(np.float32) for name, a in self.statistics._asdict().items()}
        arrays |= self.networks.arrays()
        return ModelFile(
            KIND,
            VERSION,
            {"scope": self.scope, "code": self.code, "only_code": self.only_code},
            arrays,
        ).to_bytes()


def starting_model(name: str | None) -> Model:
    """The named model, or else the stored general one."""
    general = _general_model()
    if not name:
        return general
    model = _load(name)
    # Kernels check no bounds, so every array must have the shape that they expect.
    classes = lanes.WIDTH if model.scope == "genome" else len(general.statistics.coding)
    shapes = [(classes, *counts.shape[1:]) for counts in general.statistics]
    shapes += [weights.shape for weights in general.networks.arrays().values()]
    arrays: list[Floats] = [*model.statistics, *model.networks.arrays().values()]
    if [array.shape for array in arrays] != shapes or not all(np.isfinite(a).all() for a in arrays):
        raise InputError(name, "damaged model: an array has the wrong shape or holds no numbers")
    return model


@functools.cache
def _general_model() -> Model:
    return _load("general")


def _load(name: str) -> Model:
    _, _, header, arrays = read_model(name, KIND, VERSION)
    try:
        statistics = Statistics._make(
            arrays[part].astype(np.float64) for part in Statistics._fields
        )
        networks = Networks.from_arrays(arrays)
        return Model(header["scope"], header["code"], statistics, networks, header["only_code"])
    except KeyError as missing:
        raise InputError(name, f"damaged model: it has no {missing}") from None
