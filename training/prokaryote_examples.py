"""Labelled genes and starts, from each annotated genome as a user might give it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules
from hmmgene.annotators.prokaryote.codes import Reader, Reading
from hmmgene.annotators.prokaryote.learning import fitting
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.rescoring.gene_inputs import GENE_INPUTS, gene_inputs
from hmmgene.annotators.prokaryote.rescoring.homologs import Library
from hmmgene.annotators.prokaryote.rescoring.proteins import ProteinNetwork
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist, describe, shortlisted
from hmmgene.annotators.prokaryote.rescoring.start_inputs import START_INPUTS, start_inputs
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.sequence.genetic_codes import CODONS
from hmmgene.sequence.layout import Layout, lay_out
from training.prokaryote_genomes import Genome, chimera
from training.prokaryote_networks import GeneExamples, StartExamples

RULES = GeneRules()
MOBILE_SOURCE = 0  # phages and plasmids share one set of habits, which the network keeps

# What an example counts for, beside one from a whole genome that PGAP annotated
_OLDER_WEIGHT, _MOBILE_WEIGHT, _FRAGMENT_WEIGHT, _CHIMERA_WEIGHT = 0.5, 6.0, 0.3, 0.3
_LEAST_INTEREST = 0.1  # clear cases are drawn this much less often, and then count for more
_FRAGMENT_BASES, _MOST_FRAGMENTS = 400_000, 800  # for each length
# A chimera has this many foreign stretches, of lengths in this range, between the host's.
_ISLANDS, _ISLAND_LENGTHS, _HOST_LENGTH = 40, (600, 15_000), 6000

_VERIFIED_WEIGHT, _VERIFIED_NOISE = 25.0, 0.01
# An annotation's starts are noisy to the extent that they differ from the lattice's by more than
# true starts would. Those that differ far more than is usual also count for less.
_LATTICE_ERRORS, _LEAST_NOISE, _USUAL_DISAGREEMENT = 0.05, 0.1, 0.15
_HABIT_GAIN = 3  # so that habits are learned faster than the network can learn them


class Teacher(NamedTuple):
    """What describes a genome's ORFs. None of it may have learned from the genome's genus, since
    the networks must see the errors that are made on a new one."""

    general: Model
    proteins: ProteinNetwork
    library: Library


def self_trained(
    general: Model, genome: Genome, rounds: Sequence[int] = fitting.GENOME_ROUNDS
) -> Model:
    """Or `general`, for a short genome."""
    if len(genome.contigs.bases) < fitting.LEAST_TO_LEARN_FROM:
        return general
    sample = fitting.genome_sample([genome.contigs])
    return fitting.self_train(general, sample, RULES, genome.code, rounds=rounds)


def read(model: Model, genome: Genome) -> tuple[Layout, Reading]:
    layout = lay_out(genome.contigs)
    return layout, Reader.of(layout, model, RULES).read(genome.code or model.code)[0]


def examples(
    teacher: Teacher, genome: Genome, source: int, donors: Sequence[Genome]
) -> tuple[list[GeneExamples], list[StartExamples]]:
    """From the whole genome, from fragments of it, and from a chimera with the `donors`."""
    general, model = teacher.general, self_trained(teacher.general, genome)
    shortlist, scorer = _shortlist(model, genome)
    starts = [_start_examples(genome, shortlist, scorer, source, verified=False)]
    if len(genome.verified.left):
        starts.append(_start_examples(genome, shortlist, scorer, source, verified=True))

    weight = _MOBILE_WEIGHT if genome.mobile else 1.0 if genome.modern else _OLDER_WEIGHT
    genes = [_gene_examples(teacher, genome, shortlist, scorer, source, weight)]

    def add(model: Model, form: Genome, share: float) -> None:
        genes.append(
            _gene_examples(teacher, form, *_shortlist(model, form), source, weight * share)
        )

    if genome.mobile:
        add(general, genome, _FRAGMENT_WEIGHT)
        return genes, starts
    if donors:
        add(model, _with_islands(genome, donors), _CHIMERA_WEIGHT)
    sample = genome.fragments(1000, _FRAGMENT_BASES).contigs
    adapted = fitting.adapt(general, sample, RULES, genome.code)
    for used, lengths in (
        (general, (120, 700, 30_000)),
        (adapted, (300, 1500, 5000)),
        (model, (2000,)),
    ):
        for length in lengths:
            total = min(_FRAGMENT_BASES, _MOST_FRAGMENTS * length)
            add(used, genome.fragments(length, total), _FRAGMENT_WEIGHT)
    return genes, starts


def _with_islands(host: Genome, donors: Sequence[Genome]) -> Genome:
    rng, stretches = np.random.default_rng(len(host.contigs.bases)), []
    for _ in range(_ISLANDS):
        island = int(np.exp(rng.uniform(*np.log(_ISLAND_LENGTHS))))
        for genome, length in (
            (host, _HOST_LENGTH),
            (donors[int(rng.integers(len(donors)))], island),
        ):
            start = int(rng.integers(max(len(genome.contigs.bases) - length, 1)))
            stretches.append((genome, start, min(start + length, len(genome.contigs.bases))))
    return chimera(host, stretches)


def _shortlist(model: Model, genome: Genome) -> tuple[Shortlist, Scorer]:
    layout, (_, scorer, priors, parse) = read(model, genome)
    return describe(layout, shortlisted(parse), scorer, priors), scorer


def _gene_examples(
    teacher: Teacher,
    genome: Genome,
    shortlist: Shortlist,
    scorer: Scorer,
    source: int,
    weight: float,
) -> GeneExamples:
    inputs = gene_inputs(shortlist, scorer, teacher.proteins, teacher.library)
    spans = genome.spans(shortlist.layout, shortlist.found.take(shortlist.orfs.best))
    real = genome.genes.holding(spans) >= 0
    total, shortness = shortlist.orfs.total, inputs[:, GENE_INPUTS.names.index("shortness")]
    # Short genes, and those that the lattice doubts, are where the network has work to do.
    doubt = np.maximum(np.abs(4 * total * (1 - total)) ** 0.25, _LEAST_INTEREST)
    interest = np.where(shortness > 0.5, 1, doubt)
    habits = np.column_stack([np.ones_like(shortness), shortness]) * (source != MOBILE_SOURCE)
    columns = inputs, real, weight * interest, 1 / interest, habits, np.full(len(real), source)
    is_clear = real | ~genome.unclear[(spans.left + spans.right) // 2]
    return GeneExamples._make(column[is_clear] for column in columns)


def _start_examples(
    genome: Genome, shortlist: Shortlist, scorer: Scorer, source: int, verified: bool
) -> StartExamples:
    """The rival starts of the annotated genes, or of those with verified starts."""
    rivals, inputs = start_inputs(shortlist, scorer.code)
    found, orf = shortlist.found.take(rivals), shortlist.orfs.number[rivals]
    labels = genome.verified if verified else genome.genes
    right = labels.matching(genome.spans(shortlist.layout, found))
    if verified:
        weight, noise = _VERIFIED_WEIGHT, _VERIFIED_NOISE
    else:
        disagreement = (right & (rivals != shortlist.orfs.best[orf])).sum() / max(right.sum(), 1)
        weight = (_USUAL_DISAGREEMENT / max(disagreement, _USUAL_DISAGREEMENT)) ** 2
        noise = max(_LEAST_NOISE, disagreement - _LATTICE_ERRORS)
    habits = [
        inputs[:, START_INPUTS.names.index("extra_length")],
        inputs[:, START_INPUTS.names.index("follows_rival")],
        np.diff(orf, append=-1) != 0,  # the longest
        shortlist.layout.codons[found.start] == CODONS.index("ATG"),
    ]
    every = StartExamples(
        inputs=inputs,
        log_probability=np.log(shortlist.probability[rivals]),
        right=right,
        weight=np.full(len(right), weight),
        noise=np.full(len(right), noise),
        habits=np.transpose(habits) * (0 if verified else _HABIT_GAIN),
        source=np.full(len(right), source),
        gene=orf,
    )
    is_labelled = np.bincount(orf, right)[orf] > 0
    return StartExamples._make(column[is_labelled] for column in every)
