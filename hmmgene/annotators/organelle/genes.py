"""Protein genes of the mitochondria of animals and fungi.

These are too few to train on, have no ribosome-binding sites, and use codons like no prokaryote.
So an open reading frame is judged by its amino acids and by the marker words that it holds, and
those words also say where the protein should begin.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hmmgene.annotators.coverage import summed_track
from hmmgene.annotators.organelle.markers import (
    Markers,
    Matches,
    find_matches,
)
from hmmgene.annotators.rna.finder import find_in_layout
from hmmgene.annotators.rna.placing import forward_span
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.networks import logistic
from hmmgene.features import Annotation, Gene, Track
from hmmgene.options import GeneOptions
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import (
    CODONS,
    NO_RESIDUE,
    UNKNOWN_CODON,
    GeneticCode,
    genetic_code,
    residue_table,
)
from hmmgene.sequence.intervals import Intervals
from hmmgene.sequence.layout import Layout, lay_out
from hmmgene.sequence.pieces import Mask
from hmmgene.sequence.strands import Strands

_SHORTEST_FRAME = 90
_GENE_PRIOR = -8.0  # nats; there are far more open reading frames than genes
_CONTENT_WEIGHT = 0.8  # neighbouring residues are not independent
_HIT_SCORE = 1.0
_OTHER_START = -2.0  # ATG is the usual start, even where the code allows five others
_OPEN_START = -1.0
_MISPLACED_START = 0.3  # nats for each residue between a start and where the markers put it
_WORST_MISPLACEMENT = 20.0
# A transcript's poly(A) tail may complete a stop codon, so a frame can run on into the next gene.
_MOST_OVERLAP = 120


class _Frame(NamedTuple):
    """An open reading frame with its best start, on its own strand of the layout."""

    start: int
    end: int
    piece: int
    lacks_start: bool
    lacks_stop: bool
    content: float
    start_score: float
    start_probability: float
    log_odds: float


@dataclass(frozen=True)
class MitochondrionFinder:
    markers: Markers
    code: int
    options: GeneOptions
    mask: Mask | None

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        kinds, features = self.options.features, []
        for index in range(len(contigs)):
            contig = contigs.part(index, index + 1)
            layout = lay_out(contig, self.options.circular, self.mask)
            rna = find_in_layout(contig, layout, kinds, mitochondrial=True)
            found: list[Any] = list(rna.features)
            if not kinds or "cds" in kinds:
                found += self._genes(contig, layout, rna.spans)
            features += sorted(found, key=lambda feature: feature.start)
        return Annotation(contigs, features, _tracks(contigs, features) if tracks else {})

    def _genes(self, contig: Contigs, layout: Layout, rna_spans: Intervals) -> Iterator[Gene]:
        options, code = self.options, genetic_code(self.code)
        strands, length = Strands(*layout[:4]), len(contig.bases)
        matches = find_matches(strands, self.markers, self.code)
        short_stops = _incomplete_stops(strands, rna_spans, code)
        frames = _frames(strands, matches, short_stops, code, self.markers, options)
        placed = []
        for frame in _without_rivals(frames, layout):
            left, right = forward_span((frame.start, frame.end), layout)
            is_whole = not (frame.lacks_start or frame.lacks_stop)
            is_first_copy = layout.core_starts[frame.piece] <= left < layout.core_ends[frame.piece]
            is_likely = logistic(frame.log_odds) > (options.threshold or 0.5)
            too_short = is_whole and right - left < options.min_length
            if is_first_copy and is_likely and not too_short and right - left <= length:
                placed.append((int(left + layout.shift[frame.piece]) % length, frame))
        for number, (start, frame) in enumerate(sorted(placed), 1):
            yield self._gene(contig.names[0], number, start, frame, layout)

    def _gene(self, contig: str, number: int, start: int, frame: _Frame, layout: Layout) -> Gene:
        bases = layout.bases[frame.start : frame.end]
        strand = 1 if frame.start < layout.size // 2 else -1
        protein = genetic_code(self.code).translate(bases)
        protein = protein if frame.lacks_start else f"M{protein[1:]}"
        partial_left, partial_right = (frame.lacks_start, frame.lacks_stop)[::strand]
        return Gene(
            id=f"{contig}_{number}",
            contig=contig,
            start=start,
            end=start + len(bases),
            strand=strand,
            probability=float(logistic(frame.log_odds)),
            start_probability=frame.start_probability,
            partial_left=partial_left,
            partial_right=partial_right,
            start_codon=None if frame.lacks_start else dna.decode(bases[:3]),
            rbs_motif=None,
            rbs_spacer=None,
            genetic_code=self.code,
            coding_score=frame.content,
            start_score=frame.start_score,
            nucleotides=dna.decode(bases),
            protein=protein if self.options.stop_symbol else protein.removesuffix("*"),
        )


def _codon_scores(bases: dna.Bases, code: int, markers: Markers) -> Floats:
    """Log-odds of each codon's amino acid in a protein against a random frame of this strand."""
    shares = np.bincount(bases, minlength=dna.UNKNOWN)[: dna.UNKNOWN] + 1.0
    shares /= shares.sum()
    by_codon = np.einsum("a,b,c->abc", shares, shares, shares).ravel()
    residues = residue_table(code)
    by_chance = np.bincount(residues[:UNKNOWN_CODON], by_codon)[:NO_RESIDUE]
    # The proteins of a strand with few G or C, as a worm's, follow its composition halfway.
    in_proteins = (markers.residue_shares + by_chance / by_chance.sum()) / 2
    return np.append(np.log(in_proteins / by_chance), 0)[residues]


def _incomplete_stops(strands: Strands, rna_spans: Intervals, code: GeneticCode) -> Indices:
    """Where T or TA lies just before a tRNA. The transcript is cut at the tRNA, and its poly(A)
    tail then completes the stop codon."""
    edges = np.concatenate([rna_spans[:, 0], strands.size - rna_spans[:, 1]])
    bases = strands.bases
    ends_in_t = edges[bases[edges - 1] == dna.T] - 1
    ends_in_ta = edges[(bases[edges - 2] == dna.T) & (bases[edges - 1] == dna.A)] - 2
    places = np.sort(np.concatenate([ends_in_t, ends_in_ta]))
    return places[~code.is_stop[strands.codons[places]]]


def _frames(
    strands: Strands,
    matches: Matches,
    short_stops: Indices,
    code: GeneticCode,
    markers: Markers,
    options: GeneOptions,
) -> Iterator[_Frame]:
    """Every stretch from stop to stop that has a start."""
    start_priors = np.full(UNKNOWN_CODON + 1, -np.inf)
    for codon in options.start_codons or code.starts:
        start_priors[CODONS.index(codon)] = 0 if codon == "ATG" else _OTHER_START
    pieces = len(strands.starts)
    for index, (first, last) in enumerate(zip(*strands.bounds_on_both_strands(), strict=True)):
        piece = index if index < pieces else 2 * pieces - 1 - index
        scores = _codon_scores(strands.bases[first:last], code.number, markers)
        for offset in range(3):
            places = np.arange(first + offset, last - 2, 3)
            after_stops = np.flatnonzero(code.is_stop[strands.codons[places]]) + 1
            at_short_stops = np.flatnonzero(np.isin(places, short_stops))
            for whole in np.split(places, np.union1d(after_stops, at_short_stops)):
                if 3 * len(whole) < _SHORTEST_FRAME:
                    continue
                for stretch in _one_for_each_family(whole, matches):
                    codons = strands.codons[stretch]
                    priors = start_priors[codons]
                    is_open = stretch[0] == places[0] and priors[0] < 0 and not options.closed_ends
                    priors[0] = _OPEN_START if is_open else priors[0]
                    frame = _best_start(stretch, scores[codons], priors, matches)
                    lacks_stop = not code.is_stop[codons[-1]]
                    if frame and not (
                        lacks_stop and options.closed_ends and stretch[-1] == places[-1]
                    ):
                        lacks_start = bool(is_open and frame.start == stretch[0])
                        yield frame._replace(
                            piece=piece, lacks_start=lacks_start, lacks_stop=lacks_stop
                        )


def _matches_within(places: Indices, matches: Matches) -> Indices:
    """Those in the frame of these codons, from 5' to 3'."""
    is_inside = (matches.start >= places[0]) & (matches.end <= places[-1] + 3)
    inside = np.flatnonzero(is_inside & ((matches.start - places[0]) % 3 == 0))
    return inside[np.argsort(matches.start[inside])]


def _one_for_each_family(places: Indices, matches: Matches) -> list[Indices]:
    """A gene whose incomplete stop codon was not found can share its frame with the next.

    The first then ends with its last match.
    """
    inside = _matches_within(places, matches)
    is_last = np.diff(matches.family[inside]) != 0
    is_apart = matches.end[inside[:-1]] <= matches.origin[inside[1:]]
    cuts = matches.end[inside[:-1]][is_last & is_apart]
    return np.split(places, np.searchsorted(places, np.unique(cuts)))


def _best_start(places: Indices, scores: Floats, priors: Floats, matches: Matches) -> _Frame | None:
    starts = np.flatnonzero(np.isfinite(priors[: max(len(places) - _SHORTEST_FRAME // 3 + 1, 0)]))
    if not len(starts):
        return None
    end = int(places[-1]) + 3
    content = _CONTENT_WEIGHT * np.cumsum(scores[::-1])[::-1][starts]
    start_scores = priors[starts]
    inside = _matches_within(places, matches)
    if len(inside):
        is_after_start = matches.start[inside] >= places[starts, None]
        content += _HIT_SCORE * matches.hits[inside].sum()
        content -= _WORST_MISPLACEMENT * (~is_after_start).any(axis=1)
        # The match nearest to the protein's beginning has had the fewest indels before it.
        origin = max(matches.origin[inside[0]], places[0])
        distances = np.abs(places[starts] - origin) / 3
        start_scores -= np.minimum(_MISPLACED_START * distances, _WORST_MISPLACEMENT)
    totals = content + start_scores
    best, total = int(totals.argmax()), float(np.logaddexp.reduce(totals))
    return _Frame(
        start=int(places[starts[best]]),
        end=end,
        piece=0,
        lacks_start=False,
        lacks_stop=False,
        content=float(content[best]),
        start_score=float(start_scores[best]),
        start_probability=float(np.exp(totals[best] - total)),
        log_odds=total + _GENE_PRIOR,
    )


def _without_rivals(frames: Iterator[_Frame], layout: Layout) -> Iterator[_Frame]:
    """From the likeliest down, those that no likelier frame overlaps by much."""
    is_taken = np.zeros(layout.size // 2, np.bool_)
    for frame in sorted(frames, key=lambda frame: -frame.log_odds):
        left, right = forward_span((frame.start, frame.end), layout)
        if is_taken[left:right].sum() <= min(_MOST_OVERLAP, (right - left) // 3):
            is_taken[left:right] = True
            yield frame


def _tracks(contigs: Contigs, features: list[Any]) -> dict[str, Track]:
    index_of = {name: index for index, name in enumerate(contigs.names)}
    tracks = {}
    for name, strand in (("coding.forward", 1), ("coding.reverse", -1)):
        rows = []
        for gene in features:
            if isinstance(gene, Gene) and gene.strand == strand:
                first, last = contigs.offsets[index_of[gene.contig] :][:2]
                rows.append((first + gene.start, min(first + gene.end, last), gene.probability))
                if first + gene.end > last:  # across the origin
                    rows.append((first, 2 * first + gene.end - last, gene.probability))
        starts, ends, probability = np.reshape(rows, (-1, 3)).T
        spans = starts.astype(np.int64), ends.astype(np.int64)
        tracks[name] = summed_track(contigs.offsets, *spans, probability)
    return tracks
