"""The stored model of RNA genes and CRISPR arrays, which training/rna.py makes."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.rrna.profiles import Profiles
from hmmgene.annotators.rna.trna.grammar import Grammar
from hmmgene.annotators.rna.words import Words
from hmmgene.compute.arrays import Weights
from hmmgene.compute.networks import logistic
from hmmgene.io.model_file import ModelFile, ModelFormat

INTERCEPT = "intercept"
_GROUPS: dict[str, Any] = {
    "words": Words,
    "trna": Grammar,
    "mitochondrial_trna": Grammar,
    "tmrna": Grammar,
    "rrna": Profiles,
}


class RnaModel(NamedTuple):
    words: Words
    trna: Grammar
    mitochondrial_trna: Grammar
    tmrna: Grammar
    rrna: Profiles
    isotypes: Weights  # see `naming.isotype`
    # For each `Candidate.model`, a logistic regression: a weight for each piece of evidence.
    calibration: Mapping[str, Mapping[str, float]]

    def probability(self, candidate: Candidate) -> float:
        weights = self.calibration[candidate.model]
        terms = (weights[name] * value for name, value in candidate.evidence.items())
        return float(logistic(weights[INTERCEPT] + sum(terms)))

    def to_bytes(self) -> bytes:
        arrays = {
            f"{group}.{name}": array
            for group in _GROUPS
            for name, array in getattr(self, group)._asdict().items()
        }
        arrays["isotypes"] = self.isotypes
        header = {"calibration": self.calibration}
        return ModelFile(FORMAT.kind, FORMAT.version, header, arrays).to_bytes()


def _build(file: ModelFile) -> RnaModel:
    """No option takes a file of this kind, so its arrays are trusted as they are."""
    groups = {
        group: kind(*(file.arrays[f"{group}.{name}"] for name in kind._fields))
        for group, kind in _GROUPS.items()
    }
    return RnaModel(
        **groups, isotypes=file.arrays["isotypes"], calibration=file.header["calibration"]
    )


FORMAT = ModelFormat("rna", 1, _build)


@functools.cache
def stored_model() -> RnaModel:
    return FORMAT.load("general")
