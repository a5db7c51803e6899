"""A whole model from examples, with its accuracy by cross-validation."""

from collections.abc import Sequence

import numpy as np

from hmmgene.eukaryote import discriminative
from hmmgene.eukaryote.candidates import SECOND_REACH, FirstPass
from hmmgene.eukaryote.decoding import Call, calibrated, decode
from hmmgene.eukaryote.discriminative import Lesson, overlapping
from hmmgene.eukaryote.evidence import log_odds
from hmmgene.eukaryote.examples import Example, Prior, count, estimate, gc_bounds
from hmmgene.eukaryote.grammar import GeneGrammar
from hmmgene.eukaryote.model import Model, Networks
from hmmgene.eukaryote.strands import Scores
from hmmgene.neural import Perceptron
from hmmgene.parallel import ordered_map

FOLDS = 4
FEWEST_FOR_NETWORKS = 80  # genes


class Outcomes:
    """How the calls on sequence that was set aside compare with its known genes."""

    def __init__(self) -> None:
        self.genes = self.exons = 0
        self.gene_is_right: list[bool] = []
        self.exon_is_right: list[bool] = []
        self.gene_probability: list[float] = []
        self.exon_probability: list[float] = []

    def add(self, example: Example, lesson: Lesson, calls: list[Call], probability: Scores) -> None:
        chains = {
            tuple((gene.reverse, *span) for span in isoform.tolist())
            for gene in example.genes
            for isoform in gene.isoforms
        }
        real, exons = {exon for chain in chains for exon in chain}, lesson.exons
        self.genes, self.exons = self.genes + len(example.genes), self.exons + len(real)
        unclear = overlapping(exons.start, exons.end, example.unclear)
        for call in calls:
            chain = tuple(
                zip(*(c[call.exons].tolist() for c in (exons.reverse, *exons[:2])), strict=True)
            )
            if real.isdisjoint(chain) and unclear[call.exons].any():
                continue
            self.gene_is_right.append(chain in chains)
            self.gene_probability.append(call.probability)
            self.exon_is_right += [exon in real for exon in chain]
            self.exon_probability += probability[call.exons].tolist()

    def calibration(self) -> tuple[tuple[float, ...], ...]:
        return (
            _curve(self.exon_probability, self.exon_is_right),
            _curve(self.gene_probability, self.gene_is_right),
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


def _curve(chances: list[float], right: list[bool]) -> tuple[float, ...]:
    """Logistic regression by Newton's method, drawn a little towards leaving things alone."""
    probability = np.array(chances)
    inputs = np.column_stack([log_odds(probability), np.ones(len(right))])
    neutral = np.array([1.0, 0.0])
    weights = neutral / 2
    for _ in range(30):
        stated = calibrated(probability, weights.tolist())
        curvature = inputs.T * (stated * (1 - stated)) @ inputs + 5 * np.eye(2)
        slope = inputs.T @ (stated - right) + 5 * (weights - neutral)
        weights -= 0.5 * np.linalg.solve(curvature, slope)
    return tuple(weights.round(4).tolist())


def fit(
    examples: Sequence[Example],
    code: int,
    prior: Prior,
    threads: int,
    counted: Sequence[Example] = (),
) -> tuple[Model, dict[str, float]]:
    """The model's networks are the mean of those that each left one fold out.

    `counted` are the same examples with more genes, for the tables alone.
    """
    folds = range(min(FOLDS, len(examples)))
    bounds, parts = gc_bounds(examples), [examples[fold :: len(folds)] for fold in folds]
    tallies = [count((counted or examples)[fold :: len(folds)], bounds) for fold in folds]
    tables = estimate(tallies, bounds, prior)
    if len(folds) == 1:
        return Model(code, tables), {"genes": 0}

    def prepare(fold: int) -> list[Lesson]:
        first_pass = FirstPass(estimate(tallies[:fold] + tallies[fold + 1 :], bounds, prior), code)
        return [discriminative.prepare_lesson(example, first_pass) for example in parts[fold]]

    def without(fold: int) -> list[Lesson]:
        return [lesson for other in folds if other != fold for lesson in lessons[other]]

    def fit_ends(fold: int) -> list[Perceptron]:
        return [discriminative.fit_end_network(without(fold), signal, fold) for signal in range(4)]

    def fit_exons(fold: int) -> tuple[Perceptron, Scores]:
        return discriminative.fit_whole_model(without(fold), grammar, fold)

    lessons = list(ordered_map(prepare, folds, threads))
    grammar, outcomes = GeneGrammar(tables, code, SECOND_REACH), Outcomes()
    members: list[tuple[Perceptron, Scores]] = []
    if sum(len(example.genes) for example in examples) >= FEWEST_FOR_NETWORKS:
        ends = list(ordered_map(fit_ends, folds, threads))
        for fold in folds:
            for lesson in lessons[fold]:
                discriminative.add_end_scores(lesson, ends[fold])
        members = list(ordered_map(fit_exons, folds, threads))
    for fold in folds:
        links = grammar.over_exons(grammar.corrected(members[fold][1] if members else None))
        for example, lesson in zip(parts[fold], lessons[fold], strict=True):
            change = members[fold][0](lesson.exon_evidence) if members else 0
            exons = lesson.exons._replace(score=lesson.exons.score + change)
            calls, _, probability = decode(exons, lesson.bounds, links)
            outcomes.add(example, lesson, calls, probability)
    if not members:
        return Model(code, tables, None, outcomes.calibration()), outcomes.accuracy()
    networks = Networks(
        tuple(map(Perceptron.mean, zip(*ends, strict=True))),
        Perceptron.mean([network for network, _ in members]),
        np.mean([weights for _, weights in members], axis=0),
    )
    return Model(code, tables, networks, outcomes.calibration()), outcomes.accuracy()
