"""What the shared network sees: raw sequence, scores against the genome's tables, and repeats."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import NamedInputs, ranges
from hmmgene.annotators.eukaryote.decoding.grammar import CUT
from hmmgene.annotators.eukaryote.decoding.posteriors import log_odds
from hmmgene.annotators.eukaryote.first_pass.candidates import SIDES
from hmmgene.annotators.eukaryote.network.motifs import MOTIF_BASES, TAPS, Codons, Spans
from hmmgene.annotators.eukaryote.screen import inputs as screen
from hmmgene.annotators.eukaryote.screen.inputs import content_labels, content_scores
from hmmgene.annotators.eukaryote.screen.screen import Screened
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatHits
from hmmgene.annotators.eukaryote.tables import lengths
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.sequence.intervals import Intervals

# Edges of the spans around an end over which motifs are summed, in bases and in codons.
BASE_EDGES = np.array([-200, -110, -60, -35, -15, 0, 15, 35, 60, 110, 200])
CODON_EDGES = np.array([-40, -14, 0, 14, 40])
_MOST_CODONS = 200  # from the middle of an exon
LETTERS = 40
_LETTER_OFFSETS = np.array([-20, -32, -12, -12])[:, None] + np.arange(LETTERS)  # by signal

BIN = 512  # bases that share a score for lying in an intron
_AROUND_BIN = np.array([-10_000, -2000, 0, 0, 2000, 10_000])
_BIN_SPANS = "far_before", "before", "own", "after", "far_after"
_FAR_FROM_EXON = np.array([-8000, -2500, -900, 0, 0, 900, 2500, 8000])
_FAR_SPANS = "far_before", "before", "after", "far_after"
_FAR_COLUMNS = np.array([0, 1, 5, 6])  # of those seven spans, the ones that the ends do not see
_REPEATS_AROUND = np.array([-10_000, -1500, 0, 0, 1500, 10_000])
_REPEAT_LABELS = [f"{kind}.{span}" for kind in ("words", "copies") for span in _BIN_SPANS]
_LARGEST_CHANGE = 12

_TABLE_COLUMNS = slice(screen.END_INPUTS["letter"].start)  # the network reads more letters itself
END_INPUTS = NamedInputs(
    tables=screen.END_INPUTS.names[_TABLE_COLUMNS],
    screen_score=None,
)
EXON_INPUTS = NamedInputs(
    tables=screen.EXON_INPUTS.names,
    screen_change=None,
    screen_log_odds=None,
    screen_end_log_odds=SIDES,
    screened_nearby=screen.NEARBY,
    is_cut=SIDES,
    content=content_labels(_FAR_SPANS),
    repeats=_REPEAT_LABELS,
)
BIN_INPUTS = NamedInputs(
    content=content_labels(_BIN_SPANS),
    repeats=_REPEAT_LABELS,
    log_mean_length=("intron", "gap"),
)
INPUTS = {"end": END_INPUTS, "exon": EXON_INPUTS, "bin": BIN_INPUTS}


class NetworkInputs(NamedTuple):
    """Positions are on their own strands. The ends are sorted by signal."""

    codons: Codons  # of the layout
    end_position: Indices
    end_signal: Indices
    end_frame: Indices
    end_limits: Intervals  # of each end's window
    end_table: Weights  # (ends, END_INPUTS)
    pairs: Indices  # (exons, 2): each exon's 5' and 3' end
    exon_table: Weights  # (exons, EXON_INPUTS)
    bins: Intervals  # in forward coordinates
    bin_table: Weights  # (2 * bins, BIN_INPUTS): for the forward strand, then for the reverse

    def only_ends(self, rows: Indices) -> "NetworkInputs":
        """For looking at those ends alone: `pairs` and the tables are left as they are."""
        return self._replace(
            end_position=self.end_position[rows],
            end_signal=self.end_signal[rows],
            end_frame=self.end_frame[rows],
            end_limits=self.end_limits[rows],
        )

    def letters(self) -> Indices:
        """The bases around each end, as (ends, LETTERS)."""
        return self.codons[self.end_position[:, None] + _LETTER_OFFSETS[self.end_signal]] // 16

    def bases_around_ends(self) -> Spans:
        low, high = self.end_limits[:, :1], self.end_limits[:, 1:]
        edges = np.clip(self.end_position[:, None] + BASE_EDGES - MOTIF_BASES // 2, low, high)
        return Spans(edges[:, :-1], np.diff(edges), 1)

    def codons_around_ends(self) -> Spans:
        """In the end's frame on both sides, to show where the protein-like sequence ends."""
        frame = self.end_frame[:, None]
        low, high = (self.end_limits[:, :1] - frame) // 3, (self.end_limits[:, 1:] - frame) // 3
        codon = (self.end_position[:, None] - frame) // 3
        edges = np.clip(codon + CODON_EDGES - TAPS // 2, low, high)
        return Spans(3 * edges[:, :-1] + frame, np.diff(edges), 3)

    def codons_of_exons(self) -> Spans:
        start, end = self.end_position[self.pairs].T
        first = start + (self.end_frame[self.pairs[:, 0]] - start) % 3
        count = np.maximum((end - first) // 3 - TAPS + 1, 0)
        skipped = np.maximum(count - _MOST_CODONS, 0) // 2
        return Spans((first + 3 * skipped)[:, None], np.minimum(count, _MOST_CODONS)[:, None], 3)


def network_inputs(
    layout: Layout, screened: Screened, repeats: RepeatHits, tables: Tables
) -> NetworkInputs:
    ends, bins = screened.found.ends, _bins(layout)
    order = np.argsort(ends.signal, kind="stable")
    end_table = END_INPUTS.matrix(
        tables=screened.end_inputs[order, _TABLE_COLUMNS],
        screen_score=np.clip(screened.end_scores[order], -_LARGEST_CHANGE, _LARGEST_CHANGE),
    )
    return NetworkInputs(
        layout.strands.codons,
        ends.position[order],
        ends.signal[order],
        ends.frame[order],
        np.hstack(layout.window_limits(ends.position[order])),
        end_table,
        np.argsort(order)[screened.found.pairs],
        _exon_table(layout, screened, repeats),
        bins,
        _bin_table(layout, screened, repeats, tables, bins),
    )


def _around(layout: Layout, spans: Intervals, offsets: Indices) -> Indices:
    """The first half of the offsets count from each span's start, and the rest from its end."""
    edges = np.repeat(spans, len(offsets) // 2, axis=1) + offsets
    return np.clip(edges, *layout.window_limits(spans[:, 0]))


def _exon_table(layout: Layout, screened: Screened, repeats: RepeatHits) -> Weights:
    found, exons = screened.found, screened.exons
    spans, frames = found.ends.position[found.pairs], found.ends.frame[found.pairs[:, 0]]
    end_posterior = np.bincount(found.pairs.ravel(), np.repeat(screened.posterior, 2))
    is_cut = np.column_stack([exons.closes, exons.opens]) == CUT
    content = content_scores(found.sums, _around(layout, spans, _FAR_FROM_EXON), frames)
    return EXON_INPUTS.matrix(
        tables=screened.exon_inputs,
        screen_change=np.clip(exons.score - found.score, -_LARGEST_CHANGE, _LARGEST_CHANGE),
        screen_log_odds=log_odds(screened.posterior),
        screen_end_log_odds=log_odds(np.minimum(end_posterior, 1))[found.pairs],
        screened_nearby=screen.expected_nearby(layout, spans, screened.posterior),
        is_cut=np.where(exons.reverse[:, None], is_cut[:, ::-1], is_cut),
        content=content.reshape(-1, len(_FAR_FROM_EXON) - 1, len(screen.CONTENT))[:, _FAR_COLUMNS],
        repeats=repeats.densities(_around(layout, spans, _REPEATS_AROUND)),
    )


def _bins(layout: Layout) -> Intervals:
    """Each window in equal parts."""
    starts, ends = layout.strands.starts, layout.strands.ends
    counts = -(-(ends - starts) // BIN)
    window = np.repeat(np.arange(len(counts)), counts)
    part = ranges(np.zeros_like(counts), counts)[:, None] + [0, 1]
    return starts[window, None] + (ends - starts)[window, None] * part // counts[window, None]


def _bin_table(
    layout: Layout, screened: Screened, repeats: RepeatHits, tables: Tables, bins: Intervals
) -> Weights:
    spans = np.concatenate([bins, layout.strands.oriented(bins, True)])
    edges = _around(layout, spans, _AROUND_BIN)
    content = content_scores(screened.found.sums, edges, np.zeros(len(spans), np.int64))
    # A bin has no frame of its own, so the best of the three stands for both.
    by_span = content.reshape(len(spans), len(_BIN_SPANS), -1)
    by_span[..., 0] = by_span[..., 1] = np.maximum(by_span[..., 0], by_span[..., 1])
    means = lengths.mean_length(np.array([tables.lengths[lengths.INTRON], tables.gap_lengths]))
    return BIN_INPUTS.matrix(
        content=content,
        repeats=repeats.densities(edges),
        log_mean_length=np.tile(np.log(means), (len(spans), 1)),
    )
