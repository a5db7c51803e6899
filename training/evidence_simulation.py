"""Made-up evidence for annotated genes, with the faults of real evidence.

Real junctions exist for only two species here, and real reads and proteins only for the parts that
accuracy is measured on. The rates below are rough guesses at how real data goes wrong. They vary
from one library to the next, so that the networks must judge each library by itself.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.io.evidence.hints import (
    DEPTH_STEP,
    HINT,
    MOST_DEPTH,
    NO_PHASE,
    Coverage,
    HintRow,
    Hints,
    Kind,
    depth_points,
    hint_table,
)
from hmmgene.io.evidence.sample import SHORTEST_INTRON
from hmmgene.sequence.dna import Bases, encode, reverse_complement

Spans = list[tuple[int, int]]
Generator = np.random.Generator

_READ_POINTS = 8  # a read of 80 bases
_SPLICED_SHARE = 0.8  # of the reads over a junction, those with enough bases on both sides
_TRIES = 4  # a stray splice site is the best of so many


class Gene(NamedTuple):
    strand: int
    isoforms: list[Spans]  # coding exons, from left to right


class Strand:
    """One strand of a stretch, in its own coordinates from 5' to 3'."""

    def __init__(self, bases: Bases, strand: int) -> None:
        self.strand, self.size = strand, len(bases)
        self.bases = bases if strand == 1 else reverse_complement(bases)
        self.donors, self._donor_fit = self._sites("CAGGTAAGT", 3, 3)
        self.acceptors, self._acceptor_fit = self._sites("TTTTTTTTNCAGG", 10, 12)
        self.starts, _ = self._sites("ATGN", 0, 0)
        self.starts = self.starts[self.bases[self.starts + 2] == encode("G")[0]]

    def _sites(self, consensus: str, pair: int, boundary: int) -> tuple[Indices, Indices]:
        """Where the two bases from `pair` on match, and how many of all the bases do."""
        letters = encode(consensus)
        windows = np.lib.stride_tricks.sliding_window_view(self.bases, len(letters))
        at = np.flatnonzero((windows[:, pair : pair + 2] == letters[pair : pair + 2]).all(1))
        return at + boundary, (windows[at] == letters).sum(1)

    def own(self, spans: Spans) -> Spans:
        """From forward coordinates to this strand's, or back."""
        if self.strand == 1:
            return spans
        return [(self.size - end, self.size - start) for start, end in reversed(spans)]

    def site_near(self, position: float, is_donor: bool, rng: Generator) -> int:
        """A fairly good splice site."""
        sites = self.donors if is_donor else self.acceptors
        fit = self._donor_fit if is_donor else self._acceptor_fit
        first = min(int(sites.searchsorted(int(position))), len(sites) - _TRIES)
        first = max(first - int(rng.integers(_TRIES)), 0)
        return int(sites[first + fit[first : first + _TRIES].argmax()])

    def hints(self, rows: Sequence[HintRow]) -> Hints:
        """From this strand's coordinates, without those that are impossible."""
        hints = np.array(rows, HINT)
        is_intron = np.isin(hints["kind"], (Kind.JUNCTION, Kind.PROTEIN_INTRON))
        fits = hints["end"] - hints["start"] >= np.where(is_intron, SHORTEST_INTRON, 1)
        hints = hints[fits & (hints["start"] >= 0) & (hints["end"] <= self.size)]
        if self.strand == -1:
            hints["start"], hints["end"] = self.size - hints["end"], self.size - hints["start"]
        hints["strand"] = self.strand
        return hints


class Rna(NamedTuple):
    """A kind of molecule in the cell."""

    strand: int
    exons: Spans  # on its own strand
    depth: float


def transcriptome(
    genes: Sequence[Gene], strands: dict[int, Strand], junctions: Hints | None, rng: Generator
) -> list[Rna]:
    """mRNAs with UTRs, their precursors, missplicing, and RNAs that code for nothing.

    With real `junctions`, those give each gene its depth.
    """
    reads = {} if junctions is None else {(j["start"], j["end"]): j["count"] for j in junctions}
    silent, unspliced = rng.uniform(0.05, 0.4), 10 ** rng.uniform(-2.7, -1.2)
    introns = [b[0] - a[1] for gene in genes for a, b in pairwise(gene.isoforms[0])]
    usual_intron = max(float(np.median(introns or [100])), 100)
    rnas = []
    for gene in genes:
        strand = strands[gene.strand]
        level = 0 if rng.random() < silent else rng.lognormal(3.8, 1.7)
        shares = rng.dirichlet(np.full(len(gene.isoforms), 0.6))
        for coding, share in zip(gene.isoforms, shares, strict=True):
            depth = level * share
            if junctions is not None and len(coding) > 1:
                seen = [reads.get((a[1], b[0]), 0) for a, b in pairwise(coding)]
                depth = (min(seen) + np.median(seen) * share) / 2 / _SPLICED_SHARE
            exons = _with_utrs(strand.own(coding), strand, usual_intron, junctions is None, rng)
            rnas.append(Rna(gene.strand, exons, depth))
            precursor = [(exons[0][0], exons[-1][1] + int(rng.exponential(300)))]
            rnas.append(Rna(gene.strand, precursor, depth * unspliced * rng.lognormal(0, 1)))
            for _ in range(rng.poisson(0.7 * (len(exons) - 1))):
                rare = min(rng.lognormal(-4.3, 1.6), 1.5)
                rnas.append(Rna(gene.strand, _misspliced(exons, strand, rng), depth * rare))
    size = strands[1].size
    for _ in range(rng.poisson(rng.uniform(0.2, 1) * len(genes) + size / 100_000)):
        strand, at = strands[int(rng.choice([1, -1]))], int(rng.integers(size))
        exons = [(at, at + int(rng.lognormal(6, 0.8)))]
        for _ in range(rng.poisson(0.6) if junctions is None else 0):
            exons = _with_leader_intron(exons, strand, usual_intron, rng)
        rnas.append(Rna(strand.strand, exons, rng.lognormal(1, 1.6)))
    return [rna for rna in rnas if rna.depth > 0 and _is_possible(rna.exons, size)]


def _is_possible(exons: Spans, size: int) -> bool:
    edges = [0, *(edge for exon in exons for edge in exon), size]
    return all(left < right for left, right in pairwise(edges))


def _with_utrs(
    coding: Spans, strand: Strand, intron: float, spliced: bool, rng: Generator
) -> Spans:
    exons = list(coding)
    trailer = rng.lognormal(
        np.log(20 * np.sqrt(intron)), 0.8
    )  # 200 bases in a plant, 800 in a mouse
    exons[0] = max(exons[0][0] - int(rng.lognormal(4.2, 0.9)), 1), exons[0][1]
    exons[-1] = exons[-1][0], min(exons[-1][1] + int(trailer), strand.size - 1)
    if spliced and rng.random() < 0.3:
        longer = _with_leader_intron(exons, strand, intron, rng)
        if longer[1][0] <= coding[0][0] and _is_possible(longer, strand.size):
            return longer
    return exons


def _with_leader_intron(exons: Spans, strand: Strand, intron: float, rng: Generator) -> Spans:
    acceptor = strand.site_near(exons[0][0], False, rng)
    donor = strand.site_near(acceptor - 60 - intron * rng.lognormal(0.7, 1), True, rng)
    return [(donor - int(rng.lognormal(4.7, 0.5)), donor), (acceptor, exons[0][1]), *exons[1:]]


def _misspliced(exons: Spans, strand: Strand, rng: Generator) -> Spans:
    """Only the exons around the one event, as the rest would add little depth."""
    at = int(rng.integers(len(exons) - 1))
    (start, donor), (acceptor, end) = exons[at : at + 2]
    event, shift = rng.random(), rng.laplace(0, 40)
    if event < 0.25:
        return [(start, strand.site_near(donor + shift, True, rng)), (acceptor, end)]
    if event < 0.55:
        return [(start, donor), (strand.site_near(acceptor + shift, False, rng), end)]
    if event < 0.7:
        return [exons[at], exons[min(at + 1 + int(rng.geometric(0.7)), len(exons) - 1)]]
    if event < 0.85 and acceptor - donor > 300:
        middle = strand.site_near(rng.uniform(donor, acceptor), False, rng)
        extra = middle, strand.site_near(middle + rng.lognormal(4.6, 0.5), True, rng)
        return [exons[at], extra, exons[at + 1]]
    return [(start, end)] if acceptor - donor < 2000 else [exons[at]]


def sequenced(
    rnas: Sequence[Rna], strands: dict[int, Strand], share: float, rng: Generator
) -> tuple[Hints, Coverage]:
    """The junctions and the stranded depth of a library with `share` of the usual reads."""
    size = strands[1].size
    depth = np.zeros((2, int(depth_points(size))))
    rows: dict[int, list[HintRow]] = {1: [], -1: []}
    roughness, decay = rng.uniform(0.2, 0.7), rng.choice([0, 0, 1 / 4000, 1 / 1200])
    for strand, exons, level in rnas:
        points = [
            np.arange(-(-a // DEPTH_STEP), -(-b // DEPTH_STEP))
            for a, b in strands[strand].own(exons)
        ]
        points = points if strand == 1 else [own[::-1] for own in points[::-1]]
        count = sum(map(len, points))
        if level * share * count < 0.5 * rng.random():
            continue
        rate = level * share / _READ_POINTS * _unevenness(count, roughness, decay, rng)
        firsts = rng.poisson(rate) * (np.arange(count) <= max(count - _READ_POINTS, 0))
        reads = np.convolve(firsts, np.ones(_READ_POINTS))[:count]
        depth[int(strand < 0), np.concatenate(points)] += reads
        passed = np.cumsum([len(own) for own in points])
        for (before, after), point in zip(pairwise(exons), passed, strict=False):
            if seen := rng.binomial(int(reads[min(point, count - 1)]), _SPLICED_SHARE):
                rows[strand].append((Kind.JUNCTION, before[1], after[0], 0, seen, 0, NO_PHASE))
    junctions = np.concatenate([strands[strand].hints(own) for strand, own in rows.items()])
    return junctions, np.minimum(depth, MOST_DEPTH).astype(np.uint16)


def _unevenness(points: int, roughness: float, decay: float, rng: Generator) -> Floats:
    """Some stretches amplify better than others, and a library may favour 3' ends."""
    blocks = rng.normal(0, roughness, points // _READ_POINTS + 1).repeat(_READ_POINTS)[:points]
    return np.exp(blocks - decay * DEPTH_STEP * np.arange(points)[::-1])


def junk_junctions(strands: dict[int, Strand], count: int, rng: Generator) -> Hints:
    """Random pairs of splice sites, with read counts like those of real introns or far fewer."""
    parts, level = [], rng.uniform(-1, 3)
    for strand in strands.values():
        donors = rng.choice(strand.donors, count // 2)
        wanted = donors + 40 + rng.lognormal(rng.uniform(4.5, 7), 1.5, len(donors)).astype(int)
        last = len(strand.acceptors) - 1
        acceptors = strand.acceptors[np.minimum(strand.acceptors.searchsorted(wanted), last)]
        reads = np.ceil(rng.lognormal(level, 1.3, len(donors)))
        table = hint_table(Kind.JUNCTION, donors, acceptors, np.zeros(len(donors)), reads)
        parts.append(strand.hints(table.tolist()))
    return np.concatenate(parts)


def aligned_proteins(genes: Sequence[Gene], strands: dict[int, Strand], rng: Generator) -> Hints:
    """Homologues from one proteome, close or distant, or from a whole database."""
    closeness = rng.uniform(0.35, 0.9)
    with_homologues = min(closeness + rng.uniform(-0.15, 0.25), 0.92)
    paralogues = rng.choice([0.2, 1, 5])
    twins = rng.choice([0, 1, 4])  # proteins so alike that they share every mistake
    rows: dict[int, list[HintRow]] = {1: [], -1: []}
    for gene in genes:
        if rng.random() > with_homologues:
            continue
        strand, best = strands[gene.strand], np.clip(rng.normal(closeness, 0.15), 0.25, 0.98)
        others = rng.uniform(0.25, best, rng.poisson(paralogues * rng.exponential()))
        for identity in [best, *others[:12]]:
            coding = strand.own(gene.isoforms[rng.integers(len(gene.isoforms))])
            copies = 1 + rng.poisson(twins * rng.exponential())
            rows[gene.strand] += list(_alignment(coding, identity, strand, rng)) * copies
    for strand in strands.values():  # remains of genes, and transposons
        for start in rng.choice(strand.starts, rng.poisson(0.05 * len(genes) + 1)).tolist():
            stretch = [(start, start + 3 * int(rng.lognormal(4.3, 0.6)))]
            rows[strand.strand] += _alignment(stretch, rng.uniform(0.25, closeness), strand, rng)
    return np.concatenate([strands[strand].hints(own) for strand, own in rows.items()])


def _alignment(coding: Spans, identity: float, strand: Strand, rng: Generator) -> Iterator[HintRow]:
    """The less alike the proteins, the more often an end is lost or an intron misplaced."""
    unlike = 1 - identity
    offsets = np.cumsum([0, *(end - start for start, end in coding)]).tolist()
    trims = [
        3
        * int(1 + rng.exponential(0.06 * unlike * offsets[-1]))
        * (rng.random() < 0.1 + 1.2 * unlike)
        for _ in range(2)
    ]
    pieces = []  # start, end, and the position of a codon
    for (start, end), offset in zip(coding, offsets, strict=False):
        low = max(start, start + trims[0] - offset)
        high = min(end, start + offsets[-1] - trims[1] - offset)
        is_missed = high - low < 150 * unlike * rng.random() ** 2
        if low < high and not is_missed:
            pieces += _perhaps_interrupted(low, high, start - offset, unlike, strand, rng)
    if not pieces:
        return
    for before, after in pairwise(pieces):
        if rng.random() < 0.02 + 0.35 * unlike**2:
            before[1] = _in_frame(strand.donors, before[1], rng.laplace(0, 25))
        if rng.random() < 0.02 + 0.35 * unlike**2:
            after[0] = _in_frame(strand.acceptors, after[0], rng.laplace(0, 25))
    has_start, has_stop = pieces[0][0] == coding[0][0], pieces[-1][1] == coding[-1][1]
    if rng.random() < 0.1 + 0.3 * unlike:  # the homologue begins elsewhere, rightly or not
        pieces[0][0], has_start = _in_frame(strand.starts, pieces[0][0], rng.laplace(40, 80)), True
    if not has_start and rng.random() < 0.3:  # an aligner will find some first exon
        donor = strand.site_near(pieces[0][0] - rng.lognormal(6, 1.2), True, rng)
        pieces[0][0] = _in_frame(strand.acceptors, pieces[0][0], 0)
        pieces.insert(0, [donor - int(rng.integers(10, 90)), donor, int(rng.integers(3))])

    own = np.clip(identity + rng.normal(0, 0.06, len(pieces)), 0.1, 1).tolist()
    for (start, end, codon), each in zip(pieces, own, strict=True):
        yield Kind.PROTEIN_EXON, start, end, 0, 1, each, (codon - start) % 3
    for (before, after), sides in zip(pairwise(pieces), pairwise(own), strict=True):
        yield Kind.PROTEIN_INTRON, before[1], after[0], 0, 1, min(sides), NO_PHASE
    if has_start:
        yield Kind.START, pieces[0][0], pieces[0][0] + 3, 0, 1, own[0], NO_PHASE
    if has_stop:
        yield Kind.STOP, pieces[-1][1] - 3, pieces[-1][1], 0, 1, own[-1], NO_PHASE


def _perhaps_interrupted(
    start: int, end: int, codon: int, unlike: float, strand: Strand, rng: Generator
) -> list[list[int]]:
    """An aligner takes an insertion in a long exon for an intron."""
    if rng.random() < unlike**2 * (end - start - 200) / 1000:
        donor = strand.site_near(rng.uniform(start + 50, end - 100), True, rng)
        acceptor = _in_frame(strand.acceptors, donor, 30 + rng.exponential(120))
        if start < donor < acceptor < end:
            return [[start, donor, codon], [acceptor, end, codon]]
    return [[start, end, codon]]


def _in_frame(sites: Indices, position: int, shift: float) -> int:
    """The site nearest to `position + shift` that keeps the frame."""
    middle = int(sites.searchsorted(position + int(shift)))
    near = sites[max(middle - 8, 0) : middle + 8]
    near = near[(near - position) % 3 == 0]
    return int(near[np.abs(near - position - shift).argmin()]) if len(near) else position
