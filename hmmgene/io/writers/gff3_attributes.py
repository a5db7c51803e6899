"""What column 9 of GFF3 says about each kind of feature, besides its names.

Each function returns its attributes with a semicolon before every one.
"""

import re
from functools import singledispatch

from hmmgene.features import (
    AnyTranscript,
    Attributes,
    BrokenGene,
    Feature,
    Gene,
    Region,
    RnaGene,
    SplicedGene,
    Transcript,
)
from hmmgene.io.writers.layout import escaper

escape_text = escaper(re.compile(r"[\x00-\x1f\x7f%;=&,]"))


@singledispatch
def own_attributes(feature: Feature | AnyTranscript) -> str:
    """For the row of a transcript, or of a feature that has no transcripts."""
    return ""


@own_attributes.register
def _(transcript: Transcript | RnaGene) -> str:
    return listed(transcript.facts)


@own_attributes.register
def _(gene: Gene) -> str:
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


@own_attributes.register
def _(region: Region) -> str:
    name = f";Name={escape_text(region.name)}" if region.name else ""
    return name + listed(region.attributes) if region.attributes else name


@singledispatch
def gene_attributes(gene: Feature) -> str:
    """For the `gene` row above the transcripts."""
    return ""


@gene_attributes.register
def _(gene: SplicedGene) -> str:
    return listed(gene.attributes)


@gene_attributes.register
def _(gene: BrokenGene) -> str:
    breaks = ",".join(
        f"{position + 1}:{'programmed' if programmed else kind}:{probability:.4f}"
        for position, kind, probability, programmed in gene.breaks
    )
    return f";breaks={breaks}" * bool(breaks) + ";pseudo=true" * (not gene.is_programmed)


def listed(attributes: Attributes) -> str:
    """GFF3 allows no empty value, so those are left out."""
    return "".join(
        f";{key}={escape_text(value) if isinstance(value, str) else round(value, 4)}"
        for key, value in attributes.items()
        if value != ""
    )


def _codon_place(start: int, strand: int) -> str:
    place = f"{start + 1}..{start + 3}"
    return place if strand > 0 else f"complement({place})"
