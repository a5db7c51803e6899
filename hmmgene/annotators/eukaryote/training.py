"""`hmmgene train --mode eukaryote`."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hmmgene.annotators.eukaryote import self_training, stored
from hmmgene.annotators.eukaryote.annotator import is_soft_masked
from hmmgene.annotators.eukaryote.discriminative import overlapping
from hmmgene.annotators.eukaryote.examples import (
    Example,
    Prior,
    count,
    estimate,
    gc_bounds,
    shared_prior,
)
from hmmgene.annotators.eukaryote.fitting import fit
from hmmgene.annotators.eukaryote.model import Model
from hmmgene.annotators.eukaryote.reference import (
    INNER_STOP,
    Labelled,
    as_examples,
    cut_between_genes,
    example_size,
    usable_genes,
)
from hmmgene.annotators.eukaryote.strands import Window, as_spans
from hmmgene.errors import InputError
from hmmgene.features import Trained
from hmmgene.io.annotations.annotated_bases import transcripts_by_contig
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.annotations.transcripts import CodingTranscript
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence.genetic_codes import genetic_code

log = logging.getLogger("hmmgene")

MOST_BASES, FEWEST_GENES = 60_000_000, 10
_COMPLETE = 0.8  # share of the obvious genes that a complete annotation has

Placed = Mapping[str, list[CodingTranscript]]


def train(
    samples: Sequence[Sequences],
    annotation: Path | None,
    options: GeneOptions,
    threads: int,
    without: Collection[str] = (),
) -> Trained:
    """`without` names stored models that must play no part."""
    if annotation is None:
        model, name = self_training.model_from_sequence(
            samples, options.code, None, threads, without
        )
        summary = {"model": name, "genetic_code": model.genetic_code}
        return Trained(model.to_bytes(), summary | dict(model.origin or {}))
    genes = read_annotation(annotation)
    lengths = {name: len(window.bases) for name, window in _contigs(samples)}
    placed = transcripts_by_contig(genes, lengths, samples[0].name)
    code, examples, dropped = _with_best_code(samples, placed, sum(lengths.values()), options.code)
    given = sum(map(len, placed.values()))
    kept = sum(len(example.genes) for example in examples)
    faulty = sum(dropped[cause] for cause in (INNER_STOP, "no ATG at the start"))
    if kept < FEWEST_GENES or 2 * faulty > given:
        causes = "; ".join(f"{number} with: {cause}" for cause, number in dropped.most_common(3))
        cause = f"only {kept} usable genes, of {given} transcripts; training needs {FEWEST_GENES}"
        advice = f" and mostly sound ones ({causes}); is it for this assembly and genetic code?"
        raise InputError(annotation, cause + advice * bool(dropped))
    log.info("training on %d genes", kept)
    others = stored.other_species(examples, stored.stored_models(without))
    prior, bounds = shared_prior([model.tables for model in others]), gc_bounds(examples)
    rough = Model(code, estimate([count(examples, bounds)], bounds, prior))
    coverage, counted = _coverage(examples, rough, threads), examples
    if coverage < _COMPLETE:
        log.info(
            "the annotation has about %.0f%% of the genes; predicting the rest", 100 * coverage
        )
        counted, examples = _filled_in(examples, rough, prior, threads)
    model, accuracy = fit(examples, code, others, threads, counted)
    origin = {"method": "supervised", "genes": kept}
    report: dict[str, Any] = {
        "genetic_code": code,
        "transcripts": given,
        "genes_kept": kept,
        "transcripts_dropped": dict(dropped.most_common()),
        "non_coding_genes": genes.non_coding_counts(),
        "share_of_genes_annotated": round(coverage, 2),
        "accuracy_on_genes_set_aside": accuracy,
    }
    return Trained(replace(model, origin=origin).to_bytes(), report)


def _contigs(samples: Sequence[Sequences]) -> Iterator[tuple[str, Window]]:
    for sample in samples:
        masked = is_soft_masked(sample)
        for batch in sample.batches(lower_case=True):
            for index, name in enumerate(batch.names):
                span, lower = slice(*batch.offsets[index : index + 2]), batch.lower_case
                yield (
                    name,
                    Window(batch[index], lower[span] if masked and lower is not None else None),
                )


def _with_best_code(
    samples: Sequence[Sequences], placed: Placed, total: int, code: int | None
) -> tuple[int, list[Example], Counter[str]]:
    """Other codes are tried if the standard one finds stop codons inside many genes."""
    size, attempts = example_size(min(total, MOST_BASES)), []
    for number in [code] if code else [1, *self_training.OTHER_CODES]:
        dropped: Counter[str] = Counter()
        attempts.append((number, list(_stretches(samples, placed, size, number, dropped)), dropped))
        if 10 * dropped[INNER_STOP] < sum(map(len, placed.values())):
            break
    number, stretches, dropped = max(attempts, key=lambda a: sum(len(s.genes) for s in a[1]))
    return number, as_examples(stretches, size), dropped


def _stretches(
    samples: Sequence[Sequences], placed: Placed, size: int, code: int, dropped: Counter[str]
) -> Iterator[Labelled]:
    """Of the contigs that have genes; in a large genome, an even sample of those with genes."""
    total = sum(max(t.end for t in transcripts) for transcripts in placed.values())
    genic = size * len({(t.contig, t.start // size) for group in placed.values() for t in group})
    share, passed, taken = MOST_BASES / min(total, genic), 0, 0
    for name, window in _contigs(samples):
        if name not in placed:
            continue
        contig = usable_genes(placed[name], window, genetic_code(code), dropped)
        for stretch in cut_between_genes(contig, size):
            if stretch.genes or total <= MOST_BASES:
                passed += len(stretch.window.bases)
                if taken < share * passed:
                    taken += len(stretch.window.bases)
                    yield stretch
                else:
                    left_out = sum(len(gene.isoforms) for gene in stretch.genes)
                    dropped.update({"more than training needs": left_out} if left_out else {})


def _coverage(examples: Sequence[Example], model: Model, threads: int) -> float:
    """The share of long, confidently predicted genes that touch an annotated one."""
    sample = examples[:: len(examples) // 24 + 1]
    guesses = self_training.predicted([Example(e.strands, []) for e in sample], model, threads)
    known: list[bool] = []
    for example, guess in zip(sample, guesses, strict=True):
        obvious = [gene.span for gene in guess.genes if np.diff(gene.isoforms[0]).sum() >= 900]
        spans = as_spans(obvious)
        annotated = [*(gene.span for gene in example.genes), *example.unclear]
        known += overlapping(spans[:, 0], spans[:, 1], as_spans(annotated)).tolist()
    return sum(known) / len(known) if known else 1.0


def _filled_in(
    examples: Sequence[Example], model: Model, prior: Prior, threads: int
) -> tuple[list[Example], list[Example]]:
    """With predicted genes to count from, and with those as unclear spans for the networks."""
    counted, cautious = self_training.iterate(examples, model, prior, 3, threads)[1], []
    for example, filled in zip(examples, counted, strict=True):
        known = {gene.span for gene in example.genes}
        guessed = [gene.span for gene in filled.genes if gene.span not in known]
        unclear = np.concatenate([filled.unclear, as_spans(guessed)])
        cautious.append(Example(example.strands, example.genes, unclear))
    return counted, cautious
