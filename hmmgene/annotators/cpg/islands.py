"""Islands as arrays: their composition, and their rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.features import Region
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Bases, Contigs


class Islands(NamedTuple):
    """In the coordinates of a batch."""

    starts: Indices
    lengths: Indices
    cpgs: Indices
    gc: Floats
    ratio: Floats  # observed to expected CpG

    def where(self, chosen: Flags | Indices) -> "Islands":
        return Islands._make(column[chosen] for column in self)


def measure(bases: Bases, starts: Indices, ends: Indices) -> Islands:
    """Stretches that each hold a CpG."""
    starts, lengths = np.ascontiguousarray(starts), ends - starts
    c, g, cpgs = np.empty((3, len(starts)), np.int64)
    _count(bases, starts, lengths, c, g, cpgs)
    return Islands(starts, lengths, cpgs, (c + g) / lengths, cpgs * lengths / (c * g))


@kernel
def _count(
    bases: Bases, starts: Indices, lengths: Indices, c: Indices, g: Indices, cpgs: Indices
) -> None:
    for row in range(len(starts)):
        cytosines = guanines = pairs = 0
        follows_c = False
        for index in range(starts[row], starts[row] + lengths[row]):
            base = bases[np.uint64(index)]
            pairs += follows_c & (base == dna.G)
            follows_c = base == dna.C
            cytosines += follows_c
            guanines += base == dna.G
        c[row], g[row], cpgs[row] = cytosines, guanines, pairs


def as_regions(contigs: Contigs, islands: Islands, probabilities: NDArray[Any]) -> list[Region]:
    """With the columns of the UCSC track as attributes."""
    owners = np.searchsorted(contigs.offsets, islands.starts, "right") - 1
    numbers = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    within_contigs = islands._replace(starts=islands.starts - contigs.offsets[owners])
    columns = (column.tolist() for column in (owners, numbers, probabilities, *within_contigs))
    regions = []
    for owner, number, probability, start, length, cpgs, gc, ratio in zip(*columns, strict=True):
        contig = contigs.names[owner]
        region = Region(
            f"{contig}_island{number}", contig, start, start + length, "CpG_island", probability
        )
        region.attributes = {
            "length": length,
            "cpg_count": cpgs,
            "gc_percent": round(100 * gc, 1),
            "observed_expected": round(ratio, 2),
        }
        regions.append(region)
    return regions
