"""Untranslated regions, found by following the reads outward from each end of a coding sequence.

The walk takes a junction where more reads do than run straight on. It ends at the end of an
assembled transcript, where the depth falls away, or at the lowest point before another gene.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence
from hmmgene.annotators.eukaryote.evidence.structures import Spans, Structure, coding_exons
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.features import Span
from hmmgene.io.evidence.hints import DEPTH_STEP

LONGEST_UTR = 20_000  # bases of mRNA; the longest known are about this long
MOST_UTR_EXONS = 8

_FADED = 0.03  # of the depth on the coding sequence; below it, reads are background
# A stretch with too few reads is bridged for this many bases, divided by the root of the depth,
# because thin coverage has holes by chance.
_BRIDGE = 500
_LEAST_SPLICED = 0.15  # of the depth before a junction, and of that on the coding sequence
_RISE = 8  # so many times the lowest depth so far, and that of the gene, means another gene
_LEAK = 0.5  # if an exon's two strands are as alike in depth as this, it is a wall on both
_END_BASES = 300  # of the coding sequence, whose depth its UTR is measured against


class _Way(NamedTuple):
    """The evidence, arranged so that walking outward is walking up. Each column is sorted."""

    depth: NDArray[np.uint16]
    near: Indices  # each junction's first edge
    far: Indices
    reads: Indices
    ends: Indices  # of assembled transcripts, and one beyond all
    walls: Indices  # where the coding exons of genes begin, and one beyond all
    wall_genes: Indices


def add_utrs(structures: Sequence[Structure], evidence: PlacedEvidence) -> None:
    """Extends each structure's leader and trailer, and gives them to its transcript."""
    if structures and len(evidence.depth.points):
        leaders, trailers = (_walks(structures, evidence, outward) for outward in (-1, 1))
        for each, leader, trailer in zip(structures, leaders, trailers, strict=True):
            has_start, has_stop = each.has_ends
            each.leader = _joined(leader, each.leader) if has_start else []
            each.trailer = _joined(each.trailer, trailer) if has_stop else []
    for each in structures:
        transcript = each.transcript
        transcript.left_utr, transcript.right_utr = (
            tuple(map(Span._make, evidence.axis.to_contig(each.contig, spans, transcript.strand)))
            for spans in (each.leader, each.trailer)[:: transcript.strand]
        )


def _joined(first: Spans, second: Spans) -> Spans:
    if first and second and first[-1][1] == second[0][0]:
        return [*first[:-1], (first[-1][0], second[0][1]), *second[1:]]
    return first + second


def _walks(structures: Sequence[Structure], evidence: PlacedEvidence, outward: int) -> list[Spans]:
    """Upstream if `outward` is -1, which is a walk on the mirrored axis."""
    size = evidence.axis.size
    origins = np.array([each.three if outward > 0 else each.five for each in structures])
    strands = evidence.axis.strand_around(origins)
    if outward > 0:
        limits = strands[:, 1].copy()
    else:
        origins, limits = size - origins, size - strands[:, 0]
    genes = np.array([each.gene for each in structures])
    spans = np.zeros((len(structures), MOST_UTR_EXONS, 2), np.int64)
    way = _way(structures, genes, evidence, outward)
    _walk_all(way, origins, limits, genes, _end_depths(structures, evidence, outward), spans)

    if outward < 0:
        spans = size - spans[:, ::-1, ::-1]
    walks: list[Spans] = [[] for _ in structures]
    is_used = spans[:, :, 0] < spans[:, :, 1]
    for row, (five, three) in zip(np.nonzero(is_used)[0], spans[is_used].tolist(), strict=True):
        walks[row].append((five, three))
    return walks


def _end_depths(structures: Sequence[Structure], evidence: PlacedEvidence, outward: int) -> Floats:
    """The mean depth on the exons near that end, since many libraries favour one end."""
    five, three, owner = coding_exons(structures)
    sizes = three - five
    passed = np.cumsum(sizes) - sizes
    passed -= passed[np.searchsorted(owner, owner)]  # coding bases upstream of each exon
    nearer = passed if outward < 0 else np.bincount(owner, sizes)[owner] - passed - sizes
    weights = np.clip(_END_BASES - nearer, 0, sizes).astype(np.int64)
    spans = (five, five + weights) if outward < 0 else (three - weights, three)
    return np.bincount(owner, weights * evidence.depth.mean(*spans)) / np.bincount(owner, weights)


def _way(
    structures: Sequence[Structure], genes: Indices, evidence: PlacedEvidence, outward: int
) -> _Way:
    size, depth = evidence.axis.size, evidence.depth
    five, three, owner = coding_exons(structures)
    sense, antisense = depth.mean(five, three), depth.mean(size - three, size - five)
    leaks = np.minimum(sense, antisense) >= _LEAK * np.maximum(sense, antisense)
    five, three = np.append(five, size - three[leaks]), np.append(three, size - five[leaks])
    wall_genes = genes[np.append(owner, owner[leaks])]

    donor, acceptor, reads, _ = evidence.introns
    if outward > 0:
        points, near, far, ends, walls = (
            depth.points,
            donor,
            acceptor,
            evidence.transcript_ends,
            five,
        )
    else:
        points, near, far = depth.points[::-1].copy(), size - acceptor, size - donor
        ends, walls = size - evidence.transcript_ends[::-1], size - three
    junctions = np.lexsort([-reads, near])  # the strongest at each site first
    by_place = np.argsort(walls, kind="stable")
    return _Way(
        points,
        np.append(near[junctions], size),
        far[junctions],
        reads[junctions],
        np.append(ends, size),
        np.append(walls[by_place], size),
        np.append(wall_genes[by_place], -1),
    )


@kernel
def _walk_all(
    way: _Way, origins: Indices, limits: Indices, genes: Indices, depths: Floats, spans: Indices
) -> None:
    for row in range(len(origins)):
        if depths[row] > 0:
            end = _walk(way, origins[row], limits[row], genes[row], depths[row], spans[row])
            for exon in range(MOST_UTR_EXONS):
                spans[row, exon, 1] = max(min(spans[row, exon, 1], end), spans[row, exon, 0])


@inline
def _walk(way: _Way, origin: int, limit: int, gene: int, depth: float, spans: Indices) -> int:
    """Fills `spans` with the exons passed, and returns the position at which the UTR ends."""
    faded, bridge = max(_FADED * depth, 1), _BRIDGE / np.sqrt(depth)
    at = covered = valley = origin  # the walk's place, the last good one, and the lowest one
    lowest, walked, exon = np.inf, 0, 0
    spans[0, 0], spans[0, 1] = origin, limit
    junction, end, wall = _first(way.near, at), _first(way.ends, at), _next_wall(way, at, gene)
    while at < limit and walked < LONGEST_UTR and at - covered <= bridge:
        following = min((at // DEPTH_STEP + 1) * DEPTH_STEP, limit)
        if wall < following:
            return min(covered, valley)
        while way.near[junction] < following and not _is_taken(way, junction, gene, depth, limit):
            junction += 1
        if way.near[junction] < following and exon + 1 < MOST_UTR_EXONS:
            spans[exon, 1] = way.near[junction]
            exon, at = exon + 1, way.far[junction]
            spans[exon, 0], spans[exon, 1] = at, limit
            covered = min(at + DEPTH_STEP, limit)  # reads across a junction reach about so far
            valley, lowest, at = covered, np.inf, at + 1
            junction, end = _first(way.near, at), _first(way.ends, at)
            wall = _next_wall(way, at - 1, gene)
            continue
        while way.ends[end] < following:
            if way.depth[way.ends[end] // DEPTH_STEP + 1] < faded:
                return int(way.ends[end])
            end += 1
        here = way.depth[at // DEPTH_STEP]
        if here >= faded:
            if here > _RISE * max(lowest, 1) and here > _RISE * depth:
                return min(covered, valley)
            covered = following
        if here < lowest:
            lowest, valley = here, following
        walked += following - at
        at = following
    return covered


@inline
def _first(ascending: Indices, position: int) -> int:
    """The first row at or beyond `position`."""
    return int(np.searchsorted(ascending, position))


@inline
def _next_wall(way: _Way, position: int, gene: int) -> int:
    """Where the next coding exon of another gene begins."""
    row = _first(way.walls, position)
    while way.wall_genes[row] == gene:
        row += 1
    return int(way.walls[row])


@inline
def _is_taken(way: _Way, junction: int, gene: int, depth: float, limit: int) -> bool:
    near, far, reads = way.near[junction], way.far[junction], way.reads[junction]
    before, beyond = way.depth[near // DEPTH_STEP - 1], way.depth[near // DEPTH_STEP + 2]
    is_usual = reads > 0 and reads >= beyond and reads >= _LEAST_SPLICED * max(before, depth)
    # One that leads straight into another gene would join the two.
    return is_usual and far < limit and _next_wall(way, far, gene) > far + DEPTH_STEP
