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
from hmmgene.annotators.cpg.network import HIDDEN, INPUTS, Layer, read_context
from hmmgene.annotators.cpg.repeats import RepeatFilter, find_repeats
from hmmgene.annotators.cpg.steps import LENGTH, TALLIES, WORDS, Steps, word_tallies
from hmmgene.compute.arrays import Flags, Weights
from hmmgene.compute.threads import ordered_map
from hmmgene.engines.segment.lattice import Grammar
from hmmgene.errors import InputError
from hmmgene.io.model_file import ModelFile, ModelFormat

HUMAN, MOUSE = "human", "mouse"  # the stored models

_STEPS_PER_JOB = 1 << 12  # small enough for a job's matrices to stay in the cache
_ARRAYS: dict[str, tuple[Any, list[int | None]]] = {
    "repeats": (np.uint32, [None]),
    "word_scores": (np.int8, [WORDS]),
    "filler": (np.float32, [len(TALLIES)]),
    "length_scores": (np.float32, [LONGEST - SHORTEST + 1]),
    "sums": (np.float32, [None, HIDDEN]),
    "differences": (np.float32, [None, HIDDEN]),
    "bias": (np.float32, [HIDDEN]),
    **dict.fromkeys(Heads._fields, (np.float32, [HIDDEN + 1])),
}


@dataclass(frozen=True, eq=False)
class IslandModel:
    repeats: NDArray[np.uint32]  # the flanks of CpGs in repeats
    word_scores: NDArray[np.int8]
    filler: Weights  # the tallies of an ordinary step outside islands
    length_scores: Weights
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
    def _table(self) -> Weights:
        return word_tallies(self.word_scores)

    @functools.cached_property
    def _grammar(self) -> Grammar:
        return island_grammar(self.length_scores)

    def posterior(self, steps: Steps, repeated: Flags, threads: int) -> Weights:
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

    def with_repeats_of(self, steps: Steps) -> Self:
        """The same model, which also knows the repeats among these steps."""
        return self.replace(repeats=np.union1d(self.repeats, find_repeats(steps)[0]))

    def to_bytes(self) -> bytes:
        values = vars(self) | self.layer._asdict() | self.heads._asdict()
        header = {name: values[name] for name in ("threshold", "least_ratio", "has_islands")}
        header |= {"provenance": self.provenance, "inputs": INPUTS}
        arrays = {name: np.asarray(values[name], kind) for name, (kind, _) in _ARRAYS.items()}
        return ModelFile(FORMAT.kind, FORMAT.version, header, arrays).to_bytes()


def _build(file: ModelFile) -> IslandModel:
    if definition := file.header.get("definition"):
        raise InputError("the model", f"stands for a rule; give --definition {definition!s:.20}")
    arrays = {name: file.array(name, *layout) for name, layout in _ARRAYS.items()}
    if arrays["filler"][LENGTH] <= 0:
        raise ValueError("the filler has no length")
    for name, known in INPUTS.items():
        stored = file.input_names(name, known)
        weights = file.array(name, np.float32, [len(stored), HIDDEN])
        arrays[name] = np.zeros((len(known), HIDDEN), np.float32)  # for inputs that it lacks
        arrays[name][list(map(known.index, stored))] = weights
    layer = Layer._make(map(arrays.pop, Layer._fields))
    heads = Heads._make(map(arrays.pop, Heads._fields))
    return IslandModel(
        **arrays,
        layer=layer,
        heads=heads,
        threshold=file.number("threshold", 0, 1),
        least_ratio=file.number("least_ratio"),
        has_islands=bool(file.header["has_islands"]),
        provenance=dict(file.header["provenance"]),
    )


def _name_the_inputs(file: ModelFile) -> ModelFile:
    """Version 1 had these, in this order."""
    tallies = "length", "gc", "tg_ca", "aa_tt", "word_score", "acg", "gcg", "repeat"
    rings = "1-3", "4-11", "12-35", "36-107"
    inputs = {
        name: [f"{tally} {place}" for place in places for tally in tallies]
        for name, places in (("sums", ("0", *rings)), ("differences", rings))
    }
    return file._replace(header={**file.header, "inputs": inputs})


FORMAT = ModelFormat("cpg", 2, _build, upgrades={1: _name_the_inputs})


def load_model(name: str) -> IslandModel:
    """A stored model by its name, or a model file by its path."""
    return FORMAT.load(name)
