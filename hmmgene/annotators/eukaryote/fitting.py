"""A whole model from examples, with its accuracy by cross-validation."""

from collections.abc import Sequence

import numpy as np

from hmmgene.annotators.eukaryote import discriminative
from hmmgene.annotators.eukaryote.calibration import fit_calibration
from hmmgene.annotators.eukaryote.candidates import SECOND_REACH, Exons, FirstPass
from hmmgene.annotators.eukaryote.decoding import Call, decode
from hmmgene.annotators.eukaryote.discriminative import Lesson, overlapping
from hmmgene.annotators.eukaryote.examples import Example, count, estimate, gc_bounds, shared_prior
from hmmgene.annotators.eukaryote.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.model import Model, Networks
from hmmgene.annotators.eukaryote.stored import borrowed_networks
from hmmgene.compute.networks import Perceptron
from hmmgene.compute.threads import ordered_map

FOLDS = 4
FEWEST_FOR_NETWORKS = 100  # genes; with fewer, those of other species do better


class Outcomes:
    """How the calls on sequence that was set aside compare with its known genes."""

    def __init__(self) -> None:
        self.genes = self.exons = 0
        self.calls: list[Call] = []
        self.sources: list[int] = []  # a number for each call's example
        self.gene_is_right: list[bool] = []
        self.exon_is_right: list[bool] = []

    def add(self, example: Example, exons: Exons, calls: list[Call]) -> None:
        chains = {
            tuple((*span, gene.reverse) for span in isoform.tolist())
            for gene in example.genes
            for isoform in gene.isoforms
        }
        real = {exon for chain in chains for exon in chain}
        self.genes, self.exons = self.genes + len(example.genes), self.exons + len(real)
        unclear = overlapping(exons.start, exons.end, example.unclear)
        source = len(self.calls)
        for call in calls:
            chain = tuple(zip(*(column[call.exons].tolist() for column in exons[:3]), strict=True))
            if real.isdisjoint(chain) and unclear[call.exons].any():
                continue
            self.calls.append(call)
            self.sources.append(source)
            self.gene_is_right.append(chain in chains)
            self.exon_is_right += [exon in real for exon in chain]

    def calibration(self) -> tuple[tuple[float, ...], ...]:
        sources = np.array(self.sources, np.int64)
        return fit_calibration(
            self.calls, np.array(self.exon_is_right), np.array(self.gene_is_right), sources
        )

    def accuracy(self) -> dict[str, float]:
        report: dict[str, float] = {"genes": self.genes}
        for level, real, right in (
            ("exon", self.exons, self.exon_is_right),
            ("gene", self.genes, self.gene_is_right),
        ):
            shares = {"recall": real, "precision": len(right), "f1": (real + len(right)) / 2}
            for name, whole in shares.items():
                report[f"{level}_{name}"] = round(100 * sum(right) / max(whole, 1), 2)
        return report


def fit(
    examples: Sequence[Example],
    code: int,
    others: Sequence[Model],
    threads: int,
    counted: Sequence[Example] = (),
) -> tuple[Model, dict[str, float]]:
    """The model's networks are the mean of those that each left one fold out.

    `counted` are the same examples with more genes, for the tables alone.
    """
    folds = range(min(FOLDS, len(examples)))
    bounds, parts = gc_bounds(examples), [examples[fold :: len(folds)] for fold in folds]
    tallies = [count((counted or examples)[fold :: len(folds)], bounds) for fold in folds]
    prior = shared_prior([model.tables for model in others])
    tables = estimate(tallies, bounds, prior)
    if len(folds) == 1:
        return Model(code, tables), {"genes": 0}

    def prepare(fold: int) -> list[Lesson]:
        first_pass = FirstPass(estimate(tallies[:fold] + tallies[fold + 1 :], bounds, prior), code)
        return [discriminative.prepare_lesson(example, first_pass) for example in parts[fold]]

    def without(fold: int) -> list[Lesson]:
        return [lesson for other in folds if other != fold for lesson in lessons[other]]

    def fit_ends(fold: int) -> tuple[Perceptron, ...]:
        return tuple(discriminative.fit_end_network(without(fold), kind, fold) for kind in range(4))

    def add_end_scores(ends: Sequence[Sequence[Perceptron]]) -> None:
        for fold in folds:
            for lesson in lessons[fold]:
                discriminative.add_end_scores(lesson, ends[fold])

    def fit_exons(fold: int) -> Networks:
        return Networks(ends[fold], *discriminative.fit_whole_model(without(fold), grammar, fold))

    lessons = list(ordered_map(prepare, folds, threads))
    grammar, outcomes = GeneGrammar(tables, code, SECOND_REACH), Outcomes()
    members: list[Networks] = []
    networks = None
    if sum(len(example.genes) for example in examples) >= FEWEST_FOR_NETWORKS:
        ends = list(ordered_map(fit_ends, folds, threads))
        add_end_scores(ends)
        members = list(ordered_map(fit_exons, folds, threads))
        networks = Networks.mean(members)
    elif others:
        networks = borrowed_networks(others, tables)
        members = [networks] * len(folds)
        add_end_scores([networks.ends] * len(folds))
    for fold in folds:
        links = grammar.over_exons(
            grammar.corrected(members[fold].length_weights if members else None)
        )
        for example, lesson in zip(parts[fold], lessons[fold], strict=True):
            change = members[fold].exons(lesson.exon_evidence) if members else 0
            exons = lesson.exons._replace(score=lesson.exons.score + change)
            outcomes.add(example, exons, decode(exons, lesson.bounds, links).calls)
    return Model(code, tables, networks, outcomes.calibration()), outcomes.accuracy()
