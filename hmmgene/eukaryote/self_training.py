"""A model from the genome alone: long open reading frames, then rounds of predicting and counting."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hmmgene.dna import UNKNOWN
from hmmgene.errors import InputError
from hmmgene.eukaryote import stored
from hmmgene.eukaryote.annotator import is_soft_masked
from hmmgene.eukaryote.candidates import SECOND_REACH, FirstPass
from hmmgene.eukaryote.chunks import gap_free_pieces
from hmmgene.eukaryote.content import BACKGROUND
from hmmgene.eukaryote.decoding import decode, rescored
from hmmgene.eukaryote.discriminative import overlapping
from hmmgene.eukaryote.examples import (
    Example,
    Prior,
    Structure,
    count,
    estimate,
    gc_bounds,
    shared_prior,
)
from hmmgene.eukaryote.fitting import fit
from hmmgene.eukaryote.grammar import GeneGrammar
from hmmgene.eukaryote.model import Model, Tables
from hmmgene.eukaryote.reference import Labelled, as_examples, example_size
from hmmgene.eukaryote.strands import Indices, Strands, Window
from hmmgene.genetic_codes import genetic_code
from hmmgene.io.sequences import Sequences
from hmmgene.parallel import ordered_map

log = logging.getLogger("hmmgene")

SELF_TRAINED = "self-trained"
MOST_BASES, FEWEST_BASES, FEWEST_GENES = 12_000_000, 300_000, 100
OTHER_CODES = (6, 10, 15)  # the nuclear codes' other sets of stop codons
_LEAST_ORF_SHARE = 0.015  # of the bases, in frames too long for chance
_CHANCE_ORF = 2e-5
Q = dict(rounds=6, short=300, conf=0.5, final="fit")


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
                        stretches.append(Labelled(window, [], np.zeros((0, 2), np.int64)))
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
    links = grammar.over_exons(grammar.corrected(model.networks and model.networks.length_weights))

    def label(example: Example) -> Example:
        strands = example.strands
        exons = rescored(strands, first_pass(strands), model.networks)
        calls, _, probability = decode(exons, strands.bounds, links)
        known = np.array([gene.span for gene in example.genes], np.int64).reshape(-1, 2)
        clashes = overlapping(exons.start, exons.end, known)
        genes, unclear = list(example.genes), [example.unclear]
        for call in calls:
            spans = np.column_stack([exons.start[call.exons], exons.end[call.exons]])
            whole = spans[[0, -1], [0, 1]][None]
            size = np.diff(spans).sum()
            repeats = sum(strands.repeats[start:end].sum() for start, end in spans)
            sure = size >= Q["short"] and probability[call.exons].mean() >= Q["conf"]
            if overlapping(*whole.T, known)[0]:
                unclear.append(spans[~clashes[call.exons]])
            elif call.partial_left or call.partial_right or not sure:
                unclear.append(whole)
            elif 2 * repeats < size:
                genes.append(Structure(bool(exons.reverse[call.exons[0]]), [spans]))
        return Example(strands, sorted(genes, key=lambda gene: gene.span), np.concatenate(unclear))

    return list(ordered_map(label, examples, threads))


def iterate(
    examples: Sequence[Example], model: Model, prior: Prior, rounds: int, threads: int
) -> list[Example]:
    """Genes that the examples already have stay as they are."""
    bounds, labelled = model.tables.gc_bounds, predicted(examples, model, threads)
    for _ in range(rounds - 1):
        model = replace(model, tables=estimate([count(labelled, bounds)], bounds, prior))
        labelled = predicted(examples, model, threads)
    return labelled


def _self_trained(examples: list[Example], code: int, prior: Prior, threads: int) -> Model | str:
    """A model, or why there can be none."""
    if _orf_share(examples, code) < _LEAST_ORF_SHARE or _is_vertebrate(examples):
        return "its genes are too sparse for self-training, as in a mammal"
    model = Model(code, _first_tables(examples, code, gc_bounds(examples), prior))
    labelled = iterate(examples, model, prior, Q["rounds"], threads)
    genes = sum(len(example.genes) for example in labelled)
    if genes < FEWEST_GENES:
        return f"self-training found only {genes} confident genes, and needs {FEWEST_GENES}"
    trained, _ = fit(labelled, code, prior, threads)
    return Model(
        code, trained.tables, trained.networks, origin={"method": SELF_TRAINED, "genes": genes}
    )


def _is_vertebrate(examples: Sequence[Example]) -> bool:
    """Methylation has left vertebrates with few CpGs; compact genomes may still self-train."""
    pairs = stored.composition(examples[::4]).reshape(-1, 4, 4).sum(0) + 1
    depletion = pairs[1, 2] * pairs.sum() / (pairs[1].sum() * pairs[2].sum())
    return bool(depletion < 0.4) and _orf_share(examples[::4], 1) < 3 * _LEAST_ORF_SHARE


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
        prior = shared_prior([model.tables for model in stored.other_species(examples, models)])
        code = code or detect_code(examples)
        result = _self_trained(examples, code, prior, threads)
    if isinstance(result, Model):
        return result, SELF_TRAINED
    closest = stored.closest_fit(examples, models, code)
    if closest is None:
        advice = "name one with --model, or make one with hmmgene train --annotation"
        raise InputError(name, f"{result}, and no stored model fits it; {advice}")
    log.warning("%s: %s; using the closest stored model, %s", name, result, closest)
    return replace(models[closest], genetic_code=code or models[closest].genetic_code), closest
