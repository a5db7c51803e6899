"""`hmmgene train --mode prokaryote`: one model to use on many isolates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.annotator import GeneFinder, fit, with_recodings
from hmmgene.annotators.prokaryote.calling.placing import placed
from hmmgene.annotators.prokaryote.candidates.evidence import Evidence
from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, GeneRules, find_candidates
from hmmgene.annotators.prokaryote.codes import Reader
from hmmgene.annotators.prokaryote.learning import fitting
from hmmgene.annotators.prokaryote.learning.fitting import LEAST_TO_LEARN_FROM
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.model_file import load_model
from hmmgene.errors import InputError, UsageError
from hmmgene.features import Trained
from hmmgene.io.annotations.annotated_bases import transcripts_by_contig, with_stop_codon
from hmmgene.io.annotations.genes import CodingTranscript, read_annotation
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import Layout, lay_out

MOST_ANNOTATED_BASES = 100_000_000
_LONGEST_PLASMID = 500_000  # bases; few are longer, and few chromosomes shorter
_ROUNDS = 4  # of expectation-maximisation


def train(
    samples: list[Sequences], annotation: Path | None, options: GeneOptions, threads: int
) -> Trained:
    general = load_model(options.model)
    if general.scope != "general":
        raise UsageError(f"{options.model} is already trained, so training cannot start from it")
    mask = read_mask(options.mask, samples)
    model, origin = fit(samples, options, mask, threads)
    finder = GeneFinder(with_recodings(model, samples, options, threads), origin, options, mask)
    if finder.model.scope == "general":
        cause = f"training needs at least {LEAST_TO_LEARN_FROM:,} bases outside gaps and masks"
        raise InputError(samples[0].name, cause)
    report = finder.summary()
    if annotation:
        model, counts = _guided(finder, general, samples, annotation)
        finder = GeneFinder(model, "trained on an annotation", options, mask)
        report = finder.summary() | counts
    # Whoever gives this model for another genome means it to be used on the chromosome.
    finder = replace(finder, model=replace(finder.model, longest_foreign=_LONGEST_PLASMID))
    return Trained(finder.model_bytes(), report)


def _guided(
    finder: GeneFinder, general: Model, samples: list[Sequences], path: Path
) -> tuple[Model, dict[str, Any]]:
    """Annotated genes are certain. The rest is parsed as usual, so a partial annotation works."""
    batches, size = [], 0
    for sample in samples:
        for batch in sample.batches():
            batches.append(batch)
            if (size := size + len(batch.bases)) > MOST_ANNOTATED_BASES:
                limit = f"{MOST_ANNOTATED_BASES:,} bases"
                raise InputError(sample.name, f"training on an annotation takes at most {limit}")
    contigs, model = Contigs.join(batches), finder.model
    # Circles are opened where the file opens them, as the annotation's coordinates are.
    contigs = replace(contigs, circular=np.zeros_like(contigs.circular))
    lengths = dict(zip(contigs.names, contigs.lengths.tolist(), strict=True))
    genes = transcripts_by_contig(read_annotation(path), lengths, samples[0].name, wrap=True)

    layout, rules = lay_out(contigs, mask=finder.mask), GeneRules(finder.options.start_codons)
    found = find_candidates(layout, genetic_code(model.code), rules)
    known = np.flatnonzero(_annotated(contigs, layout, found, genes, model.code))
    listed = sum(map(len, genes.values()))
    rows = sum(len(gene.exons) for on_contig in genes.values() for gene in on_contig)
    if 2 * len(known) < rows:  # a usable gene has one CDS row
        cause = f"only {len(known):,} of its {rows:,} CDS rows are whole genes in the sequence"
        raise InputError(path, f"{cause}; is it for this assembly and genetic code {model.code}?")

    guess = fitting.first_guess(general, layout).in_code(model.code)
    evidence = Evidence.gather(layout)._replace(annotated=known)
    for _ in range(_ROUNDS):
        seen = fitting.expected_counts(Reader.of(layout, model, rules, evidence))
        model = fitting.refitted(guess, seen)
    counts = {"genes_used": len(known), "genes_broken_partial_or_short": listed - len(known)}
    return replace(finder.model, statistics=model.rounded().statistics), counts


def _annotated(
    contigs: Contigs,
    layout: Layout,
    found: Candidates,
    genes: Mapping[str, Sequence[CodingTranscript]],
    code: int,
) -> NDArray[np.bool_]:
    whole = (
        (index, with_stop_codon(gene, contigs[index], genetic_code(code), wrap=True))
        for index, name in enumerate(contigs.names)
        for gene in genes.get(name, ())
        if not gene.pseudo and len(gene.exons) == 1
    )
    known = {(index, gene.start, gene.end, gene.strand < 0) for index, gene in whole}
    *columns, _ = placed(contigs, layout, found)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return np.array([row in known for row in rows], np.bool_) & (found.edges == 0)
