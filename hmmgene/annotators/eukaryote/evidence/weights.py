"""What evidence is worth: five small networks, the same for every species.

`training/evidence.py` fits them.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.compute.networks import NamedNetwork, Perceptron
from hmmgene.io.model_file import STORED_MODELS, ModelFile, ModelFormat

PATH = STORED_MODELS / "evidence" / "weights.npz"
# The networks learn mostly on simulated evidence, which agrees with an annotation more often than
# real evidence does. So their scores, and their corrections to probabilities, count only in part.
SCORE_TRUST, CALIBRATION_TRUST = 0.85, 0.6
_ROWS_AT_ONCE = 4096  # their inputs fit in the processor's cache

Columns = Mapping[str, NDArray]


class Weights(NamedTuple):
    exons: NamedNetwork  # changes to the scores of candidate exons
    introns: NamedNetwork  # the bonus of each intron that was seen
    exon_calibration: NamedNetwork  # changes to the stated log-odds of called exons
    gene_calibration: NamedNetwork  # and of called transcripts
    isoforms: NamedNetwork  # the log-odds that a variant is a real isoform

    def exon_changes(self, context: Columns, evidence: Columns) -> Floats:
        return SCORE_TRUST * change(self.exons, context, evidence)

    def intron_bonuses(self, inputs: Columns) -> Floats:
        return SCORE_TRUST * self.introns(inputs).astype(np.float64)

    def to_bytes(self) -> bytes:
        return (
            ModelFile(FORMAT.kind, FORMAT.version, {}, {}).with_networks(self._asdict()).to_bytes()
        )


def _build(file: ModelFile) -> Weights:
    return Weights._make(
        file.network(name, file.header["inputs"][name]) for name in Weights._fields
    )


FORMAT = ModelFormat("evidence", 1, _build)


@functools.cache
def stored_weights() -> Weights:
    return FORMAT.load(PATH)


def change(network: NamedNetwork, context: Columns, evidence: Columns) -> Floats:
    """The network's output, less what it would be without evidence.

    So where there is no evidence, the finder's own result stands exactly.
    """
    hidden, output, linear = network.perceptron
    names = tuple(name for name in network.inputs if name in context)
    rows = [*map(network.inputs.index, names), len(network.inputs)]  # the last is the bias
    without = NamedNetwork(names, Perceptron(hidden[rows], output, linear[rows]))
    changes = -without(context).astype(np.float64)
    for first in range(0, len(changes), _ROWS_AT_ONCE):
        block = slice(first, first + _ROWS_AT_ONCE)
        own = {name: column[block] for name, column in evidence.items()}
        changes[block] += network(own | {name: column[block] for name, column in context.items()})
        changes[block] *= np.any(list(own.values()), axis=0)  # rounding would leave a little
    return changes
