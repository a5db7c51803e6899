"""Which stored species, if any, a sequence resembles."""

from collections.abc import Sequence

import numpy as np

from hmmgene.annotators.eukaryote.learning.counting import count
from hmmgene.annotators.eukaryote.learning.examples import Example, leading
from hmmgene.annotators.eukaryote.model import GENERAL, KIND
from hmmgene.annotators.eukaryote.tables.content import GC_CLASSES, log_chances
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Floats
from hmmgene.io.model_file import open_model, stored_model_names

TETRAMERS = 4**4
# In nats a base. Samples of one compact genome differ by less than the first, where two yeasts
# can differ by 0.002. Mammals differ by less than the second, and most species by over the third.
_SAME_COMPACT_SPECIES, _SAME_SPARSE_SPECIES, WORST_MISFIT = 0.0012, 0.008, 0.012
_LEAST_CLASS_SHARE = 0.01  # a GC class that was hardly seen has no composition
_FEWEST_TETRAMERS = 40_000  # on both strands; with fewer, chance hides the differences
_BASES_FOR_COMPOSITION = 2_000_000


def tolerated_misfit(tables: Tables) -> float:
    """Up to this, a sequence is as good as the species that the tables are from."""
    return _SAME_SPARSE_SPECIES if tables.is_sparse else _SAME_COMPACT_SPECIES


def count_tetramers(examples: Sequence[Example]) -> Floats:
    """On both strands."""
    bare = (example.unlabelled() for example in leading(examples, _BASES_FOR_COMPOSITION))
    hexamers = count(bare, np.zeros(GC_CLASSES - 1, np.int64)).hexamers
    return hexamers.reshape(-1, TETRAMERS).sum(0)


def misfit(tetramers: Floats, composition: Floats) -> float:
    """How much worse than its own Markov chain a species' closest GC class explains a sequence."""
    free_parameters = 3 * TETRAMERS // 4
    # Fitted to both strands, each parameter gains about one nat by chance alone.
    own = (tetramers * log_chances(tetramers + 1e-9)).sum() - free_parameters
    seen = composition.sum(1) >= _LEAST_CLASS_SHARE * composition.sum()
    chains = log_chances(np.vstack([composition[seen], composition.sum(0)]))
    return float((own - (chains * tetramers).sum(1).max()) / max(tetramers.sum(), 1))


def similar_species(examples: Sequence[Example]) -> dict[str, float]:
    """The stored species that know such a composition, with their misfits, the closest first."""
    tetramers, misfits = count_tetramers(examples), {}
    for name in stored_model_names(KIND):
        if name != GENERAL and tetramers.sum() >= _FEWEST_TETRAMERS:
            with open_model(name, KIND) as file:
                composition = file.array("composition", np.float64, (GC_CLASSES, TETRAMERS))
            misfits[name] = misfit(tetramers, composition)
    ranked = sorted(misfits, key=misfits.__getitem__)
    return {name: misfits[name] for name in ranked if misfits[name] <= WORST_MISFIT}
