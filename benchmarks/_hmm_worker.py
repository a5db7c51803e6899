"""Time one library on stored cases: `python _hmm_worker.py LIBRARY REPEATS CASE.npz...`.

It prints JSON: for each case, the CPU seconds of each task and the log-likelihood. Only NumPy is
imported for all, so each library can run in an environment of its own.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

TASKS = "likelihood", "posterior", "Viterbi", "EM step"
SLOW = 0.2  # seconds; a longer call is not repeated

Calls = tuple[Callable[[], Any], ...]


def hmmgene(case: Any) -> Calls:
    from hmmgene.hmm import HMM, Categorical, Gaussian

    emission = Categorical(case["table"]) if "table" in case else Gaussian(*case["moments"])
    model, x = HMM(case["start"], case["moves"], emission, threads=1), case["x"]
    return (
        lambda: model.log_likelihoods(x).sum(),
        lambda: model.posteriors(x),
        lambda: model.viterbi_paths(x),
        lambda: model.fit(x, iterations=1),
    )


def hmmlearn(case: Any) -> Calls:
    from hmmlearn import hmm

    def model() -> Any:
        kind = hmm.CategoricalHMM if "table" in case else hmm.GaussianHMM
        made = kind(len(case["start"]), init_params="", n_iter=1, implementation="scaling")
        made.startprob_, made.transmat_ = case["start"].copy(), case["moves"].copy()
        if "table" in case:
            made.emissionprob_ = case["table"].copy()
        else:
            made.means_, made.covars_ = case["moments"].copy()
        return made

    count, length = case["x"].shape[:2]
    data = case["x"].reshape(count * length, -1), np.full(count, length)
    return (
        lambda: model().score(*data),
        lambda: model().predict_proba(*data),
        lambda: model().decode(*data),
        lambda: model().fit(*data),
    )


def dynamax(case: Any) -> Calls:
    """Its inference functions in float32, compiled and batched. No EM step is timed."""
    import jax
    from dynamax import hidden_markov_model as hmm

    start, moves, x = (jax.numpy.asarray(case[name]) for name in ("start", "moves", "x"))
    logs = jax.numpy.log(case["table"].T)

    def compiled(function: Callable[..., Any]) -> Callable[[], Any]:
        batched = jax.jit(jax.vmap(lambda row: function(start, moves, logs[row])))
        return lambda: jax.block_until_ready(batched(x))

    likelihood = compiled(lambda *parts: hmm.hmm_filter(*parts).marginal_loglik)
    return (
        lambda: likelihood().sum(),
        compiled(lambda *parts: hmm.hmm_smoother(*parts).smoothed_probs),
        compiled(hmm.hmm_posterior_mode),
    )


LIBRARIES: dict[str, Callable[[Any], Calls]] = {
    "hmmgene": hmmgene,
    "hmmlearn": hmmlearn,
    "dynamax": dynamax,
}


def fastest(call: Callable[[], Any], repeats: int, compiles: bool) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) <= compiles or (len(times) <= repeats and min(times) < SLOW):
        result, begun = None, time.process_time()
        result = call()
        times.append(time.process_time() - begun)
    return min(times), result if np.isscalar(result) or getattr(result, "ndim", 1) == 0 else None


def main() -> None:
    library, repeats, *paths = sys.argv[1:]
    results = []
    for path in paths:
        calls = LIBRARIES[library](dict(np.load(path)))
        timed = [fastest(call, int(repeats), library != "hmmlearn") for call in calls]
        seconds = dict(zip(TASKS, (each[0] for each in timed), strict=False))
        results.append({"seconds": seconds, "log_likelihood": float(timed[0][1])})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
