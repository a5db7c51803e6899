"""A trained eukaryote model, and its file."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.decoding.calibration import EXON_TERMS, GENE_TERMS, Calibration
from hmmgene.annotators.eukaryote.decoding.grammar import LENGTH_WEIGHTS_SHAPE
from hmmgene.annotators.eukaryote.first_pass.candidates import FILTER_INPUTS
from hmmgene.annotators.eukaryote.masking import blind_network, blind_screen, masking_columns
from hmmgene.annotators.eukaryote.network.inputs import INPUTS
from hmmgene.annotators.eukaryote.network.network import Network, network_shapes
from hmmgene.annotators.eukaryote.screen.inputs import END_INPUTS, EXON_INPUTS
from hmmgene.annotators.eukaryote.screen.screen import ScreenWeights
from hmmgene.annotators.eukaryote.sequence.layout import HEXAMERS, WORD_LENGTH
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatWords
from hmmgene.annotators.eukaryote.tables import lengths
from hmmgene.annotators.eukaryote.tables.content import COLUMNS, FRAMES, GC_CLASSES
from hmmgene.annotators.eukaryote.tables.signals import (
    BRANCH_PLACES,
    SIGNAL_NAMES,
    TRIPLETS,
    WIDEST,
)
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.networks import WIDTH_STEP, NamedNetwork, Perceptron
from hmmgene.errors import UsageError
from hmmgene.io.model_file import ModelFile, ModelFormat, open_model
from hmmgene.sequence.genetic_codes import genetic_code

KIND, VERSION = "eukaryote", 2
GENERAL = "general"  # the stored model that has learned from every species

_TABLES: dict[str, tuple[type, tuple[int, ...]]] = {
    "gc_bounds": (np.int64, (GC_CLASSES - 1,)),
    "content": (np.int16, (GC_CLASSES, HEXAMERS + 1, COLUMNS)),
    "composition": (np.float64, (GC_CLASSES, 4**4)),
    "coding": (np.float32, (FRAMES, HEXAMERS)),
    "triplets": (np.float64, (len(SIGNAL_NAMES), WIDEST, TRIPLETS - 1)),
    "signal_odds": (np.float64, (len(SIGNAL_NAMES), WIDEST, TRIPLETS)),
    "branch_motif": (np.float64, (WORD_LENGTH, 4)),
    "branch_chances": (np.float64, (BRANCH_PLACES,)),
    "lengths": (np.float64, (lengths.KINDS, len(lengths.GRID))),
    "exon_types": (np.float64, (len(lengths.EXON_TYPES),)),
    "phases": (np.float64, (FRAMES,)),
}
_SIGNED_TABLES = "gc_bounds", "content", "signal_odds"  # logarithms are taken of all the others
# The screen's networks, in the order of `ScreenWeights`, with their inputs.
_SCREEN = {
    "filter": FILTER_INPUTS.names,
    **{f"screen_{signal}": END_INPUTS.names for signal in SIGNAL_NAMES},
    "screen_exon": EXON_INPUTS.names,
}
# A screen of version 1 has learned its own species, so it already knows some of what the shared
# network would add.
_VERSION_1_SHARE = 0.5
_NETWORK_OUTPUTS = "exon_output", "bin_output", "lengths"


@dataclass(frozen=True)
class Model:
    genetic_code: int
    tables: Tables
    screen: ScreenWeights
    network: Network  # its weights must be exact as 16-bit floats, which is how they are stored
    calibration: Calibration
    repeats: RepeatWords = field(default_factory=RepeatWords.none)
    soft_masked: bool | None = None  # whether lower case marks repeats; None: ask the sample
    origin: Mapping[str, Any] = field(default_factory=dict)  # how it was made

    def blind_to_masking(self) -> "Model":
        return replace(self, screen=blind_screen(self.screen), network=blind_network(self.network))

    def to_bytes(self) -> bytes:
        arrays: dict[str, NDArray[Any]] = self.tables._asdict()
        arrays |= {f"network.{k}": a.astype(np.float16) for k, a in self.network._asdict().items()}
        arrays |= {f"repeats.{name}": array for name, array in self.repeats._asdict().items()}
        arrays["screen_lengths"] = self.screen.lengths
        header = {
            "genetic_code": self.genetic_code,
            "calibration": self.calibration._asdict(),
            "soft_masked": self.soft_masked,
            "origin": dict(self.origin),
            "inputs": {part: inputs.names for part, inputs in INPUTS.items()},
        }
        networks = (self.screen.filter, *self.screen.ends, self.screen.exons)
        named = {
            name: NamedNetwork(inputs, network)
            for (name, inputs), network in zip(_SCREEN.items(), networks, strict=True)
        }
        return ModelFile(KIND, VERSION, header, arrays).with_networks(named).to_bytes()


def _build(file: ModelFile) -> Model:
    try:
        code = genetic_code(int(file.number("genetic_code"))).number
    except UsageError as error:
        raise ValueError(error) from None
    networks = [file.network(name, inputs).over(inputs) for name, inputs in _SCREEN.items()]
    screen_lengths = file.array("screen_lengths", np.float64, LENGTH_WEIGHTS_SHAPE)
    words = file.array("repeats.words", np.uint64, [None])
    return Model(
        code,
        _tables(file),
        ScreenWeights(networks[0], tuple(networks[1:-1]), networks[-1], screen_lengths),
        _network(file),
        _calibration(file.header["calibration"]),
        RepeatWords(words, file.array("repeats.copies", np.uint8, words.shape)),
        {None: None, True: True, False: False}[file.header["soft_masked"]],
        dict(file.header["origin"]),
    )


def _tables(file: ModelFile) -> Tables:
    arrays = {name: file.array(name, *layout) for name, layout in _TABLES.items()}
    for name, array in arrays.items():
        if name not in _SIGNED_TABLES and array.min() <= 0:
            raise ValueError(f"{name} holds a frequency that is not positive")
    if (np.diff(arrays["gc_bounds"]) < 0).any():
        raise ValueError("gc_bounds are not in order")
    return Tables(**arrays)


def _network(file: ModelFile) -> Network:
    for part, inputs in INPUTS.items():
        if file.input_names(part, inputs.names) != inputs.names:
            raise ValueError(f"the network's {part} inputs are incomplete or out of order")
    layers = "end_layers", "exon_layer", "second_exon_layer", "bin_layer"
    widths = [file.arrays[f"network.{layer}"].shape[-1] for layer in layers]
    if any(width % WIDTH_STEP or not width for width in widths):
        raise ValueError("a layer of the network has the wrong width")
    shapes = network_shapes(*widths)
    return Network(**{n: file.array(f"network.{n}", np.float32, shapes[n]) for n in shapes})


def _calibration(header: Mapping[str, Any]) -> Calibration:
    exons, genes = (np.array(header[level], float) for level in Calibration._fields)
    fits = (exons.shape, genes.shape) == ((len(EXON_TERMS),), (len(GENE_TERMS),))
    if not (fits and np.isfinite(exons).all() and np.isfinite(genes).all()):
        raise ValueError("the calibration has the wrong numbers")
    return Calibration(tuple(exons.tolist()), tuple(genes.tolist()))


def _from_version_1(old: ModelFile) -> ModelFile:
    """Its networks become the screen. The first pass's filter and the shared network are added."""
    with open_model(GENERAL, KIND) as general:
        arrays = {name: general.arrays[name] for name in general.arrays if name not in _TABLES}
        header = {**general.header, "genetic_code": old.header["genetic_code"]}
    header["origin"] = old.header["origin"] or {}
    if "length_weights" in old.arrays:
        for index, name in enumerate(list(_SCREEN)[1:]):
            for part in Perceptron._fields:
                arrays[f"{name}.{part}"] = old.arrays[f"network{index}.{part}"]
        header["calibration"] = dict(
            zip(Calibration._fields, old.header["calibration"], strict=True)
        )
        arrays["screen_lengths"] = old.arrays["length_weights"]
        for name in _NETWORK_OUTPUTS:
            arrays[f"network.{name}"] = arrays[f"network.{name}"] * np.float16(_VERSION_1_SHARE)
        if not arrays["screen_exon.linear"][masking_columns(EXON_INPUTS.names)].any():
            # It learned from unmasked sequence, and took no notice of lower case.
            shared = Network._make(arrays[f"network.{name}"] for name in Network._fields)
            arrays |= {f"network.{k}": a for k, a in blind_network(shared)._asdict().items()}
    return ModelFile(KIND, 2, header, ChainMap(arrays, old.arrays))  # type: ignore[arg-type]


FORMAT = ModelFormat(KIND, VERSION, _build, upgrades={1: _from_version_1})


def load_model(name: str | Path) -> Model:
    """A stored model by its name, or else a model file by its path."""
    return FORMAT.load(name)
