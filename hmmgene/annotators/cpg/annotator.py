"""`hmmgene cpg`: choose a model for a sample, then find its islands."""

import functools
import logging
from dataclasses import dataclass
from typing import Any

from hmmgene.annotators.cpg import calling, choice, islands
from hmmgene.annotators.cpg.composition import (
    Composition,
    leading_batches,
    measure_composition,
    training_sample,
)
from hmmgene.annotators.cpg.definitions import RuleFinder
from hmmgene.annotators.cpg.model import HUMAN, MOUSE, IslandModel, load_model
from hmmgene.annotators.cpg.steps import find_steps
from hmmgene.features import Annotation, Annotator
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import CpgOptions
from hmmgene.sequence.dna import Contigs

_log = logging.getLogger("hmmgene")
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
    repeats = {name: _stored_model(name).repeat_filter for name in (HUMAN, MOUSE)}
    composition = measure_composition(batches, repeats)
    chosen = choice.choose(composition)
    if given is None:
        model, name = _build(chosen, batches, composition, threads)
        reason = _explain(sequences.name, chosen, model, name)
    else:
        model, name, reason = given, str(options.model), "named by the user"
        if model.has_islands and _is_unsuited(model, name, chosen, composition):
            message = "%s: using the model %s as asked, though %s"
            _log.warning(message, sequences.name, name, chosen.reason)
    is_depleted = composition.background_ratio < choice.UNDEPLETED
    record = {
        "model": name,
        "model_reason": reason,
        "cpg_depleted": None if chosen.method == "assumed" else is_depleted,
        "composition": composition.as_json(),
    }
    return IslandFinder(model, options, record)


@functools.cache
def _stored_model(name: str) -> IslandModel:
    return load_model(name)


def _build(
    chosen: choice.Choice, batches: list[Contigs], found: Composition, threads: int
) -> tuple[IslandModel, str]:
    """The model, and its name for the summary."""
    stored = _stored_model(chosen.stored)
    if chosen.method == "none":
        return stored.replace(has_islands=False), chosen.method
    if chosen.method == "adapted":
        adapted = stored.with_repeats_of(find_steps(training_sample(batches), threads))
        return adapted.replace(least_ratio=choice.least_ratio(found)), f"{chosen.stored}, adapted"
    if chosen.method == "self-trained":
        from hmmgene.annotators.cpg.training import self_train

        return self_train(batches, found, threads), chosen.method
    return stored, chosen.stored


def _explain(source: str, chosen: choice.Choice, model: IslandModel, name: str) -> str:
    """Warn unless a stored model suits the input, and return the reason for the choice."""
    reason = chosen.reason
    if not model.has_islands:
        reason += "" if chosen.method == "none" else ", and no CpG-rich regions stand out"
        advice = f"for CpG-rich regions by a published rule, use --definition {_RULES}"
        _log.warning("%s: %s, so no islands are called; %s", source, reason, advice)
    elif chosen.method != "stored":
        _log.warning("%s: %s; the model is %s", source, reason, name)
    return reason


def _is_unsuited(model: IslandModel, name: str, chosen: choice.Choice, found: Composition) -> bool:
    if name in (HUMAN, MOUSE):
        is_other_species = name != chosen.stored and found.bases >= choice.LEAST_TRAINING_BASES
        return is_other_species or chosen.method not in ("stored", "assumed")
    expects_depletion = model.provenance.get("background_ratio", 1) < choice.UNDEPLETED
    is_undepleted = chosen.method == "none" and found.background_ratio >= choice.UNDEPLETED
    return bool(expects_depletion and is_undepleted)
