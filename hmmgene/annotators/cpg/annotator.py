"""`hmmgene cpg`: choose a model for a sample, then find its islands."""

import functools
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmgene.annotators.cpg import calling, choice, islands
from hmmgene.annotators.cpg.composition import (
    SAMPLE_BASES,
    Composition,
    leading_batches,
    measure_composition,
    spread_sample,
)
from hmmgene.annotators.cpg.definitions import RuleFinder
from hmmgene.annotators.cpg.model import STORED, IslandModel, load_model
from hmmgene.annotators.cpg.repeats import find_repeats
from hmmgene.annotators.cpg.steps import find_steps
from hmmgene.features import Annotation, Annotator
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import CpgOptions
from hmmgene.sequence.dna import Contigs

_NAMES = {"stored": STORED, "assumed": STORED, "adapted": f"{STORED}, adapted"}
_RULES = "ucsc, gardiner-garden or takai-jones"


@dataclass(frozen=True)
class IslandFinder:
    model: IslandModel
    options: CpgOptions
    record: dict[str, Any]  # how the model was chosen

    @property
    def threshold(self) -> float:
        return self.model.threshold if self.options.threshold is None else self.options.threshold

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        model = self.model
        steps = find_steps(contigs, threads)
        repeated = model.repeat_filter.holds(steps.flanks)
        probability = model.posterior(steps, repeated, threads)
        scores = probability.copy()
        # A threshold that the user gives holds for every base, classical island or not.
        if self.options.threshold is None:
            scores[calling.classical_steps(steps, probability, repeated)] = 1
        found = calling.call_islands(
            steps, scores, self.threshold, model.least_ratio, self.options.min_length
        )
        means = calling.mean_probability(steps, probability, found)
        track = {"cpg": calling.as_track(steps, probability)} if tracks else {}
        return Annotation(contigs, islands.as_regions(contigs, found, means), track)

    def model_bytes(self) -> bytes:
        return self.model.to_bytes()

    def summary(self) -> dict[str, Any]:
        limits = {"threshold": self.threshold, "least_observed_expected": self.model.least_ratio}
        return self.record | limits | {"genetic_code": None}


def prepare(sequences: Sequences, options: CpgOptions, threads: int) -> Annotator:
    if options.definition != "model":
        return RuleFinder(options.definition)
    given = None if options.model is None else load_model(options.model)
    batches = leading_batches(sequences.batches())
    composition = measure_composition(batches, _stored_model().repeat_filter)
    method, reason = choice.choose(composition)
    is_depleted = composition.background_ratio < choice.UNDEPLETED
    log = logging.getLogger("hmmgene")
    if given is not None:
        model, name = given, options.model
        expects_depletion = model.provenance.get("background_ratio", 1) < choice.UNDEPLETED
        is_lacking = method == "none" and not is_depleted and expects_depletion
        if model.has_islands and (is_lacking or (name == STORED and _NAMES.get(method) != STORED)):
            log.warning("%s: using the model %s as asked, though %s", sequences.name, name, reason)
        reason = "named by the user"
    else:
        model, name = _build(method, batches, composition, threads), _NAMES.get(method, method)
        if not model.has_islands:
            reason += "" if method == "none" else ", and no CpG-rich regions stand out"
            advice = "for CpG-rich regions by a published rule, use --definition " + _RULES
            log.warning("%s: %s, so no islands are called; %s", sequences.name, reason, advice)
        elif method != "stored":
            log.warning("%s: %s; the model is %s", sequences.name, reason, name)
    record = {
        "model": name,
        "model_reason": reason,
        "cpg_depleted": None if method == "assumed" else is_depleted,
        "composition": composition.as_json(),
    }
    return IslandFinder(model, options, record)


@functools.cache
def _stored_model() -> IslandModel:
    return load_model(STORED)


def _build(method: str, batches: list[Contigs], found: Composition, threads: int) -> IslandModel:
    stored = _stored_model()
    if method == "none":
        return stored.replace(has_islands=False)
    if method == "adapted":
        repeats, _ = find_repeats(find_steps(spread_sample(batches, SAMPLE_BASES), threads))
        repeats = np.union1d(repeats, stored.repeats)
        return stored.replace(repeats=repeats, least_ratio=choice.least_ratio(found))
    if method == "self-trained":
        from hmmgene.annotators.cpg.training import self_train

        return self_train(batches, found, threads)
    return stored
