"""The prokaryote and metagenome modes: choose or fit a model, then call genes with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hmmgene.dna import Contigs
from hmmgene.features import Annotation
from hmmgene.io.intervals import merge_intervals, read_bed, require_shared_contigs
from hmmgene.io.sequences import Sequences
from hmmgene.options import GeneOptions
from hmmgene.prokaryote import calls, codes, fitting
from hmmgene.prokaryote.layout import Mask, lay_out
from hmmgene.prokaryote.model import Model, general_model, load_model
from hmmgene.prokaryote.orfs import GeneRules
from hmmgene.prokaryote.rescoring import Doubts, rescored
from hmmgene.prokaryote.sampling import sample_windows

LEAST_TO_LEARN_FROM = 100_000


@dataclass(frozen=True)
class GeneFinder:
    model: Model
    origin: str  # how the model came about
    options: GeneOptions
    mask: Mask | None

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        layout = lay_out(contigs, self.options.circular, self.mask)
        priors, rules = self.model.class_priors(layout), gene_rules(self.options)
        readings = []
        for code, pieces, parsed in codes.read_contigs(
            layout, self.model, rules, priors, self.options.code
        ):
            doubts = Doubts.of(layout, parsed, self.model.scorer(code), priors)
            readings.append(codes.Reading(code, pieces, rescored(doubts, self.model.networks)))
        genes = calls.call_genes(contigs, layout, readings, self.options)
        return Annotation(
            contigs, genes, calls.coding_tracks(contigs, layout, readings) if tracks else {}
        )

    def model_bytes(self) -> bytes:
        scope = "genome" if self.model.scope == "genome" else "mixture"
        return replace(self.model, scope=scope, only_code=self.code).to_bytes()

    def summary(self) -> dict[str, Any]:
        return {"model": self.origin, "genetic_code": self.code}

    @property
    def code(self) -> int | None:
        """None if each contig has its own."""
        return self.options.code or self.model.only_code


def gene_rules(options: GeneOptions) -> GeneRules:
    return GeneRules(options.start_codons, options.min_length, options.closed_ends)


def prepare(sequences: Sequences, options: GeneOptions, threads: int) -> GeneFinder:
    mask = None
    if options.mask:
        mask = {name: merge_intervals(spans) for name, spans in read_bed(options.mask).items()}
        if mask:
            names = {name for batch in sequences.batches() for name in batch.names if name in mask}
            first = next(iter(sequences.batches())).names
            require_shared_contigs(options.mask, mask, sequences.name, names or first)
    return GeneFinder(*fit(sequences.batches(), options, mask), options, mask)


def fit(batches: Iterator[Contigs], options: GeneOptions, mask: Mask | None) -> tuple[Model, str]:
    model = load_model(options.model) if options.model else general_model()
    if model.scope != "general":
        return model, str(options.model)
    name, rules = options.model or "general", gene_rules(options)
    if options.mode == "metagenome":
        sample = sample_windows(batches, options.circular, mask, 10_000, fitting.F["adapt"][-1])
    else:
        sample = sample_windows(batches, options.circular, mask, 50_000, fitting.F["rounds"][-1])
    if len(sample.bases) < LEAST_TO_LEARN_FROM:
        return model, f"{name} (stored; the input is too short for self-training)"
    if options.mode == "metagenome":
        return fitting.adapt(model, sample, rules, options.code), f"{name} (adapted to the sample)"
    return fitting.self_train(model, sample, rules, options.code), "self-trained"
