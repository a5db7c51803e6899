"""A model from the genome alone: long open reading frames, then predicting and counting in turn."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hmmgene.annotators.eukaryote import stored
from hmmgene.annotators.eukaryote.annotator import is_soft_masked
from hmmgene.annotators.eukaryote.candidates import SECOND_REACH, FirstPass
from hmmgene.annotators.eukaryote.chunks import SHORTEST_PIECE, gap_free_pieces
from hmmgene.annotators.eukaryote.content import BACKGROUND
from hmmgene.annotators.eukaryote.decoding import decode, rescored
from hmmgene.annotators.eukaryote.discriminative import overlapping
from hmmgene.annotators.eukaryote.examples import (
    Example,
    Prior,
    Structure,
    count,
    estimate,
    gc_bounds,
    shared_prior,
)
from hmmgene.annotators.eukaryote.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.model import Model, Tables
from hmmgene.annotators.eukaryote.reference import Labelled, as_examples, example_size
from hmmgene.annotators.eukaryote.strands import Strands, Window, as_spans
from hmmgene.compute.arrays import Indices
from hmmgene.compute.threads import ordered_map
from hmmgene.errors import InputError
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.dna import UNKNOWN, C, G
from hmmgene.sequence.genetic_codes import genetic_code

log = logging.getLogger("hmmgene")

SELF_TRAINED = "self-trained"
MOST_BASES, FEWEST_BASES, FEWEST_GENES = 12_000_000, 300_000, 100
OTHER_CODES = (6, 10, 15)  # the nuclear codes' other sets of stop codons
_CHANCE_ORF = 1e-4
_COMPACT = 0.2  # share of the bases in long frames
_LEAST_CODING = 0.04  # share of the unmasked bases in confident genes
_PLAIN_ROUNDS, _NETWORK_ROUNDS, _LEAST_KEPT = 6, 3, 0.75
_SURE = 0.5  # the mean posterior of a gene's exons


def sample_examples(
    samples: Sequence[Sequences], mask: Mapping[str, Indices] | None
) -> list[Example]:
    """Stretches from all over the genome, without genes."""
    total = sum(len(b.bases) for sample in samples for b in sample.batches(lower_case=True))
    size = example_size(min(total, MOST_BASES))
    stretches, passed, taken = [], 0, 0
    for sample in samples:
        masked = is_soft_masked(sample)
        for batch in sample.batches(lower_case=True):
            repeats = batch.lower_case if masked else None
            for low, high in gap_free_pieces(batch, mask).tolist():
                for start in range(low, high, size):
                    span = slice(start, min(start + size, high))
                    passed += span.stop - start
                    if taken < passed * MOST_BASES / total:
                        taken += span.stop - start
                        lower = None if repeats is None else repeats[span].copy()
                        window = Window(batch.bases[span].copy(), lower)
                        stretches.append(Labelled(window, [], as_spans([])))
    return as_examples(stretches, size)


def long_orfs(strands: Strands, code: int) -> Indices:
    """Unmasked frames, on their own strands, that chance would hardly leave open for so long."""
    known = strands.codons < 64
    stops = genetic_code(code).is_stop[strands.codons]
    shortest = 3 * np.log(_CHANCE_ORF) / np.log1p(-(stops.sum() + 1) / (known.sum() + 20))
    found = []
    for frame in range(3):
        ends = np.flatnonzero((stops | ~known)[frame::3]) * 3 + frame + 1
        spans = np.column_stack([ends[:-1], ends[1:]])
        found.append(spans[spans[:, 1] - spans[:, 0] > shortest])
    spans = np.concatenate(found)
    unmasked = [strands.repeats[start:end].mean() < 0.5 for start, end in spans]
    return spans[np.array(unmasked, np.bool_)]


def _orf_share(examples: Sequence[Example], code: int) -> float:
    covered = sum(np.diff(long_orfs(e.strands, code)).sum() for e in examples)
    return float(2 * covered / sum((e.strands.bases < UNKNOWN).sum() for e in examples))


def detect_code(examples: Sequence[Example]) -> int:
    """A false stop codon cuts the long frames short."""
    sample = examples[:: len(examples) // 16 + 1]
    shares = {code: _orf_share(sample, code) for code in (1, *OTHER_CODES)}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > max(2 * shares[1], 0.05) else 1


def _first_tables(examples: Sequence[Example], code: int, bounds: Indices, prior: Prior) -> Tables:
    """Content from the long frames. Signals and lengths start as those of other species."""

    def with_orfs(example: Example) -> Example:
        strands = example.strands
        spans = long_orfs(strands, code) + np.array([60, -60])  # the ends may lie in introns
        reverse = spans[:, 0] > strands.size // 2
        spans = strands.oriented(spans, reverse)
        # A gene's shadow on the other strand can be open too, but is usually the shorter.
        sizes = spans[:, 1] - spans[:, 0]
        rivals = (
            (spans[:, 0] < spans[:, 1:]) & (spans[:, 1] > spans[:, :1]) & (sizes > sizes[:, None])
        )
        kept = np.flatnonzero(~rivals.any(1))
        return Example(strands, [Structure(bool(reverse[i]), [spans[i : i + 1]]) for i in kept])

    nothing = count([], bounds)
    hexamers = count(map(with_orfs, examples), bounds).hexamers
    hexamers[:, 3:BACKGROUND] = 0
    return estimate([nothing._replace(hexamers=hexamers)], bounds, prior)


def predicted(examples: Sequence[Example], model: Model, threads: int) -> list[Example]:
    """The examples with the model's confident genes added, and its doubtful ones as unclear."""
    first_pass = FirstPass(model.tables, model.genetic_code)
    grammar = GeneGrammar(model.tables, model.genetic_code, SECOND_REACH)
    weights = model.networks.length_weights if model.networks else None
    links = grammar.over_exons(grammar.corrected(weights))

    def label(example: Example) -> Example:
        strands = example.strands
        exons = rescored(strands, first_pass(strands), model.networks)
        calls = decode(exons, strands.bounds, links).calls
        known = as_spans([gene.span for gene in example.genes])
        clashes = overlapping(exons.start, exons.end, known)
        genes, unclear = list(example.genes), [example.unclear]
        for call in calls:
            spans = np.column_stack([exons.start[call.exons], exons.end[call.exons]])
            whole = spans[[0, -1], [0, 1]][None]
            size = np.diff(spans).sum()
            repeats = sum(strands.repeats[start:end].sum() for start, end in spans)
            sure = call.chances.mean() >= _SURE
            if overlapping(whole[:, 0], whole[:, 1], known)[0]:
                unclear.append(spans[~clashes[call.exons]])
            elif call.partial_left or call.partial_right or not sure:
                unclear.append(whole)
            elif 2 * repeats < size:
                genes.append(Structure(bool(exons.reverse[call.exons[0]]), [spans]))
        return Example(strands, sorted(genes, key=lambda gene: gene.span), np.concatenate(unclear))

    return list(ordered_map(label, examples, threads))


def iterate(
    examples: Sequence[Example], model: Model, prior: Prior, rounds: int, threads: int
) -> tuple[Model, list[Example]]:
    """Predict and count in turn. Genes that the examples already have stay as they are."""
    bounds = model.tables.gc_bounds
    for _ in range(rounds):
        labelled = predicted(examples, model, threads)
        model = replace(model, tables=estimate([count(labelled, bounds)], bounds, prior))
    return model, labelled


def _coding_share(examples: Sequence[Example]) -> float:
    """Of the unmasked bases."""
    coding = sum(np.diff(example.main_exons().spans).sum() for example in examples)
    free = sum(((e.strands.bases < UNKNOWN) & ~e.strands.repeats).sum() for e in examples)
    return float(2 * coding / max(free, 1))


def _is_mammal_like(examples: Sequence[Example]) -> bool:
    """Methylation has removed most CpGs. In plants where it has, GC content is low too."""
    pairs = stored.composition(examples[::4]).reshape(-1, 4, 4).sum(0) + 1
    share = pairs.sum(0) / pairs.sum()
    depletion = pairs[C, G] / pairs.sum() / (share[C] * share[G])
    return bool(depletion < 0.35 and share[C] + share[G] > 0.37)


def _self_trained(
    examples: list[Example], code: int, others: list[Model], threads: int
) -> Model | str:
    """A model, or why there can be none."""
    sparse = "its genes are too sparse for self-training, as in a mammal"
    if _is_mammal_like(examples) and _orf_share(examples, code) < _COMPACT:
        return sparse
    bounds, prior = gc_bounds(examples), shared_prior([model.tables for model in others])
    model = Model(code, _first_tables(examples, code, bounds, prior))
    model, labelled = iterate(examples, model, prior, _PLAIN_ROUNDS, threads)
    if others:
        # If they reject much of what was found, this species is too unlike theirs.
        borrowed = replace(model, networks=stored.borrowed_networks(others, model.tables))
        refined, relabelled = iterate(examples, borrowed, prior, _NETWORK_ROUNDS, threads)
        if _coding_share(relabelled) > _LEAST_KEPT * _coding_share(labelled):
            model, labelled = refined, relabelled
    genes = sum(len(example.genes) for example in labelled)
    if genes < FEWEST_GENES:
        return f"self-training found only {genes} confident genes, and needs {FEWEST_GENES}"
    if _coding_share(labelled) < _LEAST_CODING:
        return sparse
    return replace(model, origin={"method": SELF_TRAINED, "genes": genes})


def model_from_sequence(
    samples: Sequence[Sequences],
    code: int | None,
    mask: Mapping[str, Indices] | None,
    threads: int,
    without: Collection[str] = (),
) -> tuple[Model, str]:
    """A self-trained model or else a stored one, and its name. `without` hides stored models."""
    examples, models = sample_examples(samples, mask), stored.stored_models(without)
    name, bases = samples[0].name, sum(np.diff(e.strands.bounds).sum() for e in examples)
    result: Model | str = f"{bases:,} bases are too few for self-training ({FEWEST_BASES:,} needed)"
    if bases >= FEWEST_BASES:
        log.info("%s: self-training on %.1f Mb", name, bases / 1e6)
        code = code or detect_code(examples)
        result = _self_trained(examples, code, stored.other_species(examples, models), threads)
    if not bases:
        raise InputError(name, f"no stretch of {SHORTEST_PIECE} known bases: nothing to train on")
    if isinstance(result, Model):
        return result, SELF_TRAINED
    closest = stored.closest_fit(examples, models, code)
    if closest is None:
        advice = "name one with --model, or make one with hmmgene train --annotation"
        raise InputError(name, f"{result}, and no stored model fits it; {advice}")
    log.warning("%s: %s; using the closest stored model, %s", name, result, closest)
    return replace(models[closest], genetic_code=code or models[closest].genetic_code), closest
