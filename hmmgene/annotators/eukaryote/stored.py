"""The stored models: as a prior for other species, and as a stand-in when training cannot work."""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from hmmgene.annotators.eukaryote.candidates import FirstPass
from hmmgene.annotators.eukaryote.content import log_chances
from hmmgene.annotators.eukaryote.examples import Example, count, gc_bounds
from hmmgene.annotators.eukaryote.model import KIND, Model, Networks, Tables, load_model
from hmmgene.annotators.eukaryote.strands import Scores
from hmmgene.io.model_file import stored_model_names

log = logging.getLogger("hmmgene")

_WORST_MISFIT = 0.012  # nats a base; regions of one genome differ by less, most species by more
_LENDERS = 3
_SAME_SPECIES = 0.0018


def stored_models(without: Collection[str] = ()) -> dict[str, Model]:
    return {name: load_model(name) for name in stored_model_names(KIND) if name not in without}


def composition(examples: Sequence[Example]) -> Scores:
    """Counts of tetramers on both strands."""
    bare = [Example(example.strands, []) for example in examples]
    return count(bare, gc_bounds(bare)).hexamers.reshape(-1, 256).sum(0)


def misfit(tetramers: Scores, model: Model) -> float:
    """How much worse than its own chain the model's closest GC class explains a sequence."""
    own = tetramers @ log_chances(tetramers + 1e-9) - 192  # less what chance alone would gain
    classes = model.tables.composition
    best = (log_chances(np.vstack([classes, classes.sum(0)])) @ tetramers).max()
    return float((own - best) / max(tetramers.sum(), 1))


def closest_fit(
    examples: Sequence[Example], models: dict[str, Model], code: int | None
) -> str | None:
    """Of the models that know such a composition, the one that makes the sequence most probable."""
    tetramers = composition(examples)
    sample = examples[:: len(examples) // 3 + 1]
    bases = sum(example.strands.size for example in sample) / 2
    fits = {}
    for name, model in models.items():
        if (loss := misfit(tetramers, model)) <= _WORST_MISFIT:
            first_pass = FirstPass(model.tables, code or model.genetic_code)
            fits[name] = sum(first_pass(e.strands).log_odds for e in sample) / bases - loss
    return max(fits, key=fits.__getitem__, default=None)


def other_species(examples: Sequence[Example], models: dict[str, Model]) -> list[Model]:
    """A model of the same species may have seen the genes that are set aside."""
    tetramers = composition(examples)
    losses = {name: misfit(tetramers, model) for name, model in models.items()}
    ranked = sorted(losses, key=losses.__getitem__)
    if ranked and losses[ranked[0]] < _SAME_SPECIES:
        log.info("the sequence closely resembles that of the stored model %s", ranked.pop(0))
    return [models[name] for name in ranked]


def borrowed_networks(others: Sequence[Model], tables: Tables) -> Networks:
    """Of the species whose genes have the most similar number of introns.

    Networks see scores against a genome's own tables, so they carry over to another species.
    """
    ranked = sorted(others, key=lambda m: abs(np.log(m.tables.introns / tables.introns)))
    return Networks.mean([model.networks for model in ranked[:_LENDERS] if model.networks])
