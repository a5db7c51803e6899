"""What annotators find. Coordinates are 0-based and half-open, on the forward strand.

Every kind of feature has one shape: feature → `transcripts` → `parts`.

    Feature       Its transcripts                 Their parts
    Gene          itself                          one CDS
    BrokenGene    its pieces, which are Genes     one CDS each
    SplicedGene   its isoforms                    CDS and UTRs
    RnaGene       itself                          exons
    Region        none

Features and transcripts all have `id`, `type`, `contig`, `start`, `end`, `strand`, `probability`,
`partial_left`, `partial_right` and `locus_tag`. A feature also has `biotype`, and lists the
transcripts that have a protein as `coding_transcripts`. A transcript also has `name`, `number`,
`span`, `genetic_code`, `is_spliced` and `facts`, which every format shows if it has room.
"""

from hmmgene.features.annotation import (
    TRACK_STEPS,
    Annotation,
    Annotator,
    ContigKind,
    Track,
    TrackPiece,
    Trained,
)
from hmmgene.features.kinds import (
    AnyGene,
    AnyTranscript,
    Feature,
    called_genes,
    coding_genes,
    of_kind,
    whole_exons,
)
from hmmgene.features.noncoding import Region, RnaGene
from hmmgene.features.parts import Attributes, Part, Span
from hmmgene.features.spliced import Exon, SplicedGene, Support, Transcript
from hmmgene.features.unspliced import Break, BrokenGene, Gene, Recoding, Start

__all__ = [
    "TRACK_STEPS",
    "Annotation",
    "Annotator",
    "AnyGene",
    "AnyTranscript",
    "Attributes",
    "Break",
    "BrokenGene",
    "ContigKind",
    "Exon",
    "Feature",
    "Gene",
    "Part",
    "Recoding",
    "Region",
    "RnaGene",
    "Span",
    "SplicedGene",
    "Start",
    "Support",
    "Track",
    "TrackPiece",
    "Trained",
    "Transcript",
    "called_genes",
    "coding_genes",
    "of_kind",
    "whole_exons",
]
