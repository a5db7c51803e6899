"""Genes inside the introns of others.

A parse has no overlaps, so it either loses the inner gene or cuts its host in two. Both are mended
by decoding stretches again: hosts without what their introns hold, and then those introns alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import ranges, take
from hmmgene.annotators.eukaryote.decoding.calls import Call
from hmmgene.annotators.eukaryote.decoding.lattice import Exons
from hmmgene.annotators.eukaryote.decoding.posteriors import Candidates, Introns
from hmmgene.annotators.eukaryote.evidence.scoring import Described
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.sequence.pieces import SHORTEST_PIECE, Pieces
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.sequence.intervals import Intervals, as_intervals, merge_intervals

_FEWEST_HOST_READS = 3
_LEAST_GENE_INSIDE = 0.2  # expected start codons, and stop codons, without evidence


class Parse(NamedTuple):
    calls: list[Call]
    is_nested: Flags  # for each call
    exon_posteriors: Floats
    intron_posteriors: Floats


def parse_with_nested_genes(
    finder: Finder, described: Described, candidates: Candidates, introns: Introns, threads: int
) -> Parse:
    """`candidates` and `introns` are those of `described`, scored. Calls are in order of start."""
    calls, posteriors = finder.decode(candidates, introns, threads)
    parse = Parse(calls, np.zeros(len(calls), np.bool_), posteriors.exons, posteriors.introns)
    inputs = described.intron_inputs
    expected_genes = np.expm1(np.minimum(inputs["starts_inside"], inputs["stops_inside"]))
    may_host = expected_genes >= _LEAST_GENE_INSIDE
    # A junction between two tandem copies of a gene has fewer reads than their own introns.
    rivals = np.maximum(inputs["donor.reads_across"], inputs["acceptor.reads_across"])
    is_usual = described.seen.reads >= np.maximum(np.expm1(rivals) / 2, _FEWEST_HOST_READS)

    unused = np.flatnonzero(may_host & is_usual & (posteriors.introns < 0.5))
    parse = _with_hosts_joined(finder, parse, candidates, introns, unused)
    used = np.flatnonzero(may_host & _is_used(introns, parse.calls, candidates.exons))
    return _with_inner_genes(finder, parse, candidates, introns, used)


def _with_hosts_joined(
    finder: Finder, parse: Parse, candidates: Candidates, introns: Introns, hosts: Indices
) -> Parse:
    """Where a gene takes one of the `hosts` once the genes inside it are out of the way."""
    exons, spans = candidates.exons, _call_spans(parse.calls, candidates.exons)
    first_inside = np.searchsorted(spans[:, 0], introns.start[hosts])
    last_inside = np.searchsorted(spans[:, 1], introns.end[hosts])
    holds_genes = first_inside < last_inside
    hosts, first, last = hosts[holds_genes], first_inside[holds_genes], last_inside[holds_genes]
    if not len(hosts):
        return parse
    inner = merge_intervals(np.column_stack([spans[first, 0], spans[last - 1, 1]]))

    # A window takes in the call on each side, which may be part of the host, up to the next.
    contigs = candidates.pieces.contig_spans
    contig = contigs[np.searchsorted(contigs[:, 0], introns.start[hosts], side="right") - 1]
    low = np.maximum(np.append([0, 0], spans[:, 1])[first], contig[:, 0])
    high = np.minimum(np.append(spans[:, 0], contigs[[-1, -1], 1])[last + 1], contig[:, 1])
    windows = merge_intervals(np.column_stack([low, high]), gap=-1)
    is_free = _window_of(exons.start, exons.end, inner) < 0
    again = _decode_within(finder, candidates, introns, windows, is_free)

    joined = hosts[_is_used(take(introns, hosts), again.calls, exons)]
    windows = windows[np.unique(_window_of(introns.start[joined], introns.end[joined], windows))]
    kept = _window_of(*spans.T, windows) < 0
    taken = _window_of(*_call_spans(again.calls, exons).T, windows) >= 0
    calls = _sorted([*_chosen(parse.calls, kept), *_chosen(again.calls, taken)], exons)
    exon_is_new = _window_of(exons.start, exons.end, windows) >= 0
    intron_is_new = _window_of(introns.start, introns.end, windows) >= 0
    return Parse(
        calls,
        np.zeros(len(calls), np.bool_),
        np.where(exon_is_new, again.exon_posteriors, parse.exon_posteriors),
        np.where(intron_is_new, again.intron_posteriors, parse.intron_posteriors),
    )


def _with_inner_genes(
    finder: Finder, parse: Parse, candidates: Candidates, introns: Introns, hosts: Indices
) -> Parse:
    if not len(hosts):
        return parse
    exons = candidates.exons
    # One base in from each end, which keeps out the host's own intron.
    windows = np.sort(np.column_stack([introns.start[hosts] + 1, introns.end[hosts] - 1]), axis=0)
    inner = _decode_within(
        finder, candidates, introns, windows, np.ones(len(exons.start), np.bool_)
    )
    whole = [call for call in inner.calls if not (call.partial_left or call.partial_right)]
    calls, nested = _sorted(parse.calls + whole, exons), set(map(id, whole))
    exon_posteriors = parse.exon_posteriors.copy()
    for call in whole:
        exon_posteriors[call.exons] = inner.exon_posteriors[call.exons]
    is_nested = np.array([id(call) in nested for call in calls], np.bool_)
    intron_posteriors = np.maximum(parse.intron_posteriors, inner.intron_posteriors)
    return Parse(calls, is_nested, exon_posteriors, intron_posteriors)


def within(
    candidates: Candidates, introns: Introns, windows: Intervals, allowed: Flags
) -> tuple[Candidates, Introns, Indices, Indices]:
    """Each of the sorted, disjoint windows as a contig of its own; and the rows that it keeps."""
    pieces = candidates.pieces
    first = np.searchsorted(pieces.end, windows[:, 0], side="right")
    last = np.searchsorted(pieces.start, windows[:, 1])
    window, piece = np.repeat(np.arange(len(windows)), last - first), ranges(first, last)
    start = np.maximum(pieces.start[piece], windows[window, 0])
    end = np.minimum(pieces.end[piece], windows[window, 1])
    pieces = take(Pieces(start, end, window), end - start >= SHORTEST_PIECE)

    spans = np.column_stack([pieces.start, pieces.end])
    exon_rows = np.flatnonzero(allowed & (_window_of(*candidates.exons[:2], spans) >= 0))
    intron_rows = np.flatnonzero(_window_of(introns.start, introns.end, windows) >= 0)
    part = candidates._replace(exons=take(candidates.exons, exon_rows), pieces=pieces)
    return part, take(introns, intron_rows), exon_rows, intron_rows


def _decode_within(
    finder: Finder, candidates: Candidates, introns: Introns, windows: Intervals, allowed: Flags
) -> Parse:
    """In the rows of `candidates` and `introns`."""
    part, own_introns, exon_rows, intron_rows = within(candidates, introns, windows, allowed)
    of_exons, of_introns = np.zeros(len(allowed)), np.zeros(len(introns.start))
    calls: list[Call] = []
    if len(exon_rows):
        calls, posteriors = finder.decode(part, own_introns)
        of_exons[exon_rows], of_introns[intron_rows] = posteriors.exons, posteriors.introns
    calls = [call._replace(exons=exon_rows[call.exons]) for call in calls]
    return Parse(calls, np.zeros(len(calls), np.bool_), of_exons, of_introns)


def _window_of(starts: Indices, ends: Indices, windows: Intervals) -> Indices:
    """The one of the sorted, disjoint windows that holds each span, or -1."""
    window = np.searchsorted(windows[:, 0], starts, side="right") - 1
    return np.where(ends <= np.append(windows[:, 1], -1)[window], window, -1)


def _call_spans(calls: Sequence[Call], exons: Exons) -> Intervals:
    first, last = as_intervals([(call.exons[0], call.exons[-1]) for call in calls]).T
    return np.column_stack([exons.start[first], exons.end[last]])


def _is_used(introns: Introns, calls: Sequence[Call], exons: Exons) -> Flags:
    """By calls that are in order, and do not overlap."""
    rows = np.concatenate([np.zeros(0, np.int64), *(call.exons for call in calls)])
    is_followed = np.ones(len(rows), np.bool_)
    is_followed[np.cumsum([len(call.exons) for call in calls], dtype=np.int64) - 1] = False
    gaps = np.column_stack([exons.end[rows], np.roll(exons.start[rows], -1)])[is_followed]
    gap = np.append(gaps, [[-1, -1]], axis=0)[np.searchsorted(gaps[:, 0], introns.start)]
    return np.asarray((gap[:, 0] == introns.start) & (gap[:, 1] == introns.end))


def _chosen(calls: Sequence[Call], is_chosen: Flags) -> list[Call]:
    return [call for call, chosen in zip(calls, is_chosen, strict=True) if chosen]


def _sorted(calls: Sequence[Call], exons: Exons) -> list[Call]:
    return sorted(calls, key=lambda call: exons.start[call.exons[0]])
