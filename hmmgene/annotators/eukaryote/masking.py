"""Networks that take no notice of lower case.

They have learned from genomes with few repeats that an exon among masked bases is doubtful. In a
mammal or in maize nearly every exon lies among them. A masked coding base still costs a little in
the first pass, and the networks still see the repeats that a model finds by itself.
"""

from collections.abc import Sequence

import numpy as np

from hmmgene.annotators.eukaryote.network.inputs import INPUTS
from hmmgene.annotators.eukaryote.network.network import Network
from hmmgene.annotators.eukaryote.screen.inputs import END_INPUTS, EXON_INPUTS
from hmmgene.annotators.eukaryote.screen.screen import ScreenWeights
from hmmgene.compute.arrays import Indices
from hmmgene.compute.networks import Perceptron


def masking_columns(names: Sequence[str]) -> Indices:
    return np.flatnonzero([name.endswith(".masked") for name in names])


def blind_screen(screen: ScreenWeights) -> ScreenWeights:
    def blind(network: Perceptron, names: Sequence[str]) -> Perceptron:
        hidden, linear = network.hidden.copy(), network.linear.copy()
        hidden[masking_columns(names)] = linear[masking_columns(names)] = 0
        return Perceptron(hidden, network.output, linear)

    ends = tuple(blind(network, END_INPUTS.names) for network in screen.ends)
    return screen._replace(ends=ends, exons=blind(screen.exons, EXON_INPUTS.names))


def blind_network(network: Network) -> Network:
    """One that gives on any sequence what this one gives on the same in upper case."""
    blind = Network._make(part.astype(np.float32) for part in network)
    first_layers = {
        "end": [*blind.end_layers],
        "exon": [blind.exon_layer],
        "bin": [blind.bin_layer],
    }
    for part, layers in first_layers.items():
        names, (mean, scale) = INPUTS[part].names, getattr(blind, f"{part}_scaling")
        columns = masking_columns(names)
        for layer in layers:
            rows = len(layer) - 1 - len(names) + columns  # the table comes last, before the bias
            layer[-1] -= ((mean * scale)[columns, None] * layer[rows]).sum(0)
        scale[columns] = 0
    return Network._make(part.astype(np.float16).astype(np.float32) for part in blind)
