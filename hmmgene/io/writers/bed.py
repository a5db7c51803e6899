"""Features as BED6, and spliced genes as BED12."""

from hmmgene.features import Annotation, Feature, Region, Transcript
from hmmgene.io.writers.layout import STRANDS, by_contig


def format_bed(annotation: Annotation) -> str:
    rows: list[str] = []
    for _, length, _, features in by_contig(annotation):
        first_row = len(rows)
        for feature in features:
            if isinstance(feature, Region):
                rows.append(_row(feature, feature.start, feature.end, feature.name or feature.id))
            elif isinstance(feature, Transcript):
                rows.append(_transcript_row(feature))
            elif feature.called:
                rows.append(_row(feature, feature.start, min(feature.end, length), feature.id))
                if feature.end > length:  # the part beyond the origin sorts first
                    rows.insert(first_row, _row(feature, 0, feature.end - length, feature.id))
    return "".join(rows)


def _row(feature: Feature, start: int, end: int, name: str, extra: str = "") -> str:
    strand = "." if isinstance(feature, Region) else STRANDS[feature.strand]
    score = round(1000 * feature.probability)
    return f"{feature.contig}\t{start}\t{end}\t{name}\t{score}\t{strand}{extra}\n"


def _transcript_row(transcript: Transcript) -> str:
    start, end, exons = transcript.start, transcript.end, transcript.exons
    sizes = ",".join(str(exon.end - exon.start) for exon in exons)
    offsets = ",".join(str(exon.start - start) for exon in exons)
    # Readers take the thick part to begin with a whole codon.
    phase = exons[0 if transcript.strand > 0 else -1].phase
    thick = (start + phase, end) if transcript.strand > 0 else (start, end - phase)
    blocks = f"\t{thick[0]}\t{thick[1]}\t0\t{len(exons)}\t{sizes}\t{offsets}"
    return _row(transcript, start, end, f"{transcript.id}.t1", blocks)
