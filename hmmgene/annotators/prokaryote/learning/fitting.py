"""From the general model to one for this genome or this metagenome, without an annotation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from hmmgene.annotators.prokaryote import codes
from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, GeneRules, find_candidates
from hmmgene.annotators.prokaryote.learning.counting import observe
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.sampling import in_parts
from hmmgene.annotators.prokaryote.scoring import content
from hmmgene.annotators.prokaryote.scoring.content import Floats
from hmmgene.annotators.prokaryote.scoring.parsing import parse
from hmmgene.annotators.prokaryote.scoring.statistics import ARCHAEAL, Statistics, summed, updated
from hmmgene.compute.threads import ordered_map
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import Layout, lay_out

# The bases that each round reads. Early rounds only need to point the way.
GENOME_ROUNDS = (300_000, 1_000_000, 8_000_000, 8_000_000)
METAGENOME_ROUNDS = (1_000_000, 4_000_000)

_BASES_FOR_CODE = 150_000
_STILL_POSSIBLE = 1e-4  # a frame less likely than this is left out of later rounds
# The classes for foreign genes, as (archaeal, difference in GC). Most are richer in A and T.
_FOREIGN = ((0, -0.22), (0, -0.15), (0, -0.08), (0, 0), (0, 0.08), (1, -0.12), (1, 0))


def first_guess(general: Model, layout: Layout) -> Model:
    """A genome model made of the general classes that are nearest to this DNA."""
    fits = content.score_spans(layout, layout.starts, layout.ends, general.composition)
    own, gc = fits.sum(0).argmax(), general.statistics.gc
    distances = (
        np.abs(gc - gc[own] - shift) + (archaeal != ARCHAEAL) for archaeal, shift in _FOREIGN
    )
    classes = np.array([own, *map(np.argmin, distances)])
    return replace(general, scope="genome", statistics=general.statistics.take(classes))


def self_train(
    general: Model,
    sample: Contigs,
    rules: GeneRules,
    code: int | None,
    threads: int = 1,
    rounds: Sequence[int] = GENOME_ROUNDS,
) -> Model:
    opening = lay_out(in_parts(sample, _BASES_FOR_CODE)[0])
    guess = first_guess(general, opening)
    if code is None:
        one_owner, priors = np.zeros(len(opening.starts), np.int64), guess.class_priors(opening)
        code = codes.read_in_own_codes(opening, guess, rules, priors, one_owner)[0].code
    model = guess = guess.fixed_to(code)

    def scan(part: Contigs) -> tuple[Layout, Candidates]:
        layout = lay_out(part)
        return layout, find_candidates(layout, genetic_code(guess.code), rules)

    def learn(part: tuple[Layout, Candidates]) -> tuple[Statistics, tuple[Layout, Candidates]]:
        seen, possible = expected_counts(model, *part)
        return seen, (part[0], possible)

    for limit, repeats in groupby(rounds):
        # Rounds that read the same bases share their candidates, as far as any remain possible.
        parts = tuple(ordered_map(scan, in_parts(sample, limit), threads))
        for _ in repeats:
            model.scorer(code)  # built once, before the threads need it
            seen, parts = zip(*ordered_map(learn, parts, threads), strict=True)
            model = refitted(guess, seen)
    return model.rounded()


def expected_counts(
    model: Model, layout: Layout, found: Candidates, bonus: Floats | float = 0.0
) -> tuple[Statistics, Candidates]:
    """A genome model's counts, and the candidates that it finds possible."""
    scorer, priors = model.scorer(model.code), model.class_priors(layout)
    parsed = parse(layout, found, scorer, priors, bonus)
    possible = np.flatnonzero(parsed.frame_probability() > _STILL_POSSIBLE)
    return observe(layout, parsed, scorer, priors, np.arange(len(priors))), parsed.found.take(
        possible
    )


def refitted(prior: Model, seen: Iterable[Statistics]) -> Model:
    return replace(prior, statistics=updated(prior.statistics, summed(seen)))


def adapt(
    general: Model, sample: Contigs, rules: GeneRules, code: int | None, threads: int = 1
) -> Model:
    """Each class learns from the genes and contigs that it fits best."""
    model = general

    def learn(part: Contigs) -> Statistics:
        layout = lay_out(part)
        priors = model.class_priors(layout)
        return summed(
            observe(layout, parsed, model.scorer(used), priors, pieces).recoded(
                genetic_code(used), genetic_code(general.code)
            )
            for used, pieces, parsed in codes.read_contigs(layout, model, rules, priors, code)
        )

    for limit in METAGENOME_ROUNDS:
        seen = ordered_map(learn, in_parts(sample, limit), threads)
        model = replace(refitted(general, seen), scope="mixture")
    return model.rounded()
