"""Backpropagation through the shared network."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.network.inputs import NetworkInputs
from hmmgene.annotators.eukaryote.network.motifs import CHANNELS, Spans, motif_gradient
from hmmgene.annotators.eukaryote.network.network import (
    BIN_SCALE,
    END_PARTS,
    Activations,
    Network,
    signal_rows,
    sum_scales,
)
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import kernel

NEGLIGIBLE_GRADIENT = 4e-3  # summed over an end's units
_BASE_COLUMNS, _MOTIF_COLUMNS = END_PARTS[0], END_PARTS[0] + END_PARTS[1]


class AtOutputs(NamedTuple):
    """The loss's gradient at each output."""

    exon_scores: Weights
    bin_scores: Weights
    end_classes: Weights
    exon_classes: Weights


def backward(
    network: Network,
    inputs: NetworkInputs,
    codon_meanings: Indices,
    seen: Activations,
    at_outputs: AtOutputs,
    dropout_masks: Mapping[str, Weights],
    total: Network,
) -> None:
    """Add the gradient at each weight to `total`. The masks are those that `forward` applied."""
    at_bin_units = _through_output(
        seen.bin_units, at_outputs.bin_scores * np.float32(BIN_SCALE), "bin_output", network, total
    )
    _through_layer(seen.bin_inputs, seen.bin_units, at_bin_units, total.bin_layer)

    units = seen.second_exon_units
    at_units = _through_output(units, at_outputs.exon_scores, "exon_output", network, total)
    at_units += _through_output(units, at_outputs.exon_classes, "exon_classifier", network, total)
    at_sums = _through_layer(seen.exon_units, units, at_units, total.second_exon_layer)
    at_units = at_sums @ network.second_exon_layer[:-1].T
    at_sums = _through_layer(seen.exon_inputs, seen.exon_units, at_units, total.exon_layer)
    of_ends = 2 * seen.end_units.shape[1]
    at_inputs = at_sums @ network.exon_layer[: of_ends + CHANNELS].T
    at_inputs *= dropout_masks["exon"][:, : of_ends + CHANNELS]

    at_end_units = np.zeros_like(seen.end_units)
    at_pairs = at_inputs[:, :of_ends].reshape(-1, of_ends // 2)
    _add_rows(np.ascontiguousarray(at_pairs), inputs.pairs.ravel(), at_end_units)
    exon_spans, at_codons = inputs.codons_of_exons(), at_inputs[:, of_ends:]
    _through_codon_scores(network, inputs, codon_meanings, exon_spans, at_codons, total)

    # Most ends are plainly false, and passing them over saves a third of the time.
    matters = np.abs(at_end_units).sum(1) + np.abs(at_outputs.end_classes) > NEGLIGIBLE_GRADIENT
    kept = np.flatnonzero(matters)
    ends, at_motifs = inputs.only_ends(kept), np.empty((len(kept), _MOTIF_COLUMNS), np.float32)
    for signal, among_kept in enumerate(signal_rows(ends.end_signal)):
        rows = kept[among_kept]
        units, at_classes = seen.end_units[rows], at_outputs.end_classes[rows]
        total.end_classifiers[signal] += np.append(at_classes @ units, at_classes.sum())
        at_units = at_end_units[rows] + np.outer(at_classes, network.end_classifiers[signal, :-1])
        at_sums = _through_layer(seen.end_inputs[rows], units, at_units, total.end_layers[signal])
        at_motifs[among_kept] = at_sums @ network.end_layers[signal, :_MOTIF_COLUMNS].T
    at_motifs *= dropout_masks["end"][kept, :_MOTIF_COLUMNS]

    _through_base_scores(network, ends, at_motifs[:, :_BASE_COLUMNS], total)
    end_spans, at_codons = ends.codons_around_ends(), at_motifs[:, _BASE_COLUMNS:]
    _through_codon_scores(network, ends, codon_meanings, end_spans, at_codons, total)


def _through_output(
    units: Weights, at_output: Weights, name: str, network: Network, total: Network
) -> Weights:
    """Returns the gradient at the units."""
    getattr(total, name)[:] += np.append(at_output @ units, at_output.sum())
    return np.outer(at_output, getattr(network, name)[:-1])


def _through_layer(inputs: Weights, units: Weights, at_units: Weights, total: Weights) -> Weights:
    """Returns the gradient at the sums that enter the units."""
    at_sums = at_units * (units > 0)
    total[:-1] += inputs.T @ at_sums
    total[-1] += at_sums.sum(0)
    return at_sums


def _through_base_scores(
    network: Network, inputs: NetworkInputs, at_scores: Weights, total: Network
) -> None:
    spans = inputs.bases_around_ends()
    counts, scales = sum_scales(spans)
    at_sums = at_scores.reshape(*spans.first.shape, CHANNELS) * scales
    at_sums -= (counts / counts.sum(1, keepdims=True)).swapaxes(1, 2) @ at_sums
    total.base_motifs[:] += motif_gradient(inputs.codons, spans, network.base_motifs, at_sums)


def _through_codon_scores(
    network: Network,
    inputs: NetworkInputs,
    codon_meanings: Indices,
    spans: Spans,
    at_scores: Weights,
    total: Network,
) -> None:
    counts, scales = sum_scales(spans)
    at_sums = at_scores.reshape(*spans.first.shape, CHANNELS) * scales
    total.usual_codon_scores[:] -= counts.ravel() @ at_sums.reshape(-1, CHANNELS)
    motifs = network.codon_motifs[:, codon_meanings]
    gradient = motif_gradient(inputs.codons, spans, motifs, at_sums)
    for tap, of_tap in enumerate(gradient):
        _add_rows(of_tap, codon_meanings, total.codon_motifs[tap])


@kernel
def _add_rows(values: Weights, rows: Indices, totals: Weights) -> None:
    """As `np.add.at`, which is slow for whole rows."""
    for index in range(len(rows)):
        for column in range(values.shape[1]):
            totals[rows[index], column] += values[index, column]
