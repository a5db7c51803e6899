"""The prokaryote and metagenome modes: choose or fit a model, then call genes with it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hmmgene.annotators.prokaryote import codes
from hmmgene.annotators.prokaryote.calling.genes import call_genes
from hmmgene.annotators.prokaryote.calling.tracks import coding_tracks, joined
from hmmgene.annotators.prokaryote.candidates.orfs import USUAL_MIN_LENGTH, GeneRules
from hmmgene.annotators.prokaryote.learning import fitting
from hmmgene.annotators.prokaryote.model import Model, starting_model
from hmmgene.annotators.prokaryote.rescoring.networks import rescored
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.sampling import (
    GENOME_WINDOW,
    METAGENOME_WINDOW,
    in_parts,
    sample_windows,
)
from hmmgene.compute.threads import ordered_map
from hmmgene.features import Annotation, Gene, Track
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import lay_out
from hmmgene.sequence.pieces import SHORTEST_GAP, Mask

LEAST_TO_LEARN_FROM = 100_000
_LEAST_CODING = 0.45  # share of the bases; even decayed bacteria have more


@dataclass(frozen=True)
class GeneFinder:
    model: Model
    origin: str  # how the model came about
    options: GeneOptions
    mask: Mask | None
    shortest_gap: int = SHORTEST_GAP  # unknown bases in a row that end a gene
    marks_broken: bool = True

    @property
    def code(self) -> int | None:
        """None if each contig has its own."""
        return self.options.code or self.model.only_code

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        parts = in_parts(contigs)
        work = partial(self._annotate_part, tracks=tracks)
        results = list(ordered_map(work, parts, min(threads, len(parts))))
        genes = [gene for part, _ in results for gene in part]
        return Annotation(contigs, genes, joined(parts, [part for _, part in results]))

    def _annotate_part(self, contigs: Contigs, tracks: bool) -> tuple[list[Gene], dict[str, Track]]:
        layout = lay_out(contigs, self.options.circular, self.mask, self.shortest_gap)
        model, options = self.model, self.options
        # Genes too short to report must still hold their ground against rivals in other frames.
        shortest = min(options.min_length, USUAL_MIN_LENGTH)
        rules = GeneRules(options.start_codons, shortest, options.closed_ends)
        priors = model.class_priors(layout)
        readings = []
        for code, pieces, parsed in codes.read_contigs(layout, model, rules, priors, self.code):
            shortlist = Shortlist.of(layout, parsed, model.scorer(code), priors)
            readings.append(codes.Reading(code, pieces, rescored(shortlist, model.networks)))
        genes = call_genes(contigs, layout, readings, self.options)
        return genes, coding_tracks(contigs, layout, readings) if tracks else {}

    def model_bytes(self) -> bytes:
        model = replace(self.model, only_code=self.code)
        return (replace(model, scope="mixture") if model.scope == "general" else model).to_bytes()

    def summary(self) -> dict[str, Any]:
        return {"model": self.origin, "genetic_code": self.code}


def prepare(sequences: Sequences, options: GeneOptions, threads: int) -> GeneFinder:
    mask = read_mask(options.mask, [sequences])
    return GeneFinder(*fit([sequences], options, mask, threads), options, mask)


def fit(
    samples: Sequence[Sequences], options: GeneOptions, mask: Mask | None, threads: int
) -> tuple[Model, str]:
    """The model for this input, and a few words on where it came from."""
    model = starting_model(options.model)
    if model.scope != "general":
        return model, str(options.model)
    name, mixed = options.model or "general", options.mode == "metagenome"
    # Limits on length and ends shape the calls only. Learning under them would go astray.
    rules = GeneRules(options.start_codons)
    window = METAGENOME_WINDOW if mixed else GENOME_WINDOW
    limit = max(fitting.METAGENOME_ROUNDS if mixed else fitting.GENOME_ROUNDS)
    batches = (batch for sequences in samples for batch in sequences.batches())
    sample = sample_windows(batches, options.circular, mask, window, limit)
    if len(sample.bases) < LEAST_TO_LEARN_FROM:
        return model, f"{name} (stored; the input is too short for self-training)"
    if mixed:
        adapted = fitting.adapt(model, sample, rules, options.code, threads)
        return adapted, f"{name} (adapted to the sample)"
    model = fitting.self_train(model, sample, rules, options.code, threads)
    _, coding_bases = model.statistics.lengths[0]
    if coding_bases < _LEAST_CODING * len(sample.bases):
        advice = "few genes for a prokaryote; if it is a eukaryote, use --mode eukaryote"
        logging.getLogger("hmmgene").warning("%s: %s", samples[0].name, advice)
    return model, "self-trained"
