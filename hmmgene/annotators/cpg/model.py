"""A trained island model, and its file."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg.decoding import (
    LONGEST,
    SHORTEST,
    Heads,
    Scores,
    decode,
    island_grammar,
    score,
    screen,
    whole_runs,
)
from hmmgene.annotators.cpg.network import DIFFERENCES, HIDDEN, SUMS, Layer, Matrix, read_context
from hmmgene.annotators.cpg.repeats import RepeatFilter
from hmmgene.annotators.cpg.steps import LENGTH, WORDS, Steps, word_tallies
from hmmgene.compute import lanes
from hmmgene.compute.threads import ordered_map
from hmmgene.engines.segment.lattice import Grammar
from hmmgene.errors import InputError
from hmmgene.io.model_file import ModelFile, read_model

KIND, VERSION = "cpg", 1
STORED = "human"

_STEPS_PER_JOB = 1 << 12  # small enough for a job's matrices to stay in the cache
_ARRAYS = {
    "repeats": (np.uint32, -1),
    "word_scores": (np.int8, WORDS),
    "filler": (np.float32, lanes.WIDTH),
    "length_scores": (np.float32, LONGEST - SHORTEST + 1),
    "sums": (np.float32, (SUMS, HIDDEN)),
    "differences": (np.float32, (DIFFERENCES, HIDDEN)),
    "bias": (np.float32, HIDDEN),
    **dict.fromkeys(Heads._fields, (np.float32, HIDDEN + 1)),
}


@dataclass(frozen=True, eq=False)
class IslandModel:
    repeats: NDArray[np.uint32]  # the flanks of CpGs in repeats
    word_scores: NDArray[np.int8]
    filler: Matrix  # the tallies of an ordinary step outside islands
    length_scores: Matrix
    layer: Layer
    heads: Heads
    threshold: float
    least_ratio: float  # the observed/expected CpG ratio that every island must reach
    has_islands: bool  # False for a genome without CpG depletion
    provenance: Mapping[str, Any]

    @functools.cached_property
    def repeat_filter(self) -> RepeatFilter:
        return RepeatFilter(self.repeats)

    @functools.cached_property
    def _table(self) -> Matrix:
        return word_tallies(self.word_scores)

    @functools.cached_property
    def _grammar(self) -> Grammar:
        return island_grammar(self.length_scores)

    def posterior(self, steps: Steps, repeated: NDArray[np.bool_], threads: int) -> Matrix:
        """The probability that each step lies in an island."""

        def score_span(start: int) -> Scores:
            span = range(start, min(start + _STEPS_PER_JOB, len(steps.positions)))
            context = read_context(steps, span, self._table, repeated, self.filler)
            left, right = self.layer.activate(context)
            rows = screen(left, right, steps.lengths[span.start : span.stop], self.heads.screen)
            return score(rows + start, left[rows], right[rows], self.heads)

        probability = np.zeros(len(steps.positions), np.float32)
        if self.has_islands and len(probability):
            parts = ordered_map(score_span, range(0, len(probability), _STEPS_PER_JOB), threads)
            scores = Scores(*map(np.concatenate, zip(*parts, strict=True)))
            slices = whole_runs(scores.steps, 2 * _STEPS_PER_JOB)
            jobs = [Scores._make(column[rows] for column in scores) for rows in slices]
            usages = ordered_map(lambda job: decode(steps, job, self._grammar), jobs, threads)
            for job, usage in zip(jobs, usages, strict=True):
                probability[job.steps] = usage.content
        return probability

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def to_bytes(self) -> bytes:
        values = vars(self) | self.layer._asdict() | self.heads._asdict()
        header = {name: values[name] for name in ("threshold", "least_ratio", "has_islands")}
        arrays = {name: np.asarray(values[name], kind) for name, (kind, _) in _ARRAYS.items()}
        return ModelFile(KIND, VERSION, header | {"provenance": self.provenance}, arrays).to_bytes()


def load_model(name: str) -> IslandModel:
    """A stored model by its name, or a model file by its path."""
    _, _, header, stored = read_model(name, KIND, VERSION)
    try:
        arrays: dict[str, Any] = {
            key: stored[key].astype(kind, "C", casting="equiv").reshape(shape)
            for key, (kind, shape) in _ARRAYS.items()
        }
        is_finite = all(np.isfinite(array).all() for array in arrays.values())
        if not (is_finite and arrays["filler"][LENGTH] > 0 and 0 <= header["threshold"] <= 1):
            raise ValueError
        layer = Layer._make(map(arrays.pop, Layer._fields))
        heads = Heads._make(map(arrays.pop, Heads._fields))
        return IslandModel(
            **arrays,
            layer=layer,
            heads=heads,
            threshold=float(header["threshold"]),
            least_ratio=float(header["least_ratio"]),
            has_islands=bool(header["has_islands"]),
            provenance=dict(header["provenance"]),
        )
    except (KeyError, TypeError, ValueError):
        raise InputError(name, "damaged: a part of this cpg model is missing or invalid") from None
