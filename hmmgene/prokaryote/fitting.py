"""From the general model to one for this genome or this metagenome, without an annotation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hmmgene.dna import Contigs
from hmmgene.genetic_codes import genetic_code
from hmmgene.prokaryote import codes, content
from hmmgene.prokaryote.content import Floats
from hmmgene.prokaryote.layout import Layout, lay_out
from hmmgene.prokaryote.model import Model
from hmmgene.prokaryote.observing import observe
from hmmgene.prokaryote.orfs import Candidates, GeneRules, find_candidates
from hmmgene.prokaryote.parsing import parse
from hmmgene.prokaryote.sampling import first_bases
from hmmgene.prokaryote.statistics import ARCHAEAL, Statistics, updated

F = dict(
    rounds=(300_000, 1_000_000, 8_000_000, 8_000_000), adapt=(2_000_000, 6_000_000), code=150_000
)

# The classes for foreign genes, as (archaeal, difference in GC). Most are richer in A and T.
_FOREIGN = ((0, -0.22), (0, -0.15), (0, -0.08), (0, 0), (0, 0.08), (1, -0.12), (1, 0))


def first_guess(general: Model, layout: Layout) -> Model:
    """A genome model made of the general classes that are nearest to this DNA."""
    statistics = general.statistics
    own = (
        content.score_spans(layout, layout.starts, layout.ends, general.composition).sum(0).argmax()
    )
    distances = (
        np.abs(statistics.gc - statistics.gc[own] - shift) + (archaeal != ARCHAEAL)
        for archaeal, shift in _FOREIGN
    )
    classes = np.array([own, *map(np.argmin, distances)])
    return replace(general, scope="genome", statistics=statistics.take(classes))


def self_train(
    general: Model,
    sample: Contigs,
    rules: GeneRules,
    code: int | None,
    rounds: Sequence[int] | None = None,
) -> Model:
    """`rounds` holds the bases that each round reads."""
    layout = lay_out(first_bases(sample, F["code"]))
    guess = first_guess(general, layout)
    if code is None:
        owner = np.zeros(len(layout.starts), np.int64)
        priors = guess.class_priors(layout)
        code = codes.read_in_own_codes(layout, guess, rules, priors, owner)[0].code
    model = guess = replace(guess.recoded(code), only_code=code)
    size = 0
    for limit in rounds or F["rounds"]:
        part = first_bases(sample, limit)
        if len(part) > size:
            size, layout = len(part), lay_out(part)
            found = find_candidates(layout, genetic_code(code), rules)
        model = improved(model, guess, layout, found)
    return model.rounded()


def improved(
    model: Model, guess: Model, layout: Layout, found: Candidates, bonus: Floats | float = 0.0
) -> Model:
    """One round of expectation and maximisation, with `guess` as the prior."""
    scorer, priors = model.scorer(model.code), model.class_priors(layout)
    parsed = parse(layout, found, scorer, priors, bonus)
    seen = observe(layout, parsed, scorer, priors, np.arange(len(priors)))
    return replace(guess, statistics=updated(guess.statistics, seen))


def adapt(general: Model, sample: Contigs, rules: GeneRules, code: int | None) -> Model:
    """Each class learns from the contigs that it fits best."""
    model = general
    for limit in F["adapt"]:
        layout = lay_out(first_bases(sample, limit))
        priors = model.class_priors(layout)
        seen = []
        for used, pieces, parsed in codes.read_contigs(layout, model, rules, priors, code):
            counts = observe(layout, parsed, model.scorer(used), priors, pieces)
            seen.append(counts.recoded(genetic_code(used), genetic_code(general.code)))
        total = Statistics._make(map(sum, zip(*seen, strict=True)))
        model = replace(general, scope="mixture", statistics=updated(general.statistics, total))
    return model.rounded()
