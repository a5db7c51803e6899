"""The stored models: as a prior for other species, and as a stand-in when training cannot work."""

from collections.abc import Collection, Sequence

import numpy as np

from hmmgene.eukaryote.candidates import FirstPass
from hmmgene.eukaryote.content import log_chances
from hmmgene.eukaryote.examples import Example, count, gc_bounds
from hmmgene.eukaryote.model import KIND, Model, load_model
from hmmgene.eukaryote.strands import Scores
from hmmgene.io.model_file import stored_model_names

_WORST_MISFIT = 0.012  # nats a base; regions of one genome differ by less, most species by more
_SAME_SPECIES = 0.004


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
    """A model of the same species may have seen the genes that training sets aside."""
    tetramers = composition(examples)
    losses = {name: misfit(tetramers, model) for name, model in models.items()}
    same = min(losses, key=losses.__getitem__, default="")
    return [m for name, m in models.items() if name != same or losses[name] > _SAME_SPECIES]
