"""A trained eukaryote model, and its file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote import lengths
from hmmgene.annotators.eukaryote.content import COLUMNS, GC_CLASSES
from hmmgene.annotators.eukaryote.signals import BRANCH_PLACES, WIDEST
from hmmgene.annotators.eukaryote.strands import HEXAMERS, WORD_LENGTH, Scores
from hmmgene.compute.arrays import Indices
from hmmgene.compute.networks import BLOCK, Perceptron
from hmmgene.errors import InputError
from hmmgene.io.model_file import ModelFile, read_model

KIND, VERSION = "eukaryote", 1
END_INPUTS, EXON_INPUTS = 247, 61
# The usual calibration of models that had no known genes.
UNCHECKED = (0.7, 0.65, 0.25, -0.45, 0.02, 0.2), (0.85, 0.55, 0.4, -0.65)


class Tables(NamedTuple):
    """The part of a model that is estimated by counting."""

    gc_bounds: Indices  # percentages between the GC classes
    content: NDArray[np.int16]  # log-odds by GC class, hexamer and column
    composition: Scores  # counts of tetramers by GC class
    coding: Scores  # hexamer frequencies by codon position
    triplets: Scores  # frequencies by signal and offset
    signal_odds: Scores
    branch_motif: Scores
    branch_chances: Scores
    lengths: Scores  # mass on the grid, for each kind of segment
    exon_types: Scores  # exons of each type in a gene
    phases: Scores  # share of introns after 0, 1 and 2 bases of a codon

    @property
    def introns(self) -> float:
        """In an average gene."""
        return float(self.exon_types[[lengths.INITIAL, lengths.INTERNAL]].sum())


class Networks(NamedTuple):
    """The part that is trained to tell real candidates from false ones."""

    ends: tuple[Perceptron, ...]  # one for each signal
    exons: Perceptron
    length_weights: Scores  # corrections to the scores of introns and of gaps between genes

    @classmethod
    def mean(cls, members: Sequence["Networks"]) -> "Networks":
        ends, exons, length_weights = zip(*members, strict=True)
        mean_ends = tuple(map(Perceptron.mean, zip(*ends, strict=True)))
        return cls(mean_ends, Perceptron.mean(exons), np.mean(length_weights, axis=0))


@dataclass(frozen=True)
class Model:
    genetic_code: int
    tables: Tables
    networks: Networks | None = None
    # Weights of the calibration's terms for exons, then for transcripts.
    calibration: tuple[tuple[float, ...], ...] = UNCHECKED
    origin: Mapping[str, Any] | None = None  # how it was made

    def to_bytes(self) -> bytes:
        arrays = self.tables._asdict()
        if self.networks:
            for index, network in enumerate([*self.networks.ends, self.networks.exons]):
                arrays |= {f"network{index}.{key}": a for key, a in network._asdict().items()}
            arrays["length_weights"] = self.networks.length_weights
        header = {
            "genetic_code": self.genetic_code,
            "calibration": self.calibration,
            "origin": self.origin,
        }
        return ModelFile(KIND, VERSION, header, arrays).to_bytes()


_SHAPES = {
    "gc_bounds": (GC_CLASSES - 1,),
    "content": (GC_CLASSES, HEXAMERS + 1, COLUMNS),
    "signal_odds": (4, WIDEST, 65),
    "branch_motif": (WORD_LENGTH, 4),
    "branch_chances": (BRANCH_PLACES,),
    "lengths": (lengths.KINDS, len(lengths.GRID)),
    "exon_types": (4,),
    "phases": (3,),
}


def _network(arrays: Mapping[str, NDArray[Any]], index: int, inputs: int) -> Perceptron:
    network = Perceptron._make(arrays[f"network{index}.{key}"] for key in Perceptron._fields)
    width = len(network.output) // BLOCK * BLOCK
    if [part.shape for part in network] != [(inputs + 1, width), (width,), (inputs + 1,)]:
        raise ValueError(f"network{index}")
    return network


def load_model(name: str) -> Model:
    """Shapes are checked here because kernels do not check their bounds."""
    _, _, header, arrays = read_model(name, KIND, VERSION)
    try:
        networks = None
        if "length_weights" in arrays:
            ends = tuple(_network(arrays, signal, END_INPUTS) for signal in range(4))
            networks = Networks(ends, _network(arrays, 4, EXON_INPUTS), arrays["length_weights"])
        for field, shape in _SHAPES.items():
            if arrays[field].shape != shape:
                raise ValueError(field)
        tables = Tables._make(arrays[field] for field in Tables._fields)
        calibration = tuple(map(tuple, header["calibration"]))
        if list(map(len, calibration)) != list(map(len, UNCHECKED)):
            raise ValueError("calibration")
        return Model(int(header["genetic_code"]), tables, networks, calibration, header["origin"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(name, f"damaged model: missing or malformed {error}") from None
