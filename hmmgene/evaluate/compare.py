"""A file of predictions against a file of reference features."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

from hmmgene.errors import InputError, UsageError
from hmmgene.evaluate import genes
from hmmgene.evaluate.changes import count_changes
from hmmgene.evaluate.measures import Result
from hmmgene.evaluate.regions import compare_regions
from hmmgene.io.annotations.bed_rows import require_shared_contigs
from hmmgene.io.annotations.feature_file import FeatureFile, FeatureRow
from hmmgene.io.annotations.transcripts import CodingTranscript
from hmmgene.io.text import FilePath

MODES = ("auto", "prokaryote", "eukaryote", "regions")

_MIN_INTRON = 15  # a shorter gap is a frameshift
_SPLICED_SHARE = 0.02  # between phage T4, with 1% of its genes, and budding yeast, with 4%

Located = TypeVar("Located", CodingTranscript, FeatureRow)


def evaluate(
    prediction: FilePath,
    reference: FilePath,
    mode: str = "auto",
    *,
    label: str | None = None,
    reference_label: str | None = None,
    shared_contigs: bool = False,
    list_genes: bool = False,
) -> Result:
    """Accuracy and calibration, as plain JSON values. Each file is GFF3, GTF or BED.

    `label` and `reference_label` pick the regions of one type or name. `shared_contigs` leaves
    out the contigs that only one of the files mentions. `list_genes` adds what became of each gene.
    """
    if mode not in MODES:
        raise UsageError(f"no mode {mode!r}; choose from {', '.join(MODES)}")
    if label or reference_label:
        if mode not in ("auto", "regions"):
            raise UsageError("labels pick regions, so they cannot be used to compare genes")
        mode = "regions"
    comparison = _Comparison(FeatureFile(prediction), FeatureFile(reference), shared_contigs)
    if mode == "regions" or (mode == "auto" and not comparison.is_of_genes()):
        if list_genes:
            raise UsageError("only genes can be listed, and these files are compared as regions")
        result = comparison.of_regions(label, reference_label)
    else:
        result = comparison.of_genes(mode)
        result["changes"] = count_changes(result["genes"])
        if not list_genes:
            del result["genes"]
    paths = {"prediction": str(prediction), "reference": str(reference)}
    return paths | result | {"notes": comparison.notes}


@dataclass
class _Comparison:
    prediction: FeatureFile
    reference: FeatureFile
    shared_contigs: bool
    notes: list[str] = field(default_factory=list)

    def is_of_genes(self) -> bool:
        """Stranded BED rows are genes only if the other file says so."""
        if self.prediction.is_bed and self.reference.is_bed:
            return False
        return self.reference.has_genes() and (
            self.prediction.has_genes() or not self.prediction.regions(None)
        )

    def of_regions(self, label: str | None, reference_label: str | None) -> Result:
        calls, real = self.prediction.regions(label), self.reference.regions(reference_label)
        if not real:
            raise InputError(self.reference.path, "has no regions to compare with")
        return {"mode": "regions"} | compare_regions(*self._on_contigs(calls, real))

    def of_genes(self, mode: str) -> Result:
        lengths = {**self.reference.lengths, **self.prediction.lengths}
        reference = self.reference.genes(lengths)
        if not reference.transcripts:
            raise InputError(reference.path, "has no protein-coding genes to compare with")
        calls, real = self._on_contigs(
            self.prediction.genes(lengths).transcripts, reference.transcripts
        )
        if offset := genes.stop_offset(calls, real):
            side, short = ("prediction", calls) if offset > 0 else ("reference", real)
            short[:] = (gene if gene.lacks_stop else gene.one_codon_longer() for gene in short)
            self.notes.append(f"The {side} leaves stop codons out of its genes; they were added.")
        if mode == "eukaryote" or (mode == "auto" and (_is_spliced(real) or _is_spliced(calls))):
            return {"mode": "eukaryote"} | genes.compare_spliced(calls, real)
        pseudogenes = [locus[:3] for locus in reference.non_coding if locus.kind == "pseudogene"]
        return {"mode": "prokaryote"} | genes.compare_prokaryote(calls, real, lengths, pseudogenes)

    def _on_contigs(
        self, calls: list[Located], real: list[Located]
    ) -> tuple[list[Located], list[Located]]:
        ours = dict.fromkeys([*(call.contig for call in calls), *self.prediction.lengths])
        theirs = dict.fromkeys([*(feature.contig for feature in real), *self.reference.lengths])
        require_shared_contigs(self.prediction.path, ours, self.reference.path, theirs)
        return self._known(calls, theirs, "predicted"), self._known(real, ours, "reference")

    def _known(self, features: list[Located], contigs: Collection[str], side: str) -> list[Located]:
        strays = [feature.contig for feature in features if feature.contig not in contigs]
        if strays:
            fate = (
                "left out" if self.shared_contigs else "counted; --shared-contigs leaves them out"
            )
            self.notes.append(
                f"{len(strays):,} of the {side} features lie on contigs that the other file does "
                f"not mention, such as {strays[0]}. They were {fate}."
            )
        return [f for f in features if not self.shared_contigs or f.contig in contigs]


def _is_spliced(transcripts: Sequence[CodingTranscript]) -> bool:
    spliced = sum(
        any(right.start - left.end >= _MIN_INTRON for left, right in pairwise(t.exons))
        for t in transcripts
        if len(t.exons) > 1 and not t.pseudo
    )
    return spliced > _SPLICED_SHARE * len(transcripts)
