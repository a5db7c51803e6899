"""The file of a prokaryote model."""

import functools
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.model import Model, Scope
from hmmgene.annotators.prokaryote.rescoring import homologs
from hmmgene.annotators.prokaryote.rescoring.gene_inputs import GENE_INPUTS
from hmmgene.annotators.prokaryote.rescoring.networks import Networks
from hmmgene.annotators.prokaryote.rescoring.proteins import (
    FILTERS,
    HEAD_INPUTS,
    LETTERS,
    ProteinNetwork,
)
from hmmgene.annotators.prokaryote.rescoring.start_inputs import START_INPUTS
from hmmgene.annotators.prokaryote.scoring.statistics import CLASS_ORDER, SHAPES, Statistics
from hmmgene.compute import lanes
from hmmgene.errors import UsageError
from hmmgene.io.model_file import ModelFile, ModelFormat, perceptron_arrays
from hmmgene.sequence.genetic_codes import genetic_code

KIND, VERSION = "prokaryote", 2

_GENERAL_CODE = 11  # the general classes are counted in this code


def load_model(name: str | None) -> Model:
    """The named model, or else the stored general one."""
    return _FORMAT.load(name) if name else _stored_general()


@functools.cache
def _stored_general() -> Model:
    return _FORMAT.load("general")


def model_bytes(model: Model) -> bytes:
    header = {
        "scope": model.scope,
        "code": model.code,
        "only_code": model.only_code,
        "longest_foreign": model.longest_foreign,
        "recoded": sorted(model.recoded),
    }
    arrays = _count_arrays("", model.statistics)
    if model.signature is not None:
        arrays["signature"] = model.signature
    if model.general:
        arrays |= _count_arrays("general.", model.general.statistics)
    return _with_networks(ModelFile(KIND, VERSION, header, arrays), model.networks).to_bytes()


def _count_arrays(prefix: str, statistics: Statistics) -> dict[str, NDArray[Any]]:
    return {prefix + name: a.astype(np.float32) for name, a in statistics._asdict().items()}


def _with_networks(file: ModelFile, networks: Networks) -> ModelFile:
    arrays = {
        "proteins.filters": networks.proteins.filters,
        **perceptron_arrays("proteins", networks.proteins.head),
        "library.residues": networks.library.residues,
        "library.substitutions": networks.library.substitutions,
    }
    file = file._replace(arrays={**file.arrays, **arrays})
    return file.with_networks({"starts": networks.starts, "genes": networks.genes})


def _build(file: ModelFile) -> Model:
    scope = file.header["scope"]
    if scope not in get_args(Scope):
        raise ValueError(f"unknown scope {scope!r}")
    networks, general = _networks(file), None
    if "general.coding" in file.arrays:
        general = Model("general", _GENERAL_CODE, _counts(file, "general.", "general"), networks)
    signature = None
    if "signature" in file.arrays:
        signature = file.array("signature", np.float64, SHAPES["composition"])
        if signature.min() <= 0:
            raise ValueError("signature does not hold counts")
    only_code = file.header["only_code"]
    return Model(
        scope,
        _checked_code(file.header["code"]),
        _counts(file, "", scope),
        networks,
        only_code=None if only_code is None else _checked_code(only_code),
        general=general,
        signature=signature,
        longest_foreign=int(file.number("longest_foreign", least=0)),
        recoded=frozenset(file.header["recoded"]) & {"Sec", "Pyl"},
    )


def _checked_code(number: int) -> int:
    try:
        return genetic_code(number).number
    except UsageError:
        raise ValueError(f"{number!r} is not a genetic code") from None


def _counts(file: ModelFile, prefix: str, scope: str) -> Statistics:
    classes = lanes.WIDTH if scope == "genome" else len(CLASS_ORDER)
    parts = {
        name: file.array(prefix + name, np.float64, (classes, *shape))
        for name, shape in SHAPES.items()
    }
    for name, counts in parts.items():
        if counts.min() < 0 or not counts.reshape(classes, -1).any(1).all():
            raise ValueError(f"{prefix}{name} does not hold counts")
    return Statistics(**parts)


def _networks(file: ModelFile) -> Networks:
    filters = file.array("proteins.filters", np.float32, (None, LETTERS**2, FILTERS))
    residues = file.array("library.residues", np.uint8, (None,))
    substitutions = file.array("library.substitutions", np.int8, (LETTERS, LETTERS))
    return Networks(
        ProteinNetwork(filters, file.perceptron("proteins", HEAD_INPUTS)),
        homologs.Library(residues, substitutions),
        file.network("starts", START_INPUTS.names),
        file.network("genes", GENE_INPUTS.names),
    )


def _from_version_1(file: ModelFile) -> ModelFile:
    """All that a user trained is in the counts. The networks were a copy of the stored model's,
    so today's take their place."""
    counts = {name: file.arrays[name] for name in SHAPES}
    if file.header["scope"] != "genome":  # the bacterial classes came before the archaeal ones
        counts = {name: array[CLASS_ORDER] for name, array in counts.items()}
    upgraded = ModelFile(KIND, 2, {**file.header, "longest_foreign": 0, "recoded": []}, counts)
    return _with_networks(upgraded, _stored_general().networks)


_FORMAT = ModelFormat(KIND, VERSION, _build, upgrades={1: _from_version_1})
