"""The stored model of breaks. It is the same for every sample, so no trained model holds a copy."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken.inputs import NAMES, OUTLINE
from hmmgene.annotators.prokaryote.broken.recoding import CONTEXT_WIDTH, LETTERS, RECODED
from hmmgene.annotators.prokaryote.broken.words import BUCKET_BITS, Words
from hmmgene.compute.networks import NamedNetwork, Perceptron
from hmmgene.io.model_file import ModelFile, ModelFormat


class BreakModel(NamedTuple):
    """Networks give the log-odds of a join, on a contig where `weighing.USUAL_RATE` holds."""

    screen: Perceptron  # of a break of either cause, from the OUTLINE alone
    decay: Perceptron  # of a break that the organism has
    error: Perceptron  # of an indel that sequencing made
    words: Words
    contexts: dict[str, NDArray[np.int8]]  # for "Sec" and "Pyl": (family, place, letter) scores

    def to_bytes(self) -> bytes:
        arrays = {f"words.{name}": array for name, array in self.words._asdict().items()}
        arrays["words.counts"] = np.diff(arrays.pop("words.firsts")).astype(np.uint8)
        arrays |= {f"contexts.{name}": scores for name, scores in self.contexts.items()}
        networks = {
            "screen": NamedNetwork(OUTLINE.names, self.screen),
            "decay": NamedNetwork(NAMES, self.decay),
            "error": NamedNetwork(NAMES, self.error),
        }
        return ModelFile(FORMAT.kind, FORMAT.version, {}, arrays).with_networks(networks).to_bytes()


def _build(file: ModelFile) -> BreakModel:
    firsts = np.zeros(2**BUCKET_BITS + 1, np.uint32)
    np.cumsum(file.array("words.counts", np.uint8, [2**BUCKET_BITS]), out=firsts[1:])
    size = [int(firsts[-1])]
    return BreakModel(
        screen=file.network("screen", OUTLINE.names).over(OUTLINE.names),
        decay=file.network("decay", NAMES).over(NAMES),
        error=file.network("error", NAMES).over(NAMES),
        words=Words(
            firsts,
            file.array("words.remainders", np.uint16, size),
            file.array("words.before", np.uint8, size),
            file.array("words.after", np.uint8, size),
            file.array("words.genera", np.uint8, size),
        ),
        contexts={
            name: file.array(f"contexts.{name}", np.int8, [None, CONTEXT_WIDTH, len(LETTERS)])
            for name in RECODED
        },
    )


FORMAT = ModelFormat("breaks", 1, _build)


@functools.cache
def stored_model() -> BreakModel:
    return FORMAT.load("breaks")
