"""Features and annotated contigs as Biopython objects."""

from typing import Any

from Bio.Seq import Seq
from Bio.SeqFeature import (
    AfterPosition,
    BeforePosition,
    CompoundLocation,
    SeqFeature,
    SimpleLocation,
)
from Bio.SeqRecord import SeqRecord

from hmmgene.features import Annotation, Feature, Gene, Region, Transcript
from hmmgene.io.writers.layout import by_contig, is_called
from hmmgene.sequence.dna import decode


def to_seqrecords(annotation: Annotation) -> list[SeqRecord]:
    """One record for each contig, with its called features."""
    contigs = annotation.contigs
    return [
        SeqRecord(
            Seq(decode(contigs[index])),
            id=name,
            name=name,
            description=contigs.descriptions[index],
            features=[to_seqfeature(feature, length) for feature in features if is_called(feature)],
            annotations={"molecule_type": "DNA", "topology": "circular" if circular else "linear"},
        )
        for index, (name, length, circular, features) in enumerate(by_contig(annotation))
    ]


def to_seqfeature(feature: Feature, contig_length: int | None = None) -> SeqFeature:
    """The contig's length is needed only to split a gene that crosses the origin."""
    values: dict[str, Any] = {"probability": f"{feature.probability:.4f}"}
    if isinstance(feature, Region):
        kind, location = feature.type, SimpleLocation(feature.start, feature.end)
        values |= ({"name": feature.name} if feature.name else {}) | feature.attributes
    else:
        kind, location = "CDS" if is_called(feature) else "ORF", _location(feature, contig_length)
        values = {"locus_tag": feature.id} | values | _coding_values(feature)
    qualifiers = {key: [str(value)] for key, value in values.items()}
    return SeqFeature(location, type=kind, id=feature.id, qualifiers=qualifiers)


def _coding_values(gene: Gene | Transcript) -> dict[str, Any]:
    if isinstance(gene, Gene):
        values = {"start_probability": f"{gene.start_probability:.4f}", "codon_start": 1}
    else:
        values = {"codon_start": gene.exons[0 if gene.strand > 0 else -1].phase + 1}
    protein = gene.protein.removesuffix("*")
    return values | {"transl_table": gene.genetic_code, "translation": protein}


def _location(gene: Gene | Transcript, contig_length: int | None) -> Any:
    if isinstance(gene, Transcript):
        spans = [[exon.start, exon.end] for exon in gene.exons]
    elif contig_length is not None and gene.end > contig_length:
        spans = [[gene.start, contig_length], [0, gene.end - contig_length]]
    else:
        spans = [[gene.start, gene.end]]
    if gene.partial_left:
        spans[0][0] = BeforePosition(spans[0][0])
    if gene.partial_right:
        spans[-1][1] = AfterPosition(spans[-1][1])
    parts = [SimpleLocation(start, end, gene.strand) for start, end in spans[:: gene.strand]]
    return CompoundLocation(parts) if len(parts) > 1 else parts[0]
