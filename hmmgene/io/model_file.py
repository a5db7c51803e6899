"""Trained annotator models: a NumPy .npz archive of arrays, with a JSON header and no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.errors import InputError

STORED_MODELS = Path(__file__).parents[1] / "models"
_HEADER = "header.json"


class ModelFile(NamedTuple):
    kind: str  # the `--mode` that trains it
    version: int  # of that kind's layout
    header: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]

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


def stored_model_names(kind: str) -> list[str]:
    return sorted(path.stem for path in (STORED_MODELS / kind).glob("*.npz"))


def read_model(name: str | Path, kind: str, newest_version: int) -> ModelFile:
    """Open a stored model by its name, or else a model file by its path."""
    stored = stored_model_names(kind)
    path = STORED_MODELS / kind / f"{name}.npz" if name in stored else Path(name)
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(_HEADER))
            arrays = {
                member.removesuffix(".npy"): np.load(io.BytesIO(archive.read(member)))
                for member in archive.namelist()
                if member != _HEADER
            }
        model = ModelFile(header["kind"], int(header["version"]), header["model"], arrays)
    except FileNotFoundError:
        kinds = sorted(folder.name for folder in STORED_MODELS.iterdir())
        if others := [other for other in kinds if name in stored_model_names(other)]:
            cause = f"a stored {' or '.join(others)} model, but a {kind} model is needed"
            raise InputError(name, f"{cause}; check the command and its --mode") from None
        choices = f", and not a stored {kind} model ({', '.join(stored)})" if stored else ""
        raise InputError(name, f"no such file{choices}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise InputError(path, f"damaged, or not a {kind} model made by hmmgene") from None
    if model.kind != kind:
        raise InputError(path, f"a {model.kind} model, but a {kind} model is needed")
    if model.version > newest_version:
        raise InputError(path, f"model format {model.version} needs a newer hmmgene")
    return model
