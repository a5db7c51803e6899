"""From the general model to one for this genome or this metagenome, without an annotation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules
from hmmgene.annotators.prokaryote.codes import Reader
from hmmgene.annotators.prokaryote.learning.counting import count
from hmmgene.annotators.prokaryote.learning.signature import main_signature
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.scoring.composition import class_fits
from hmmgene.annotators.prokaryote.scoring.statistics import (
    ARCHAEAL,
    DETECTED_CODES,
    Statistics,
    summed,
    updated,
)
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.threads import ordered_map
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import Layout, lay_out
from hmmgene.sequence.pieces import Mask
from hmmgene.sequence.sampling import even_sample, in_parts

LEAST_TO_LEARN_FROM = 100_000  # bases
# The bases that each round of expectation-maximisation reads. Early rounds only point the way.
GENOME_ROUNDS = (200_000, 600_000, 8_000_000)
METAGENOME_ROUNDS = (500_000, 3_000_000)

_GENOME_WINDOW = 120_000  # bases; a changed base seldom moves one of so few cuts
_METAGENOME_WINDOW = 10_000  # many members are sampled
_OPENING_BASES = 150_000  # that give the first guess and the genetic code
_STRETCH = 6000  # bases; enough for a few whole genes
_SIGNATURE_BASES, _NATIVE_SHARE = 1_000_000, 0.7  # with less native DNA, a sample is a mixture
_LONGEST_PHAGE = 500_000  # bases
_USUAL_MAJORITY = 0.6  # more than half, as a recoded stretch may show no sign of it
# Most foreign genes are close to their host in GC content, and a little poorer. The remaining
# classes are spread over the range in which mobile genes occur.
_CLOSE_SHIFTS, _ARCHAEAL_SHIFT, _MOBILE_GC = (-0.11, -0.04, 0.04), -0.06, (0.28, 0.7)


def genome_sample(
    batches: Iterable[Contigs], mask: Mask | None = None, circular: bool = False
) -> Contigs:
    return even_sample(batches, _GENOME_WINDOW, max(GENOME_ROUNDS), mask, circular)


def metagenome_sample(
    batches: Iterable[Contigs], mask: Mask | None = None, circular: bool = False
) -> Contigs:
    return even_sample(batches, _METAGENOME_WINDOW, max(METAGENOME_ROUNDS), mask, circular)


def first_guess(general: Model, layout: Layout) -> Model:
    """A genome model made of the general classes that are nearest to this DNA."""
    fits = class_fits(layout, np.arange(len(layout.starts)), general.composition)
    classes = _own_and_foreign(int(fits.sum(0).argmax()), general.statistics.gc)
    return replace(
        general, scope="genome", statistics=general.statistics.take(classes), general=general
    )


def _own_and_foreign(own: int, gc: Floats) -> Indices:
    """The general classes that a genome's begin as. `gc` is that of each."""

    def nearest(shift: float, archaeal: bool) -> int:
        return int(np.where(archaeal == ARCHAEAL, np.abs(gc - gc[own] - shift), np.inf).argmin())

    classes = [own, *(nearest(shift, False) for shift in _CLOSE_SHIFTS)]
    is_usual = ~ARCHAEAL & (gc >= _MOBILE_GC[0]) & (gc <= _MOBILE_GC[1])
    while len(classes) < lanes.WIDTH - 1:
        distance = np.abs(gc[:, None] - gc[classes]).min(1)
        classes.append(int((distance * is_usual).argmax()))
    return np.array([*classes, nearest(_ARCHAEAL_SHIFT, True)])


def _thinned(sample: Contigs, limit: int) -> Contigs:
    """About `limit` bases, from the beginnings of many windows, so that no one window matters."""
    if len(sample.bases) <= limit:
        return sample
    fair_share = sample.lengths * limit // len(sample.bases)
    lengths = np.minimum(sample.lengths, np.maximum(fair_share, _STRETCH))
    count = min(int(np.searchsorted(np.cumsum(lengths), limit)) + 1, len(lengths))
    return Contigs.from_arrays([""] * count, [sample[i][: lengths[i]] for i in range(count)])


def _code_of_most(opening: Contigs, guess: Model, rules: GeneRules, is_cellular: bool) -> int:
    """The code that fits best in all, unless only a recoded contaminant carries it.

    A phage may be recoded in part. Its other genes then lose little in the recoded part's code.
    """
    reader = Reader.for_learning(opening, guess, rules)
    lengths = reader.layout.ends - reader.layout.starts
    usual, code = DETECTED_CODES[0], reader.in_own_codes(0 * lengths)[0].code
    if code == usual or not is_cellular:
        return code
    votes = reader.in_own_codes((np.cumsum(lengths) - lengths) // _STRETCH)
    for_usual = sum(lengths[each.pieces].sum() for each in votes if each.code == usual)
    return usual if for_usual > _USUAL_MAJORITY * lengths.sum() else code


def self_train(
    general: Model,
    sample: Contigs,
    rules: GeneRules,
    code: int | None,
    threads: int = 1,
    rounds: Sequence[int] = GENOME_ROUNDS,
) -> Model:
    """A genome model. Without a `code`, the sample's is found first."""
    opening = _thinned(sample, _OPENING_BASES)
    guess = first_guess(general, lay_out(opening))
    code = code or _code_of_most(opening, guess, rules, len(sample.bases) > _LONGEST_PHAGE)
    model = guess = guess.in_code(code)

    def learn(part: Contigs) -> Statistics:
        return expected_counts(Reader.for_learning(part, model, rules))

    for limit in rounds:
        model.scorer(code)  # built once, before the threads need it
        seen = summed(ordered_map(learn, in_parts(_thinned(sample, limit)), threads))
        model = refitted(guess, seen)
    windows = _thinned(sample, _SIGNATURE_BASES)
    signature, _ = main_signature(windows, general.statistics.composition, _NATIVE_SHARE)
    coding_share = seen.lengths[0, 1] / len(sample.bases)
    return replace(model.rounded(), signature=signature, coding_share=coding_share)


def expected_counts(reader: Reader, code: int | None = None) -> Statistics:
    """What the reader's model finds, counted in that model's own genetic code."""
    counted_in = genetic_code(reader.model.code)
    return summed(
        count(reader.layout, parsed, scorer, priors, pieces).recoded(scorer.code, counted_in)
        for pieces, scorer, priors, parsed in reader.read(code)
    )


def refitted(prior: Model, seen: Statistics) -> Model:
    return replace(prior, statistics=updated(prior.statistics, seen))


def adapt(
    general: Model, sample: Contigs, rules: GeneRules, code: int | None, threads: int = 1
) -> Model:
    """A mixture model: each class learns from the genes and contigs that it fits best."""
    model = general

    def learn(part: Contigs) -> Statistics:
        return expected_counts(Reader.for_learning(part, model, rules), code)

    for limit in METAGENOME_ROUNDS:
        seen = summed(ordered_map(learn, in_parts(sample, limit), threads))
        model = replace(refitted(general, seen), scope="mixture", general=general)
    return model.rounded()
