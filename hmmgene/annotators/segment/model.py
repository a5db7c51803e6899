"""A model file as `hmmgene segment` needs it: with a label for each state."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hmmgene.annotators.segment.measurements import TrackSettings
from hmmgene.errors import InputError
from hmmgene.hmm import Categorical, DnaContext, Emission, ModelError
from hmmgene.hmm.base import Model
from hmmgene.hmm.data import Batch
from hmmgene.hmm.files import Document, read_document
from hmmgene.io.model_file import STORED_MODELS
from hmmgene.sequence.dna import Contigs

EXAMPLES = STORED_MODELS / "segment"
_DEFAULT_TYPE = "biological_region"
_TERM = re.compile(r"[A-Za-z0-9_:.-]+")
_LONGEST_NAME = 40  # bytes; names become part of file names


@dataclass(frozen=True)
class LabelledModel:
    document: Document
    states: list[str]
    labels: list[str]  # states that share one make a segment together
    label_of: list[int]  # for each state
    types: list[str]  # for each label
    track_settings: TrackSettings

    @classmethod
    def of(cls, document: Document) -> Self:
        model = document.model
        states = list(map(str, model.states or range(len(model.start))))
        notes = [document.notes.get(state, {}) for state in states]
        named = [note.get("label", state) for state, note in zip(states, notes, strict=True)]
        labels, types = list(dict.fromkeys(named)), dict[str, str]()
        for label, note in zip(named, notes, strict=True):
            if (kind := note.get("type")) is None:
                continue
            if not _TERM.fullmatch(kind):
                raise ModelError(f"the type {kind!r} is not one word, such as CpG_island")
            if types.setdefault(label, kind) != kind:
                raise ModelError(f"the states of the label {label!r} have different types")
        kinds = [types.get(label, _DEFAULT_TYPE) for label in labels]
        label_of = list(map(labels.index, named))
        settings = TrackSettings.of(document.track_settings)
        self = cls(document, states, labels, label_of, kinds, settings)
        self._check_names()
        return self

    @property
    def model(self) -> Model:
        return self.document.model

    def reading(self, settings: TrackSettings) -> Self:
        """The same model, with other settings for tracks."""
        document = self.document._replace(track_settings=settings.as_table())
        return replace(self, document=document, track_settings=settings)

    @cached_property
    def members(self) -> list[list[int]]:
        """Each label's states."""
        labels = np.array(self.label_of)
        return [np.flatnonzero(labels == label).tolist() for label in range(len(self.labels))]

    def tracks(self) -> dict[str, list[int]]:
        """The states that each track adds up: there is one for each state and each label."""
        singles = {name: [index] for index, name in enumerate(self.states)}
        return dict(zip(self.labels, self.members, strict=True)) | singles

    def batch(self, contigs: Contigs) -> Batch:
        offsets = contigs.offsets
        return Batch(self.model.emission.in_context(contigs.bases, offsets), offsets)

    def _check_names(self) -> None:
        seen, tracks = dict[str, str](), self.tracks()
        for label, members in zip(self.labels, self.members, strict=True):
            if tracks[label] != members:
                raise ModelError(f"{label!r} names both a state and a group of states")
        for name in tracks:
            if not (name.strip() and name.isprintable() and len(name.encode()) <= _LONGEST_NAME):
                wanted = f"1 to {_LONGEST_NAME} printable characters"
                raise ModelError(f"the name {name[:50]!r} must be {wanted}, as it names a track")
            if (other := seen.setdefault(name.casefold(), name)) != name:
                raise ModelError(f"{other!r} and {name!r} would share a file on some systems")


def example_names() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob("*.toml"))


def load_model(name: str, *, for_track: bool = False) -> LabelledModel:
    """An example by its name, or else a model file by its path."""
    path = EXAMPLES / f"{name}.toml" if name in example_names() else name
    if not os.path.exists(path):
        cause = f"no such file, and not an example model ({', '.join(example_names())})"
        raise InputError(name, cause)
    document = read_document(path)
    emission = document.model.emission
    try:
        if not for_track:
            document = document._replace(
                model=document.model.replace(emission=_reading_bases(emission))
            )
        elif isinstance(emission, DnaContext) or getattr(emission, "symbols", None) == tuple(
            "ACGT"
        ):
            raise ModelError("this model reads DNA, but the input is a track")
        return LabelledModel.of(document)
    except ModelError as error:
        raise InputError(name, str(error)) from None


def _reading_bases(emission: Emission) -> Emission:
    """The same emission with its symbols in the order of the codes of `dna`."""
    if isinstance(emission, DnaContext):
        return emission
    if isinstance(emission, Categorical):
        given = emission.symbols or "ACGTN"[: emission.alphabet.size]
        letters = [str(symbol).upper().replace("U", "T") for symbol in given]
        bases = "ACGTN"[: max(len(letters), 4)]
        if sorted(letters) == sorted(bases) and len(letters) == emission.alphabet.size:
            columns = np.array([letters.index(base) for base in bases])
            return Categorical(emission.probabilities[:, columns], bases)
    wanted = '"dna", or "categorical" with the symbols A, C, G, T and perhaps N'
    raise ModelError(f"to read sequences, the emission must be {wanted}")
