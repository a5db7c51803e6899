"""What column 9 of GFF3 says about each kind of feature, besides its names.

Each function returns its attributes with a semicolon before every one.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

from hmmgene.features import Attributes, BrokenGene, Gene, Region, RnaGene, SplicedGene, Transcript
from hmmgene.io.writers.layout import break_list, escaper, partial_flags

_escape_text = escaper(re.compile(r"[\x00-\x1f\x7f%;=&,]"))


def listed(attributes: Attributes) -> str:
    """GFF3 allows no empty value, so those are left out."""
    return "".join(
        [
            f";{key}={_escape_text(value) if isinstance(value, str) else round(value, 4)}"
            for key, value in attributes.items()
            if value != ""
        ]
    )


def _of_cds(gene: Gene) -> str:
    text = (
        f";start_type={gene.start_codon or 'Edge'};start_probability={gene.start_probability:.4f};"
        f"transl_table={gene.genetic_code};coding_score={gene.coding_score:.2f};"
        f"start_score={gene.start_score:.2f}"
    )
    if gene.rbs_motif:
        text += f";rbs_motif={gene.rbs_motif}"
    if gene.rbs_spacer is not None:
        text += f";rbs_spacer={gene.rbs_spacer}"
    if gene.alternative_starts:
        text += ";alternative_starts=" + ",".join(
            f"{start.position + (gene.strand > 0)}:{start.codon}:{start.probability:.4f}"
            for start in gene.alternative_starts
        )
    if gene.interrupted:
        text += f";interrupted={gene.interrupted}"
    if gene.recodings:
        text += ";transl_except=" + ",".join(
            f"(pos:{_codon_place(start, gene.strand)}%2Caa:{amino_acid})"
            for start, amino_acid in gene.recodings
        )
    return text


def _codon_place(start: int, strand: int) -> str:
    place = f"{start + 1}..{start + 3}"
    return place if strand > 0 else f"complement({place})"


def _of_candidate(gene: Gene) -> str:
    return f";partial={partial_flags(gene)}{_of_cds(gene)}"


def _of_rna(transcript: Transcript | RnaGene) -> str:
    return listed(transcript.facts)


def _of_region(region: Region) -> str:
    name = _name_attribute(region.name)
    return name + listed(region.attributes) if region.attributes else name


@functools.lru_cache  # millions of segments share a few labels
def _name_attribute(name: str | None) -> str:
    return f";Name={_escape_text(name)}" if name else ""


def _of_broken_gene(gene: BrokenGene) -> str:
    return f";breaks={break_list(gene)}{'' if gene.is_programmed else ';pseudo=true'}"


# For each kind of row, the function of each class that it can show.
Table = dict[type, Callable[[Any], str]]
OF_GENE_ROW: Table = {
    Gene: lambda _: "",
    RnaGene: lambda _: "",
    BrokenGene: _of_broken_gene,
    SplicedGene: lambda gene: listed(gene.attributes),
}
OF_TRANSCRIPT_ROW: Table = {Gene: _of_cds, Transcript: _of_rna, RnaGene: _of_rna}
OF_LONE_ROW: Table = {Gene: _of_candidate, Region: _of_region}
