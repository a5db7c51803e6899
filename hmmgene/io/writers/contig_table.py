"""One row of facts for each contig."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hmmgene.compute.arrays import Indices
from hmmgene.features import Annotation, ContigKind, Gene, Transcript, coding_genes
from hmmgene.io.writers.layout import Sample
from hmmgene.sequence.base_counts import base_counts
from hmmgene.sequence.intervals import as_intervals, covered_lengths

HEADER = "contig\tlength\tgc_percent\tkind\tprobability\tgenetic_code\tgenes\tcoding_share\n"

_USUAL_CODES = {"prokaryote": 11, "eukaryote": 1, "organelle": 11, "unknown": 11}
_FORMULA = re.compile(r"^[=+\-@]", re.MULTILINE)  # as a spreadsheet sees it


def contig_kinds(annotation: Annotation, sample: Sample) -> Sequence[ContigKind]:
    """The annotator's, or else for every contig the kind that the mode names."""
    if annotation.contig_kinds is not None:
        return annotation.contig_kinds
    named = ContigKind("eukaryote" if sample.mode == "eukaryote" else "prokaryote", None, None)
    return [named] * len(annotation.contigs)


def genetic_codes(annotation: Annotation, sample: Sample) -> list[int]:
    """Each contig's own code, or else its genes', the sample's, or the usual one of its kind."""
    of_genes = {gene.contig: gene.genetic_code for gene in coding_genes(annotation.features)}
    kinds = contig_kinds(annotation, sample)
    return [
        each.genetic_code or of_genes.get(name) or sample.genetic_code or _USUAL_CODES[each.kind]
        for name, each in zip(annotation.contigs.names, kinds, strict=True)
    ]


def format_contig_table(annotation: Annotation, sample: Sample) -> str:
    contigs, genes = annotation.contigs, coding_genes(annotation.features)
    a, c, g, t, _ = base_counts(contigs).T
    gene_counts = Counter([gene.contig for gene in genes])
    kinds = contig_kinds(annotation, sample)
    columns = (
        _as_cells(contigs.names),
        contigs.lengths.tolist(),
        (100 * (c + g) / np.maximum(a + c + g + t, 1)).tolist(),
        [kind.kind for kind in kinds],
        ["" if kind.probability is None else f"{kind.probability:.4f}" for kind in kinds],
        genetic_codes(annotation, sample),
        [gene_counts.get(name, 0) for name in contigs.names],
        (_coding_bases(annotation, genes) / contigs.lengths).tolist(),
    )
    return "".join(
        [
            f"{name}\t{length}\t{gc:.2f}\t{kind}\t{probability}\t{code}\t{n}\t{share:.4f}\n"
            for name, length, gc, kind, probability, code, n, share in zip(*columns, strict=True)
        ]
    )


def _as_cells(names: list[str]) -> list[str]:
    """Names that spreadsheets and CSV readers take as text: never a formula or an open quote."""
    cells = _FORMULA.sub(r"'\g<0>", "\n".join(names))
    if '"' not in cells:
        return cells.split("\n")
    return ['"' + cell.replace('"', '""') + '"' if '"' in cell else cell for cell in cells.split()]


def _coding_bases(annotation: Annotation, genes: list[Gene | Transcript]) -> Indices:
    """For each contig, how many of its bases lie in at least one gene's coding sequence."""
    offsets = annotation.contigs.offsets
    index_of = {name: index for index, name in enumerate(annotation.contigs.names)}
    places = [(index_of[gene.contig], *span) for gene in genes for span in gene.coding_spans]
    contig, starts, ends = np.array(places, np.int64).reshape(-1, 3).T
    left, right = offsets[contig], offsets[contig + 1]
    before_origin = np.column_stack([left + starts, np.minimum(left + ends, right)])
    beyond_origin = np.column_stack([left, 2 * left + ends - right])[left + ends > right]
    whole_contigs = as_intervals(np.column_stack([offsets[:-1], offsets[1:]]))
    return covered_lengths(whole_contigs, np.concatenate([before_origin, beyond_origin]))
