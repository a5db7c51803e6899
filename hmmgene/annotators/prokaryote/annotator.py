"""The prokaryote and metagenome modes: choose or fit a model, then call genes with it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np

from hmmgene.annotators.prokaryote.broken.mending import mend
from hmmgene.annotators.prokaryote.calling.genes import call_genes
from hmmgene.annotators.prokaryote.calling.numbering import in_order
from hmmgene.annotators.prokaryote.calling.tracks import coding_tracks, joined
from hmmgene.annotators.prokaryote.candidates.evidence import Evidence
from hmmgene.annotators.prokaryote.candidates.orfs import USUAL_MIN_LENGTH, GeneRules
from hmmgene.annotators.prokaryote.codes import Reader, Reading
from hmmgene.annotators.prokaryote.foreign import contigs_apart, contigs_in_other_codes
from hmmgene.annotators.prokaryote.learning import fitting
from hmmgene.annotators.prokaryote.learning.fitting import LEAST_TO_LEARN_FROM
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.model_file import load_model, model_bytes
from hmmgene.annotators.rna.finder import find_in_layout
from hmmgene.annotators.rna.recoding import recoded_amino_acids
from hmmgene.compute.arrays import Indices
from hmmgene.compute.threads import ordered_map
from hmmgene.features import Annotation, BrokenGene, Gene, Track
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import FEATURE_KINDS, GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.intervals import Intervals
from hmmgene.sequence.layout import Layout, lay_out
from hmmgene.sequence.pieces import SHORTEST_GAP, Mask
from hmmgene.sequence.sampling import in_parts

_LEAST_FOR_RECODING = 1000  # bases; fewer do not hold both a tRNA and a gene that needs it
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
    def only_code(self) -> int | None:
        """The genetic code that the user chose, now or for the model."""
        return self.options.code or self.model.only_code

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        parts = in_parts(contigs)
        if len(parts) == 1:
            return Annotation(contigs, *self._annotate_part(contigs, tracks, threads))
        work = partial(self._annotate_part, tracks=tracks, threads=1)
        results = list(ordered_map(work, parts, threads))
        features = [feature for part, _ in results for feature in part]
        return Annotation(contigs, features, joined(parts, [part for _, part in results]))

    def _annotate_part(
        self, contigs: Contigs, tracks: bool, threads: int
    ) -> tuple[list[Any], dict[str, Track]]:
        layout = lay_out(contigs, self.options.circular, self.mask, self.shortest_gap)
        wanted = self.options.features or FEATURE_KINDS
        features: list[Any] = []
        owners: list[int] = []
        rna_spans = None
        if wanted != ("cds",):
            features, rna_spans, _ = find_in_layout(contigs, layout, wanted)
            number_of = dict(zip(contigs.names, count())) if features else {}
            owners = [number_of[feature.contig] for feature in features]
        readings = []
        if "cds" in wanted:
            readings = list(self.readings(contigs, layout, threads, rna_spans))
        for reading in readings:
            calls = call_genes(contigs, layout, reading, self.options)
            genes: Sequence[Gene | BrokenGene | None] = calls.genes
            if self.marks_broken:
                genes = mend(contigs, layout, reading, calls, self.options, self.model.recoded)
            for gene, contig in zip(genes, calls.contig.tolist(), strict=True):
                if gene:
                    features.append(gene)
                    owners.append(contig)
        coding = coding_tracks(contigs, layout, readings) if tracks else {}
        return in_order(features, owners), coding

    def readings(
        self, contigs: Contigs, layout: Layout, threads: int = 1, rna: Intervals | None = None
    ) -> Iterator[Reading]:
        """The probability of every gene and start, for each model and genetic code in use.

        `rna` holds the spans of RNA genes on the layout's forward strand.
        """
        evidence = Evidence.gather(layout, rna)
        # Genes too short to report must still hold their ground against rivals in other frames.
        shortest = min(self.options.min_length, USUAL_MIN_LENGTH)
        rules = GeneRules(self.options.start_codons, shortest, self.options.closed_ends)

        def read(model: Model, pieces: Indices | None) -> list[Reading]:
            return Reader.of(layout, model, rules, evidence, pieces).read(self.only_code)

        apart = contigs_apart(contigs, layout, self.model)
        suited = np.flatnonzero(~np.isin(layout.contig, apart)) if len(apart) else None
        readings = read(self.model, suited)
        if readings and not self.only_code:
            recoded = contigs_in_other_codes(
                layout, self.model, readings[0], GeneRules(rules.start_codons)
            )
            if len(recoded):
                readings = [readings[0].only(~np.isin(layout.contig, recoded))]
                apart = np.union1d(apart, recoded)
        for model, alone in self._models_for(apart, contigs, threads):
            readings += read(model, np.flatnonzero(np.isin(layout.contig, alone)))
        for pieces, scorer, priors, parse in readings:
            corrected = self.model.networks.rescored(layout, parse, scorer, priors)
            yield Reading(pieces, scorer, priors, corrected)

    def _models_for(
        self, apart: Indices, contigs: Contigs, threads: int
    ) -> Iterator[tuple[Model, list[int]]]:
        """The models that these contigs would get if each were given alone, and whose they are."""
        general, untrained = self.model.general, []
        if general is None or not len(apart):
            return
        options = replace(self.options, mode="prokaryote", code=self.only_code)
        for contig in apart.tolist():
            alone = [contigs.part(contig, contig + 1)]
            if (model := _fitted(general, alone, options, self.mask, threads)) is general:
                untrained.append(contig)
            else:
                yield model, [contig]
        if untrained:
            yield general, untrained

    def model_bytes(self) -> bytes:
        # Under the general scope, a file would be trained further on its next input.
        scope = "mixture" if self.model.scope == "general" else self.model.scope
        return model_bytes(replace(self.model, scope=scope, only_code=self.only_code))

    def summary(self) -> dict[str, Any]:
        return {"model": self.origin, "genetic_code": self.only_code or self.model.fixed_code}


def prepare(
    sequences: Sequences, options: GeneOptions, threads: int, *, marks_broken: bool = True
) -> GeneFinder:
    mask = read_mask(options.mask, [sequences])
    model, origin = fit([sequences], options, mask, threads)
    if marks_broken:
        model = with_recodings(model, [sequences], options, threads)
    return GeneFinder(model, origin, options, mask, marks_broken=marks_broken)


def with_recodings(
    model: Model, samples: Sequence[Sequences], options: GeneOptions, threads: int
) -> Model:
    """The model, told whether the samples have a tRNA for selenocysteine or pyrrolysine."""
    recoded = model.recoded
    for number, batch in enumerate(chain.from_iterable(each.batches() for each in samples)):
        if number or len(batch.bases) >= _LEAST_FOR_RECODING:
            recoded |= recoded_amino_acids(batch, circular=options.circular)
    return model if recoded == model.recoded else replace(model, recoded=recoded)


def fit(
    samples: Sequence[Sequences], options: GeneOptions, mask: Mask | None, threads: int
) -> tuple[Model, str]:
    """The model for this input, and a few words on where it came from."""
    given = load_model(options.model)
    if given.scope != "general":
        return given, str(options.model)
    batches = (batch for sequences in samples for batch in sequences.batches())
    model, name = _fitted(given, batches, options, mask, threads), options.model or "general"
    if model.scope == "general":
        return model, f"{name} (stored; the input is too short for self-training)"
    if model.scope == "mixture":
        return model, f"{name} (adapted to the sample)"
    if model.coding_share < _LEAST_CODING:
        advice = "few genes for a prokaryote; if it is a eukaryote, use --mode eukaryote"
        logging.getLogger("hmmgene").warning("%s: %s", samples[0].name, advice)
    return model, "self-trained"


def _fitted(
    general: Model,
    batches: Iterable[Contigs],
    options: GeneOptions,
    mask: Mask | None,
    threads: int,
) -> Model:
    """A model for the batches, or `general` itself if they are too short to learn from."""
    rest, leading = iter(batches), list[Contigs]()
    while sum(len(batch.bases) for batch in leading) < LEAST_TO_LEARN_FROM:
        if (batch := next(rest, None)) is None:
            return general
        leading.append(batch)
    is_mixture = options.mode == "metagenome"
    take_sample = fitting.metagenome_sample if is_mixture else fitting.genome_sample
    sample = take_sample(
        chain((leading.pop(0) for _ in range(len(leading))), rest), mask, options.circular
    )
    if len(sample.bases) < LEAST_TO_LEARN_FROM:
        return general
    # Limits on length and ends shape the calls only. Learning under them would go astray.
    rules = GeneRules(options.start_codons)
    learn = fitting.adapt if is_mixture else fitting.self_train
    return learn(general, sample, rules, options.code, threads)
