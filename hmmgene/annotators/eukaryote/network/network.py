"""The shared network. It corrects the screen's score of each exon, and scores being in an intron.

each end:   table scores, 40 letters, DNA and codon motifs -> a layer for its signal
each exon:  both ends' layers, table scores, repeats, codon motifs -> two layers -> a score
each bin:   table scores and repeats -> a layer -> a score for each strand
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.grammar import LENGTH_WEIGHTS_SHAPE
from hmmgene.annotators.eukaryote.network.inputs import (
    BASE_EDGES,
    BIN,
    BIN_INPUTS,
    CODON_EDGES,
    END_INPUTS,
    EXON_INPUTS,
    LETTERS,
    NetworkInputs,
)
from hmmgene.annotators.eukaryote.network.motifs import CHANNELS, MOTIFS_SHAPE, Spans, motif_sums
from hmmgene.annotators.eukaryote.tables.signals import SIGNAL_NAMES, TRIPLETS
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.networks import dense
from hmmgene.sequence.genetic_codes import genetic_code

SIGNALS = len(SIGNAL_NAMES)
BIN_SCALE = 0.1 / BIN  # from an output to the score of one base; a bin's evidence is slight
_MOTIF_GAIN = np.float32(2)  # gives the sums of new, random motifs about unit spread
_LETTER_VALUES = np.vstack([2 * np.eye(4) - 0.5, np.zeros(4)]).astype(np.float32)  # mean 0
# The widths of the parts of each first layer's input, in order.
END_PARTS = (
    (len(BASE_EDGES) - 1) * CHANNELS,
    (len(CODON_EDGES) - 1) * CHANNELS,
    4 * LETTERS,
    len(END_INPUTS.names),
)
EXON_PARTS = CHANNELS, len(EXON_INPUTS.names)  # after the layers of the two ends


class Network(NamedTuple):
    """The last row of a layer is its bias."""

    base_motifs: Weights
    codon_motifs: Weights
    usual_codon_scores: Weights  # of each motif; subtracted from its sums
    end_layers: Weights  # one for each signal
    exon_layer: Weights
    second_exon_layer: Weights
    exon_output: Weights
    bin_layer: Weights
    bin_output: Weights
    lengths: Weights  # added to the screen's corrections
    # Whether each end and each exon is real. Only training asks, to teach the layers below.
    end_classifiers: Weights
    exon_classifier: Weights
    # The mean of each table's columns, and the inverse of their spread. They are not trained.
    end_scaling: Weights
    exon_scaling: Weights
    bin_scaling: Weights


def network_shapes(end: int, exon: int, second: int, bin: int) -> dict[str, tuple[int, ...]]:
    """Of each part of a network whose layers have the given widths."""
    return {
        "base_motifs": MOTIFS_SHAPE,
        "codon_motifs": MOTIFS_SHAPE,
        "usual_codon_scores": (CHANNELS,),
        "end_layers": (SIGNALS, sum(END_PARTS) + 1, end),
        "exon_layer": (2 * end + sum(EXON_PARTS) + 1, exon),
        "second_exon_layer": (exon + 1, second),
        "exon_output": (second + 1,),
        "bin_layer": (len(BIN_INPUTS.names) + 1, bin),
        "bin_output": (bin + 1,),
        "lengths": LENGTH_WEIGHTS_SHAPE,
        "end_classifiers": (SIGNALS, end + 1),
        "exon_classifier": (second + 1,),
        "end_scaling": (2, len(END_INPUTS.names)),
        "exon_scaling": (2, len(EXON_INPUTS.names)),
        "bin_scaling": (2, len(BIN_INPUTS.names)),
    }


class Activations(NamedTuple):
    """What enters and leaves each layer, with a row for each end, exon or bin."""

    end_inputs: Weights
    end_units: Weights
    exon_inputs: Weights
    exon_units: Weights
    second_exon_units: Weights
    exon_scores: Weights
    bin_inputs: Weights
    bin_units: Weights
    bin_scores: Weights  # for each base; the forward strand's bins, then the reverse strand's


@functools.cache
def standard_codons(code: int) -> Indices:
    """For each triplet, one that means the same in the standard code, which the motifs know."""
    own, standard = genetic_code(code).residues, genetic_code(1).residues
    same = [i if own[i] == standard[i] else standard.index(own[i]) for i in range(TRIPLETS)]
    return np.array(same)


def signal_rows(signal: Indices) -> list[slice]:
    """The ends of each signal, which must be sorted."""
    edges = np.searchsorted(signal, np.arange(SIGNALS + 1))
    return [slice(edges[kind], edges[kind + 1]) for kind in range(SIGNALS)]


def sum_scales(spans: Spans) -> tuple[Weights, Weights]:
    """Each span's count, and the factor that gives its sums a spread independent of that."""
    counts = spans.places.astype(np.float32)[..., None]
    return counts, (_MOTIF_GAIN / np.sqrt(counts + 1)).astype(np.float32)


def output(units: Weights, weights: Weights) -> Weights:
    return (units * weights[:-1]).sum(1) + weights[-1]


def forward(
    network: Network,
    inputs: NetworkInputs,
    codon_meanings: Indices,
    dropout: Callable[[str, Weights], None] = lambda part, values: None,
) -> Activations:
    """`codon_meanings` are from `standard_codons`. `dropout` may change inputs in place."""
    codon_motifs = network.codon_motifs[:, codon_meanings]

    def codon_scores(spans: Spans) -> Weights:
        counts, scales = sum_scales(spans)
        sums = motif_sums(inputs.codons, spans, codon_motifs)
        return (sums - counts * network.usual_codon_scores) * scales

    end_inputs = _side_by_side(
        _base_scores(inputs, network.base_motifs),
        codon_scores(inputs.codons_around_ends()),
        _LETTER_VALUES.take(inputs.letters(), axis=0),
        _scaled(inputs.end_table, network.end_scaling),
    )
    dropout("end", end_inputs)
    by_signal = zip(signal_rows(inputs.end_signal), network.end_layers, strict=True)
    end_units = np.concatenate([_layer(end_inputs[rows], layer) for rows, layer in by_signal])

    exon_inputs = _side_by_side(
        end_units[inputs.pairs],
        codon_scores(inputs.codons_of_exons()),
        _scaled(inputs.exon_table, network.exon_scaling),
    )
    dropout("exon", exon_inputs)
    exon_units = _layer(exon_inputs, network.exon_layer)
    second_units = _layer(exon_units, network.second_exon_layer)

    bin_inputs = _scaled(inputs.bin_table, network.bin_scaling)
    bin_units = _layer(bin_inputs, network.bin_layer)
    return Activations(
        end_inputs,
        end_units,
        exon_inputs,
        exon_units,
        second_units,
        output(second_units, network.exon_output),
        bin_inputs,
        bin_units,
        output(bin_units, network.bin_output) * np.float32(BIN_SCALE),
    )


def _base_scores(inputs: NetworkInputs, motifs: Weights) -> Weights:
    """Against the mean over all of an end's spans, so that they hold at any GC content."""
    spans = inputs.bases_around_ends()
    counts, scales = sum_scales(spans)
    sums = motif_sums(inputs.codons, spans, motifs)
    sums -= counts * (sums.sum(1, keepdims=True) / counts.sum(1, keepdims=True))
    sums *= scales
    return sums


def _side_by_side(*parts: Weights) -> Weights:
    return np.hstack([part.reshape(len(part), np.prod(part.shape[1:])) for part in parts])


def _scaled(table: Weights, scaling: Weights) -> Weights:
    scaled = table.astype(np.float32)
    scaled -= scaling[0]
    scaled *= scaling[1]
    return scaled


def _layer(inputs: Weights, layer: Weights) -> Weights:
    return dense(inputs, layer[:-1], layer[-1], rectify=True)
