"""Features as BED6, or as BED12 where genes have introns."""

from collections.abc import Iterable, Iterator

from hmmgene.features import Annotation, AnyTranscript, Region, whole_exons
from hmmgene.io.writers.layout import STRANDS, by_contig, coding_parts, leaves

_FULL_SCORE = 1000


def format_bed(annotation: Annotation, blocks: bool = False) -> str:
    """A row for each transcript and region. An mRNA has twelve columns, as with `blocks` all do.

    What crosses the origin is two rows with one name.
    """
    if not annotation.contigs.circular.any():
        return "".join([_row(each, *each.span, blocks) for each in leaves(annotation.features)])
    rows: list[str] = []
    for _, length, _, features in by_contig(annotation):
        first_row = len(rows)
        for shown in leaves(features):
            start, end = shown.span
            if end > length:  # the part beyond the origin sorts first
                rows.insert(first_row, _row(shown, length, end, blocks, origin=length))
            rows.append(_row(shown, start, min(end, length), blocks))
    return "".join(rows)


def with_blocks(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Give the rows of six columns twelve, since all rows of a file must have the same number."""
    for line in lines:
        _, start, end, *rest = line.split(b"\t")
        if len(rest) == 3:
            line = line[:-1] + b"\t%s\t%s\t0\t1\t%d\t0\n" % (start, end, int(end) - int(start))
        yield line


def _row(shown: AnyTranscript | Region, start: int, end: int, blocks: bool, origin: int = 0) -> str:
    """The row for bases `start` to `end`, with positions counted from `origin`."""
    more = _block_columns(shown, start, end, origin) if blocks or shown.type == "mRNA" else ""
    return (
        f"{shown.contig}\t{start - origin}\t{end - origin}\t{shown.name or shown.id}\t"
        f"{round(_FULL_SCORE * shown.probability)}\t{STRANDS[shown.strand]}{more}\n"
    )


def _block_columns(shown: AnyTranscript | Region, start: int, end: int, origin: int) -> str:
    """The thick part, which is the coding sequence, and the exons."""
    exons = [(start, end)]
    thick = start, start
    if not isinstance(shown, Region):
        if (start, end) == shown.span:
            exons = [(exon.start, exon.end) for exon in whole_exons(shown)]
        if coding := coding_parts(shown):
            # Readers take the thick part to begin with a whole codon.
            phase = coding[0].phase or 0
            left, right = (phase, 0)[:: shown.strand]
            thick = max(shown.start + left, start), min(shown.end - right, end)
    sizes = ",".join(str(right - left) for left, right in exons)
    offsets = ",".join(str(left - start) for left, _ in exons)
    return f"\t{thick[0] - origin}\t{thick[1] - origin}\t0\t{len(exons)}\t{sizes}\t{offsets}"
