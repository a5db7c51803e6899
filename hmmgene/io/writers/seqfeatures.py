"""Features and annotated contigs as Biopython objects."""

from collections.abc import Iterable, Mapping
from functools import singledispatch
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

from hmmgene.features import AnyTranscript, BrokenGene, Feature, Gene, Region, RnaGene, Transcript
from hmmgene.io.writers.layout import break_list, coding_parts, within_contig
from hmmgene.sequence.dna import Contigs, decode


def to_seqrecords(contigs: Contigs, features: Mapping[str, list[SeqFeature]]) -> list[SeqRecord]:
    """One record for each contig, with the features that are listed under its name."""
    lengths, circular = contigs.lengths.tolist(), contigs.circular.tolist()
    return [
        SeqRecord(
            Seq(decode(contigs[index])) if contigs.has_bases else Seq(None, lengths[index]),
            id=name,
            name=name,
            description=contigs.descriptions[index],
            features=features.get(name, []),
            annotations={
                "molecule_type": "DNA",
                "topology": "circular" if circular[index] else "linear",
            },
        )
        for index, name in enumerate(contigs.names)
    ]


def to_seqfeature(feature: Feature | AnyTranscript, contig_length: int) -> SeqFeature:
    """A protein-coding transcript becomes its CDS, and a gene that has several its whole span."""
    kind, spans, values = _contents(feature)
    values = {"probability": f"{feature.probability:.4f}"} | values
    if feature.strand:
        values = {"locus_tag": feature.id} | values
    qualifiers = {key: [str(value)] for key, value in values.items()}
    location = _location(feature, spans, contig_length)
    return SeqFeature(location, type=kind, id=feature.id, qualifiers=qualifiers)


Contents = tuple[str, list[tuple[int, int]], dict[str, Any]]  # type, spans and qualifiers


@singledispatch
def _contents(feature: Feature | AnyTranscript) -> Contents:
    return feature.type, [(feature.start, feature.end)], {}


@_contents.register
def _(gene: Gene) -> Contents:
    values = {"start_probability": f"{gene.start_probability:.4f}", **gene.facts}
    return gene.type, [gene.span], values | _translation(gene)


@_contents.register
def _(gene: BrokenGene) -> Contents:
    return gene.type, [(gene.start, gene.end)], {"breaks": break_list(gene)}


@_contents.register
def _(transcript: Transcript) -> Contents:
    return "CDS", transcript.coding_spans, transcript.facts | _translation(transcript)


@_contents.register
def _(rna: RnaGene) -> Contents:
    spans = [(part.start, part.end) for part in rna.parts]
    return rna.type, spans, rna.facts


@_contents.register
def _(region: Region) -> Contents:
    name = {"name": region.name} if region.name else {}
    return region.type, [region.span], {**name, **region.attributes}


def _translation(gene: Gene | Transcript) -> dict[str, Any]:
    return {
        "codon_start": (coding_parts(gene)[0].phase or 0) + 1,
        "transl_table": gene.genetic_code,
        "translation": gene.protein.removesuffix("*"),
    }


def _location(
    feature: Feature | AnyTranscript, spans: Iterable[tuple[int, int]], contig_length: int
) -> Any:
    pieces = [list(piece) for span in spans for piece in within_contig(*span, contig_length)]
    if feature.partial_left:
        pieces[0][0] = BeforePosition(pieces[0][0])
    if feature.partial_right:
        pieces[-1][1] = AfterPosition(pieces[-1][1])
    in_order = pieces[:: feature.strand or 1]
    parts = [SimpleLocation(start, end, feature.strand or None) for start, end in in_order]
    return CompoundLocation(parts) if len(parts) > 1 else parts[0]
