"""Choosing the number of states."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from hmmgene.errors import unknown
from hmmgene.hmm import checks
from hmmgene.hmm.checks import ModelError, ObservationError
from hmmgene.hmm.data import as_sequences
from hmmgene.hmm.emission import Emission
from hmmgene.hmm.model import HMM

_CRITERIA = "bic", "cross-validation"


class Selection(NamedTuple):
    model: HMM  # the best number of states, fitted to all the data
    scores: dict[int, float]  # BIC, where lower is better, or the held-out log-likelihood


def choose_states(
    like: Emission,
    sequences: Any,
    candidates: Iterable[int],
    criterion: Literal["bic", "cross-validation"] = "bic",
    *,
    folds: int = 5,
    restarts: int = 3,
    seed: int = 0,
    pseudocount: float = 0.01,
    **fitting: Any,
) -> Selection:
    """Fit each number of states in the family of `like`. Other keywords go to `HMM.fit`.

    The pseudocount keeps held-out data possible. Cross-validation holds out whole sequences, or
    one stretch of each if there are fewer sequences than folds.
    """
    if criterion not in _CRITERIA:
        raise ModelError(unknown("criterion", str(criterion), _CRITERIA))
    if not (counts := list(candidates)):
        raise ModelError("there are no numbers of states to choose from")
    threads = fitting.get("threads")
    listed = list(as_sequences(sequences, like.is_observation)[0])

    def fit(states: int, data: list[Any]) -> HMM:
        first = HMM.random(like, states, data, seed)
        return first.fit(data, restarts=restarts, seed=seed, pseudocount=pseudocount, **fitting)

    if criterion == "bic":
        models = {states: fit(states, listed) for states in counts}
        scores = {states: model.bic(listed, threads=threads) for states, model in models.items()}
        return Selection(models[min(scores, key=scores.__getitem__)], scores)
    scores = dict.fromkeys(counts, 0.0)
    for training, held_out in _folds(listed, checks.whole_number("folds", folds, 2)):
        for states in scores:
            model = fit(states, training)
            totals = model.log_likelihoods(held_out, allow_impossible=True, threads=threads)
            scores[states] += float(totals.sum())
    return Selection(fit(max(scores, key=scores.__getitem__), listed), scores)


def _folds(sequences: list[Any], folds: int) -> Iterator[tuple[list[Any], list[Any]]]:
    if len(sequences) >= folds:
        for fold in range(folds):
            yield [x for i, x in enumerate(sequences) if i % folds != fold], sequences[fold::folds]
        return
    if max(map(len, sequences)) < folds:
        raise ObservationError(f"there is too little data for {folds} folds")
    for shares in pairwise(np.linspace(0, 1, folds + 1)):
        cuts = [(x, *(round(share * len(x)) for share in shares)) for x in sequences]
        kept = [part for x, start, end in cuts for part in (x[:start], x[end:]) if len(part)]
        yield kept, [x[start:end] for x, start, end in cuts]
