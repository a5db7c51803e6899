"""Whether a model that the user named fits the sequence."""

import logging
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hmmgene.annotators.eukaryote.learning import stored
from hmmgene.annotators.eukaryote.learning.examples import Example, leading
from hmmgene.annotators.eukaryote.learning.labelling import labelled
from hmmgene.annotators.eukaryote.learning.self_training import FEWEST_BASES, trials
from hmmgene.annotators.eukaryote.model import GENERAL, Model, load_model
from hmmgene.annotators.eukaryote.sequence.pieces import gap_free_pieces
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.pieces import Mask
from hmmgene.sequence.sampling import even_sample

_WINDOW, _BASES, _BASES_FOR_CALLS = 100_000, 1_500_000, 600_000
_FAR_BETTER = 1.25  # times as many exons expected to be right


def warn_of_misfit(
    model: Model, name: str, sequences: Sequences, mask: Mask | None, threads: int
) -> None:
    """A model's probabilities hold only for its own species, so they cannot show a misfit.

    Where the composition differs, a short self-training gives something to compare with.
    """
    windows = even_sample(sequences.batches(lower_case=True), _WINDOW, _BASES, mask)
    parts = (replace(part, lower_case=None) for part in _in_parts(windows))
    examples = [Example(part, np.zeros(len(part), np.int64)) for part in parts]
    examples = [example for example in examples if len(gap_free_pieces(example.contigs).start)]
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


def _in_parts(windows: Contigs) -> list[Contigs]:
    firsts = np.flatnonzero(np.diff(windows.offsets[:-1] // _WINDOW, prepend=-1))
    return [windows.part(*bounds) for bounds in pairwise([*firsts, len(windows)])]
