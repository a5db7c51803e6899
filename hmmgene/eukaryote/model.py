"""A trained eukaryote model, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.errors import InputError
from hmmgene.eukaryote.strands import Indices, Scores
from hmmgene.io.model_file import ModelFile, read_model
from hmmgene.neural import Perceptron

KIND, VERSION = "eukaryote", 1
UNCHECKED = ((0.6, 0.1), (0.6, 0.0))  # the usual calibration of models that had no known genes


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


class Networks(NamedTuple):
    """The part that is trained to tell real candidates from false ones."""

    ends: tuple[Perceptron, ...]  # one for each signal
    exons: Perceptron
    length_weights: Scores  # corrections to the scores of introns and of gaps between genes


@dataclass(frozen=True)
class Model:
    genetic_code: int
    tables: Tables
    networks: Networks | None = None
    # Slope and intercept for the log-odds of an exon's posterior, then of a transcript's.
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


def load_model(name: str) -> Model:
    _, _, header, arrays = read_model(name, KIND, VERSION)
    try:
        networks = None
        if "length_weights" in arrays:
            *ends, exons = (
                Perceptron._make(arrays[f"network{index}.{key}"] for key in Perceptron._fields)
                for index in range(5)
            )
            networks = Networks(tuple(ends), exons, arrays["length_weights"])
        tables = Tables._make(arrays[field] for field in Tables._fields)
        calibration = tuple(map(tuple, header["calibration"]))
        return Model(int(header["genetic_code"]), tables, networks, calibration, header["origin"])
    except KeyError as error:
        raise InputError(name, f"damaged model: it lacks {error}") from None
