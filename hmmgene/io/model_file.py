"""Trained annotator models: a NumPy .npz archive of arrays, with a JSON header and no pickle.

Every kind of model is loaded by `ModelFormat.load`, which upgrades older versions and turns any
fault into one message. Kernels check no bounds, so each array's shape is checked as it is taken.
"""

import contextlib
import functools
import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hmmgene.compute.networks import WIDTH_STEP, NamedNetwork, Perceptron
from hmmgene.errors import InputError
from hmmgene.io.pipes import Stamp, rereadable, stamp

Model = TypeVar("Model")
Arrays = Mapping[str, NDArray[Any]]

STORED_MODELS = Path(__file__).parents[1] / "models"
MOST_ARRAY_BYTES = 200_000_000  # unpacked, for one model; far more than any that hmmgene trains
MOST_HEADER_BYTES = 10_000_000
_MODELS_KEPT = 8  # enough for one of each kind, and the stored ones that they start from
_HEADER = "header.json"
# What zipfile, zlib, json and NumPy raise for bad bytes, and Python for a header of wrong types.
_FAULTS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError),
    *(LookupError, TypeError, ValueError, AttributeError, ArithmeticError),
)


class ModelFile(NamedTuple):
    kind: str  # the `--mode` that trains it
    version: int  # of that kind's layout
    header: Mapping[str, Any]
    arrays: Arrays  # those of a file are read only when asked for

    def array(
        self, name: str, dtype: DTypeLike, shape: Sequence[int | None], *, logs: bool = False
    ) -> NDArray[Any]:
        """A contiguous array of finite numbers. In `shape`, None allows any size.

        An array of `logs` may also hold minus infinity.
        """
        array = self.arrays[name]
        sizes = zip(array.shape, shape, strict=False)
        if array.ndim != len(shape) or any(wanted not in (None, size) for size, wanted in sizes):
            raise ValueError(f"{name} has the wrong shape")
        with np.errstate(over="ignore"):
            array = array.astype(dtype, order="C", casting="same_kind")
        if not (array < np.inf if logs else np.isfinite(array)).all():
            raise ValueError(f"{name} holds a value that is not a finite number")
        return array

    def number(self, name: str, least: float = -math.inf, most: float = math.inf) -> float:
        """A finite number from the header."""
        value = float(self.header[name])
        if not (math.isfinite(value) and least <= value <= most):
            raise ValueError(f"{name} is out of range")
        return value

    def input_names(self, network: str, known: Collection[str]) -> tuple[str, ...]:
        """A network's inputs, all of which this release must be able to compute."""
        names = tuple(self.header["inputs"][network])
        if strangers := [name for name in names if name not in known]:
            raise ValueError(f"the network {network} reads an unknown input, {strangers[0]!r}")
        if len(set(names)) < len(names):
            raise ValueError(f"the network {network} names an input twice")
        return names

    def perceptron(self, name: str, inputs: int) -> Perceptron:
        """A network of any width, stored by `perceptron_arrays`."""
        output = self.array(f"{name}.output", np.float32, [None])
        if len(output) % WIDTH_STEP:
            raise ValueError(f"{name}.output has the wrong shape")
        hidden = self.array(f"{name}.hidden", np.float32, [inputs + 1, len(output)])
        return Perceptron(hidden, output, self.array(f"{name}.linear", np.float32, [inputs + 1]))

    def network(self, name: str, known_inputs: Collection[str]) -> NamedNetwork:
        """A network that was stored by `with_networks`."""
        inputs = self.input_names(name, known_inputs)
        return NamedNetwork(inputs, self.perceptron(name, len(inputs)))

    def with_networks(self, networks: Mapping[str, NamedNetwork]) -> "ModelFile":
        """This file with the networks' weights, and the names of their inputs."""
        inputs, arrays = dict(self.header.get("inputs", {})), dict(self.arrays)
        for name, network in networks.items():
            inputs[name] = list(network.inputs)
            arrays |= perceptron_arrays(name, network.perceptron)
        return self._replace(header={**self.header, "inputs": inputs}, arrays=arrays)

    def to_bytes(self) -> bytes:
        """The same model always gives the same bytes."""
        header = {"format": "hmmgene-model", "kind": self.kind, "version": self.version}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            text = json.dumps(header | {"model": self.header}, indent=1)
            archive.writestr(zipfile.ZipInfo(_HEADER), text)
            for name, array in self.arrays.items():
                member = zipfile.ZipInfo(f"{name}.npy")
                member.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(member, "w") as handle:
                    np.lib.format.write_array(handle, np.asarray(array), allow_pickle=False)
        return buffer.getvalue()


def perceptron_arrays(name: str, network: Perceptron) -> dict[str, NDArray[Any]]:
    return {f"{name}.{part}": weights for part, weights in network._asdict().items()}


@dataclass(frozen=True, eq=False)
class ModelFormat(Generic[Model]):
    """One kind of model, and how to get it from a file of any released version."""

    kind: str
    version: int
    # Takes a file of the newest version. It raises ValueError for a part that makes no sense.
    build: Callable[[ModelFile], Model]
    # `upgrades[n]` rewrites a file of version n as one of version n + 1. To add arrays without
    # reading the others, use `collections.ChainMap`.
    upgrades: Mapping[int, Callable[[ModelFile], ModelFile]] = field(default_factory=dict)

    def load(self, name: str | Path) -> Model:
        """A stored model by its name, or else a model file by its path.

        The last few are kept while their files are unchanged, so a model must not be altered.
        """
        file_stamp = stamp(_path(name, self.kind))
        return _recent(self, name, file_stamp) if file_stamp else self.read(name)

    def read(self, name: str | Path) -> Model:
        with open_model(name, self.kind) as file:
            if file.version > self.version:
                raise InputError(name, f"model format {file.version} needs a newer hmmgene")
            for version in range(file.version, self.version):
                file = self.upgrades[version](file)
            return self.build(file)


@functools.lru_cache(_MODELS_KEPT)
def _recent(format: ModelFormat[Any], name: str | Path, file_stamp: Stamp) -> Any:
    return format.read(name)


def _path(name: str | Path, kind: str | None) -> Path:
    is_stored = kind is not None and name in stored_model_names(kind)
    return STORED_MODELS / f"{kind}/{name}.npz" if is_stored else Path(name)


@functools.cache
def stored_model_names(kind: str) -> list[str]:
    return sorted(path.stem for path in (STORED_MODELS / kind).glob("*.npz"))


def stored_model_kinds(name: str | Path) -> list[str]:
    """The kinds that have a stored model of this name."""
    kinds = sorted(folder.name for folder in STORED_MODELS.iterdir())
    return [kind for kind in kinds if name in stored_model_names(kind)]


@contextlib.contextmanager
def open_model(name: str | Path, kind: str | None) -> Iterator[ModelFile]:
    """Any fault that reading the file causes inside the block becomes an InputError.

    Without a `kind`, `name` is the path of a model of any kind.
    """
    try:
        handle = open(rereadable(_path(name, kind)), "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise _missing(name, kind) from None
    except OSError as error:
        raise InputError(name, str(error.strerror or error).lower()) from None
    cause = f"damaged, or not a {kind or 'gene'} model made by hmmgene"
    with handle:
        try:
            file = _read(zipfile.ZipFile(handle))
        except _FAULTS:
            raise InputError(name, cause) from None
        if kind not in (None, file.kind):
            raise InputError(name, f"a {file.kind} model, but a {kind} model is needed")
        try:
            yield file
        except InputError:
            raise
        except _FAULTS as fault:
            detail = f"it has no {fault}" if isinstance(fault, KeyError) else fault
            raise InputError(name, f"damaged {file.kind} model: {detail}") from None


def _read(archive: zipfile.ZipFile) -> ModelFile:
    if archive.getinfo(_HEADER).file_size > MOST_HEADER_BYTES:
        raise ValueError(_HEADER)
    header = json.loads(archive.read(_HEADER))
    return ModelFile(header["kind"], int(header["version"]), header["model"], _Members(archive))


def _missing(name: str | Path, kind: str | None) -> InputError:
    if kind and (others := stored_model_kinds(name)):
        cause = f"a stored {' or '.join(others)} model, but a {kind} model is needed"
        return InputError(name, f"{cause}; check the command and its --mode")
    stored = stored_model_names(kind) if kind else []
    choices = f", and not a stored {kind} model ({', '.join(stored)})" if stored else ""
    return InputError(name, f"no such file{choices}")


class _Members(Mapping[str, NDArray[Any]]):
    """An archive's arrays. A member that nothing asks for costs nothing."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {
            member.filename.removesuffix(".npy"): member
            for member in archive.infolist()
            if member.filename.endswith(".npy")
        }
        self._loaded: dict[str, NDArray[Any]] = {}
        self._bytes = 0

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._loaded:
            member = self._members[name]
            self._bytes += member.file_size
            if self._bytes > MOST_ARRAY_BYTES:
                raise ValueError(f"its arrays hold more than {MOST_ARRAY_BYTES // 10**6} MB")
            try:
                self._loaded[name] = np.lib.format.read_array(
                    io.BytesIO(self._archive.read(member))
                )
            except MemoryError:  # for a shape that the member's bytes cannot fill
                raise ValueError(f"{name} has the wrong shape") from None
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)
