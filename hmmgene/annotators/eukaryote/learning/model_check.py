"""Whether a model that the user named fits the sequence."""

import logging
from dataclasses import replace

from hmmgene.annotators.eukaryote.learning import stored
from hmmgene.annotators.eukaryote.learning.examples import leading
from hmmgene.annotators.eukaryote.learning.labelling import labelled
from hmmgene.annotators.eukaryote.learning.sample import sample_stretches
from hmmgene.annotators.eukaryote.learning.self_training import FEWEST_BASES, trials
from hmmgene.annotators.eukaryote.model import GENERAL, Model, load_model
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.pieces import Mask

_BASES, _BASES_FOR_CALLS = 2_000_000, 600_000
_FAR_BETTER = 1.25  # times as many exons expected to be right


def warn_of_misfit(
    model: Model, name: str, sequences: Sequences, mask: Mask | None, threads: int
) -> None:
    """A model's probabilities hold only for its own species, so they cannot show a misfit.

    Where the composition differs, a short self-training gives something to compare with.
    """
    examples = sample_stretches([sequences], mask, _BASES)
    if sum(example.size for example in examples) < FEWEST_BASES:
        return
    misfit = stored.misfit(stored.count_tetramers(examples), model.tables.composition)
    tolerated = stored.tolerated_misfit(model.tables)
    if misfit <= tolerated:
        return
    general = replace(load_model(GENERAL), genetic_code=model.genetic_code, repeats=model.repeats)
    sample = leading(examples[::-1], _BASES_FOR_CALLS)
    _, own = labelled(sample, model, threads)
    _, rival = labelled(sample, trials(examples, general, threads)[0].model, threads)
    is_beaten = rival.fault is None and rival.sure_exons > _FAR_BETTER * own.sure_exons
    if is_beaten or misfit > stored.WORST_MISFIT:
        logging.getLogger("hmmgene").warning(
            "%s: the model %s does not fit this sequence, so its genes and their probabilities "
            "are unreliable. Its composition is off by %.3f nats a base (one species: under %g). "
            "In a sample it calls %s; a short self-training calls %s. Leave out --model to "
            "self-train",
            *(sequences.name, name, misfit, tolerated, own, rival),
        )
