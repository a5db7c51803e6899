"""The names that moved to `bed_rows` and `sequence.intervals`, until their users follow."""

from hmmgene.io.annotations.bed_rows import (
    BedRow,
    Lines,
    by_contig,
    parse_position,
    read_bed,
    read_bed_rows,
    require_shared_contigs,
)
from hmmgene.sequence.intervals import Intervals, merge_intervals

__all__ = [
    "BedRow",
    "Intervals",
    "Lines",
    "by_contig",
    "merge_intervals",
    "parse_position",
    "read_bed",
    "read_bed_rows",
    "require_shared_contigs",
]
