"""From the general model to one for this genome or this metagenome, without an annotation."""

import numpy as np

from hmmgene.dna import Contigs
from hmmgene.genetic_codes import genetic_code
from hmmgene.prokaryote import codes, content
from hmmgene.prokaryote.layout import Layout, lay_out
from hmmgene.prokaryote.model import Model
from hmmgene.prokaryote.observing import observe
from hmmgene.prokaryote.orfs import GeneRules, find_candidates
from hmmgene.prokaryote.parsing import parse
from hmmgene.prokaryote.sampling import first_bases
from hmmgene.prokaryote.statistics import ARCHAEAL, Statistics, stacked, updated

F = dict(
    rounds=(300_000, 1_000_000, 8_000_000, 8_000_000), adapt=(2_000_000, 6_000_000), code=150_000
)

# The classes for foreign genes, as (archaeal, difference in GC). Most are richer in A and T.
_FOREIGN = ((0, -0.22), (0, -0.15), (0, -0.08), (0, 0), (0, 0.08), (1, -0.12), (1, 0))


def first_guess(general: Model, layout: Layout) -> Model:
    """A genome model made of the general classes that are nearest to this DNA."""
    statistics = general.statistics
    own = content.score_pieces(layout, general.composition).sum(0).argmax()
    distances = (
        np.abs(statistics.gc - statistics.gc[own] - shift) + (archaeal != ARCHAEAL)
        for archaeal, shift in _FOREIGN
    )
    classes = np.array([own, *map(np.argmin, distances)])
    return Model("genome", general.code, statistics.take(classes))


def refitted(guess: Model, seen: Statistics, code: int) -> Model:
    """The first guess, with its own class updated."""
    prior = guess.statistics.recoded(genetic_code(guess.code), genetic_code(code))
    own, foreign = prior.take(np.arange(1)), prior.take(np.arange(1, len(prior.coding)))
    return Model("genome", code, stacked([updated(own, seen), foreign]))


def self_train(general: Model, sample: Contigs, rules: GeneRules, code: int | None) -> Model:
    layout = lay_out(first_bases(sample, F["code"]))
    model = guess = first_guess(general, layout)
    if code is None:
        owner = np.zeros(len(layout.starts), np.int64)
        priors = guess.class_priors(layout)
        code = codes.read_in_own_codes(layout, guess, rules, priors, owner)[0].code
    size = 0
    # Early rounds only need to point the way, so they read less.
    for limit in F["rounds"]:
        part = first_bases(sample, limit)
        if len(part) > size:
            size, layout = len(part), lay_out(part)
            found = find_candidates(layout, genetic_code(code), rules)
        scorer, pieces = model.scorer(code), np.arange(len(layout.starts))
        parsed = parse(layout, found, scorer, model.class_priors(layout))
        model = refitted(guess, observe(layout, parsed, scorer, pieces, 0 * pieces), code)
    return model.rounded()


def adapt(general: Model, sample: Contigs, rules: GeneRules, code: int | None) -> Model:
    """Each class learns from the contigs that it fits best."""
    model = general
    for limit in F["adapt"]:
        layout = lay_out(first_bases(sample, limit))
        priors = model.class_priors(layout)
        seen = []
        for used, pieces, parsed in codes.read_contigs(layout, model, rules, priors, code):
            counts = observe(layout, parsed, model.scorer(used), pieces, priors.argmax(1))
            seen.append(counts.recoded(genetic_code(used), genetic_code(general.code)))
        total = Statistics._make(map(sum, zip(*seen, strict=True)))
        model = Model("mixture", general.code, updated(general.statistics, total))
    return model.rounded()
