"""The model file: TOML that a person can write, with one table for each state."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from hmmgene.errors import InputError
from hmmgene.hmm import checks
from hmmgene.hmm.base import Model
from hmmgene.hmm.checks import ModelError
from hmmgene.hmm.emission_tables import (
    distribution,
    emission_keys,
    emission_tables,
    read_emission,
    require_keys,
    require_room,
)
from hmmgene.hmm.model import HMM
from hmmgene.hmm.semi_markov import HSMM
from hmmgene.hmm.toml_text import read_toml, toml_key, toml_lines

FORMAT, VERSION = "hmmgene-hmm", 1
MAX_STATES = 4096

_HEADER_KEYS = "format", "version", "description", "emission", "censored", "states"
# For `hmmgene segment`: of each state, and of how a track is read.
_NOTES = "label", "type"
_TRACK_KEYS = "per_base", "bin_size", "longest_gap", "units"


class Document(NamedTuple):
    """A model, and what its file says besides."""

    model: Model
    description: str = ""
    notes: Mapping[str, Mapping[str, str]] = {}  # for each state's name: its label and type
    track_settings: Mapping[str, Any] = {}

    def to_text(self) -> str:
        model = self.model
        shared, of_states = emission_tables(model.emission)
        header = {"format": FORMAT, "version": VERSION, "description": self.description or None}
        header |= {"emission": shared["emission"], "censored": getattr(model, "censored", None)}
        lines = toml_lines({**header, **shared, **self.track_settings})
        names = list(map(str, model.states or range(len(model.start))))
        for index, name in enumerate(names):
            moves = zip(names, model.transitions[index].tolist(), strict=True)
            state = {**self.notes.get(name, {}), "start": model.start[index]}
            state["transitions"] = {target: value for target, value in moves if value}
            if isinstance(model, HSMM):
                state["durations"] = np.trim_zeros(model.durations[index], "b")
            lines += ["", f"[states.{toml_key(name)}]", *toml_lines(state | of_states[index])]
        return "\n".join([*lines, ""])


def save(model: Model, path: str | PathLike[str], *, per_base: bool = False) -> None:
    """`per_base` tells `hmmgene segment` that the model was fitted to `Spaced` sites of a track."""
    from hmmgene.io.atomic import atomic_open

    text = Document(model, track_settings={"per_base": per_base or None}).to_text()
    with atomic_open(path) as file:
        file.write(text)


def load(path: str | PathLike[str]) -> Any:
    """The HMM or HSMM in a model file."""
    return read_document(path).model


def read_document(path: str | PathLike[str]) -> Document:
    content = read_toml(path)
    try:
        return _document(content)
    except ValueError as error:
        raise InputError(path, str(error)) from None


def _document(content: dict[str, Any]) -> Document:
    if content.get("format") != FORMAT:
        raise ModelError(f'not a model file: it needs the line format = "{FORMAT}"')
    if checks.whole_number("version", content.get("version"), 1) > VERSION:
        raise ModelError(f"model format {content['version']} needs a newer hmmgene")
    require_keys(content, ["emission", "states"], content, "")
    shared_keys, state_keys = emission_keys(content)
    require_keys(content, [], [*_HEADER_KEYS, *shared_keys, *_TRACK_KEYS], "")
    states = content["states"]
    if not isinstance(states, dict) or not all(isinstance(s, dict) for s in states.values()):
        raise ModelError("each state needs a table of its own, headed [states.NAME]")
    if not 0 < len(states) <= MAX_STATES:
        raise ModelError(f"a model file holds 1 to {MAX_STATES:,} states, not {len(states):,}")

    is_semi_markov = any("durations" in state for state in states.values())
    required = ["transitions", *state_keys, *(["durations"] if is_semi_markov else [])]
    transitions, durations = [], []
    for name, state in states.items():
        place = f"state {name!r}: "
        require_keys(state, required, [*required, "start", *_NOTES], place)
        transitions.append(
            distribution(f"{place}transitions", state["transitions"], states, "state")
        )
        if is_semi_markov:
            durations.append(checks.distributions(f"{place}durations", state["durations"], 1))
            require_room("durations", len(states) * len(durations[-1]))
    has_start = any("start" in state for state in states.values())
    start = [state.get("start", 0.0 if has_start else 1 / len(states)) for state in states.values()]
    emission = read_emission(content, states)
    names = None if list(states) == list(map(str, range(len(states)))) else list(states)

    model: Model = HMM(start, transitions, emission, names)
    if is_semi_markov:
        if not isinstance(censored := content.get("censored", True), bool):
            raise ModelError("censored must be true or false, without quotes")
        model = HSMM(start, transitions, emission, durations, names, censored=censored)
    notes = {name: {k: str(s[k]) for k in _NOTES if k in s} for name, s in states.items()}
    settings = {key: content[key] for key in _TRACK_KEYS if key in content}
    return Document(model, str(content.get("description", "")), notes, settings)
