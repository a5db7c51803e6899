"""Genes inside the introns of others.

A parse has no overlaps, so it either loses the inner gene or cuts its host in two. Both are mended
by decoding stretches again: hosts without what their introns hold, and then those introns alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import take
from hmmgene.annotators.eukaryote.decoding.calls import Call
from hmmgene.annotators.eukaryote.decoding.lattice import Exons
from hmmgene.annotators.eukaryote.decoding.posteriors import Candidates, Introns
from hmmgene.annotators.eukaryote.evidence.scoring import Described, with_changes
from hmmgene.annotators.eukaryote.evidence.weights import Columns, Weights
from hmmgene.annotators.eukaryote.evidence.windows import window_of, within
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.sequence.intervals import Intervals, as_intervals, merge_intervals

_LEAST_GENE_INSIDE = 0.2  # expected, without evidence


class Parse(NamedTuple):
    calls: list[Call]
    is_nested: Flags  # for each call
    exon_posteriors: Floats
    intron_posteriors: Floats


def parse_with_nested_genes(
    finder: Finder, described: Described, weights: Weights, threads: int
) -> Parse:
    """The calls are in order of their starts."""
    candidates, introns = described.scored(weights)
    calls, posteriors = finder.decode(candidates, introns, threads)
    parse = Parse(calls, np.zeros(len(calls), np.bool_), posteriors.exons, posteriors.introns)
    may_host = np.expm1(described.intron_inputs["genes_inside"]) >= _LEAST_GENE_INSIDE
    unused = np.flatnonzero(may_host & described.is_usual & (posteriors.introns < 0.5))
    parse = _with_hosts_joined(finder, parse, candidates, introns, unused)
    used = np.flatnonzero(may_host & _is_used(introns, parse.calls, candidates.exons))
    return _with_inner_genes(finder, parse, described, weights, used)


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
    is_free = window_of(exons.start, exons.end, inner) < 0
    again = _decode_within(finder, candidates, introns, windows, is_free)

    joined = hosts[_is_used(take(introns, hosts), again.calls, exons)]
    windows = windows[np.unique(window_of(introns.start[joined], introns.end[joined], windows))]
    kept = window_of(spans[:, 0], spans[:, 1], windows) < 0
    starts, ends = _call_spans(again.calls, exons).T
    taken = window_of(starts, ends, windows) >= 0
    calls = _sorted([*_chosen(parse.calls, kept), *_chosen(again.calls, taken)], exons)
    exon_is_new = window_of(exons.start, exons.end, windows) >= 0
    intron_is_new = window_of(introns.start, introns.end, windows) >= 0
    return Parse(
        calls,
        np.zeros(len(calls), np.bool_),
        np.where(exon_is_new, again.exon_posteriors, parse.exon_posteriors),
        np.where(intron_is_new, again.intron_posteriors, parse.intron_posteriors),
    )


def _with_inner_genes(
    finder: Finder, parse: Parse, described: Described, weights: Weights, hosts: Indices
) -> Parse:
    if not len(hosts):
        return parse
    hosts = hosts[np.argsort(described.introns.start[hosts])]
    exons, introns, host = (
        described.candidates.exons,
        described.introns,
        take(described.introns, hosts),
    )
    # One base in from each end, which keeps out the host's own intron.
    windows = np.column_stack([host.start + 1, host.end - 1])

    def without_hosts(columns: Columns, table: Exons | Introns) -> tuple[Flags, Columns]:
        """The rows inside the windows, and their inputs as if the host's reads were not there."""
        window = window_of(table.start, table.end, windows)
        is_inside, window = window >= 0, window[window >= 0]
        own = {name: column[is_inside] for name, column in columns.items()}
        is_opposite = table.reverse[is_inside] != host.reverse[window]
        for name in (name for name in own if name.endswith("reads_across")):
            reads = described.seen.reads[hosts[window]] * (is_opposite == ("opposite" in name))
            own[name] = np.log1p(np.maximum(np.expm1(own[name]) - reads, 0))
        return is_inside, own

    changes, bonus = np.zeros(len(exons.start)), np.zeros(len(introns.start))
    is_inside, evidence = without_hosts(described.evidence, exons)
    changes[is_inside] = weights.exon_changes(without_hosts(described.context, exons)[1], evidence)
    lies_inside, inputs = without_hosts(described.intron_inputs, introns)
    bonus[lies_inside] = weights.intron_bonuses(inputs)
    scored = with_changes(described.candidates, changes), introns._replace(bonus=bonus)
    inner = _decode_within(finder.closed, *scored, windows, is_inside)
    whole = [call for call in inner.calls if not (call.partial_left or call.partial_right)]
    calls, nested = _sorted(parse.calls + whole, exons), set(map(id, whole))
    exon_posteriors = parse.exon_posteriors.copy()
    for call in whole:
        exon_posteriors[call.exons] = inner.exon_posteriors[call.exons]
    is_nested = np.array([id(call) in nested for call in calls], np.bool_)
    intron_posteriors = np.maximum(parse.intron_posteriors, inner.intron_posteriors)
    return Parse(calls, is_nested, exon_posteriors, intron_posteriors)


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
