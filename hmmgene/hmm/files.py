"""The model file: TOML that a person can write, with one table for each state."""

import json
import re
import tomllib
from collections.abc import Collection, Mapping
from itertools import product
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from hmmgene.errors import InputError, unknown
from hmmgene.hmm import checks
from hmmgene.hmm.base import Model
from hmmgene.hmm.checks import ModelError, listing
from hmmgene.hmm.discrete import Categorical, DnaContext
from hmmgene.hmm.emission import FAMILIES, Emission
from hmmgene.hmm.model import HMM
from hmmgene.hmm.semi_markov import HSMM

FORMAT, VERSION = "hmmgene-hmm", 1
MAX_BYTES = 64_000_000
MAX_STATES = 4096

_HEADER_KEYS = "format", "version", "description", "emission", "censored", "states"
_NOTES = "label", "type"  # for `hmmgene segment`
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


class Document(NamedTuple):
    """A model, and what its file says besides."""

    model: Model
    description: str = ""
    notes: Mapping[str, Mapping[str, str]] = {}  # for each state's name: its label and type

    def to_text(self) -> str:
        model, emission = self.model, self.model.emission
        if FAMILIES.get(emission.family or "") is not type(emission):
            raise ModelError(f"saving needs `family` and `per_state` in {type(emission).__name__}")
        header = {"format": FORMAT, "version": VERSION, "description": self.description or None}
        header |= {"emission": emission.family, "censored": getattr(model, "censored", None)}
        lines = _lines(header | {name: getattr(emission, name) for name in emission.shared})
        names = list(map(str, model.states or range(len(model.start))))
        for index, name in enumerate(names):
            moves = zip(names, model.transitions[index].tolist(), strict=True)
            state = {**self.notes.get(name, {}), "start": model.start[index]}
            state["transitions"] = {target: value for target, value in moves if value}
            if isinstance(model, HSMM):
                state["durations"] = np.trim_zeros(model.durations[index], "b")
            state |= {key: getattr(emission, key)[index] for key in emission.per_state}
            if isinstance(emission, DnaContext):
                rows = state.pop("probabilities")
                keys = (f"probabilities.{word}".strip(".") for word in _contexts(emission.order))
                state |= dict(zip(keys, rows, strict=True))
            lines += ["", f"[states.{_key(name)}]", *_lines(state)]
        return "\n".join([*lines, ""])


def save(model: Model, path: str | PathLike[str]) -> None:
    from hmmgene.io.atomic import atomic_open

    text = Document(model).to_text()
    with atomic_open(path) as file:
        file.write(text)


def load(path: str | PathLike[str]) -> Any:
    """The HMM or HSMM in a model file."""
    return read_document(path).model


def read_document(path: str | PathLike[str]) -> Document:
    from hmmgene.io.text import open_text

    with open_text(path) as file:
        text = file.read(MAX_BYTES + 1).replace("\u00a0", " ")  # as pasted from a web page
    if text.startswith("PK\x03\x04"):
        raise InputError(path, "a model for `genes` or `cpg`, but an HMM in TOML is needed")
    if len(text) > MAX_BYTES:
        raise InputError(path, f"larger than the limit of {MAX_BYTES:,} bytes for a model file")
    try:
        return _document(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r" \(at line (\d+), column (\d+)\)$", str(error))
        if not place:
            raise InputError(path, f"not valid TOML: {error}") from None
        line, column = map(int, place.groups())
        near = text.split("\n")[line - 1][max(column - 12, 0) : column + 12]
        cause = (
            f"not valid TOML near {near!r}: {str(error)[: place.start()].lower()}{_advice(near)}"
        )
        raise InputError(path, cause, line) from None
    except RecursionError:
        raise InputError(path, "not a model file: it is nested too deeply") from None
    except ValueError as error:
        raise InputError(path, str(error)) from None


def _advice(text: str) -> str:
    if re.search(r"[ ,=\[]\.\d", text):
        return "; write 0.5, not .5"
    return (
        '; names and text need plain quotes, as in "A+"'
        if re.search("[+“”]|= *[a-zA-Z]", text)
        else ""
    )


def _document(content: dict[str, Any]) -> Document:
    if content.get("format") != FORMAT:
        raise ModelError(f'not a model file: it needs the line format = "{FORMAT}"')
    if checks.whole_number("version", content.get("version"), 1) > VERSION:
        raise ModelError(f"model format {content['version']} needs a newer hmmgene")
    _require_keys(content, ["emission", "states"], content, "")
    if (family := FAMILIES.get(str(content["emission"]).lower())) is None:
        raise ModelError(unknown("emission", str(content["emission"]), FAMILIES))
    _require_keys(content, [], [*_HEADER_KEYS, *family.shared], "")
    shared = {name: content[name] for name in family.shared if name in content}
    states = content["states"]
    if not isinstance(states, dict) or not all(isinstance(s, dict) for s in states.values()):
        raise ModelError("each state needs a table of its own, headed [states.NAME]")
    if not 0 < len(states) <= MAX_STATES:
        raise ModelError(f"a model file holds 1 to {MAX_STATES:,} states, not {len(states):,}")
    timed = ["durations"] if any("durations" in state for state in states.values()) else []
    required, rows = ["transitions", *family.per_state, *timed], []
    for name, state in states.items():
        _require_keys(state, required, [*required, "start", *_NOTES], f"state {name!r}: ")
        try:
            rows.append(_state(state, list(states), family, shared))
        except ModelError as error:
            raise ModelError(f"state {name!r}: {error}") from None
    columns = {key: [row[key] for row in rows] for key in required}
    given = any("start" in state for state in states.values())
    start = [state.get("start", 0.0 if given else 1 / len(rows)) for state in states.values()]
    try:
        emission = family(**{key: columns[key] for key in family.per_state}, **shared)
    except TypeError:
        raise ModelError(
            f"the key {listing(family.shared)} is missing or has a wrong value"
        ) from None
    names = None if list(states) == list(map(str, range(len(rows)))) else list(states)
    model: Model = HMM(start, columns["transitions"], emission, names)
    if timed:
        if not isinstance(censored := content.get("censored", True), bool):
            raise ModelError("censored must be true or false, without quotes")
        arguments = start, columns["transitions"], emission, columns["durations"], names
        model = HSMM(*arguments, censored=censored)
    notes = {name: {k: str(s[k]) for k in _NOTES if k in s} for name, s in states.items()}
    return Document(model, str(content.get("description", "")), notes)


def _state(
    state: dict[str, Any], names: list[str], family: type[Emission], shared: dict[str, Any]
) -> dict[str, Any]:
    """One state's parameters as plain rows, checked here so that errors can name the state."""
    row = state | {"transitions": _row("transitions", state["transitions"], names, "state")}
    if "durations" in state:
        checks.distributions("durations", state["durations"], 1)
    value = state.get("probabilities")
    if family is Categorical:
        if not isinstance(symbols := shared.get("symbols", []), list | str):
            raise ModelError('symbols must be a list, such as ["A", "C", "G", "T"]')
        row["probabilities"] = _row("probabilities", value, list(map(str, symbols)), "symbol")
    elif family is DnaContext:
        row["probabilities"] = _dna_rows(value)
    return row


def _dna_rows(value: Any) -> list[Any]:
    """One row, a list of rows, or a table from each context to its row."""
    inner = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(inner, list) or not any(isinstance(row, list | dict) for row in inner):
        return [_row("probabilities", value, list("ACGT"), "base")]
    if isinstance(value, list):
        return [
            _row(f"probabilities[{i}]", row, list("ACGT"), "base") for i, row in enumerate(value)
        ]
    words = _contexts(min(len(next(iter(value))), 10))
    _require_keys(value, words, words, "probabilities: ", "context")
    return [_row(f"probabilities.{word}", value[word], list("ACGT"), "base") for word in words]


def _row(name: str, value: Any, columns: list[str], what: str) -> checks.Floats:
    """A list in the order of `columns`, or a table by name in which zeros may be left out."""
    if isinstance(value, dict):
        if not columns:
            raise ModelError(f"{name} can only be given by name if the file lists its {what}s")
        _require_keys(value, [], columns, f"{name}: ", what)
        value = [value.get(column, 0.0) for column in columns]
    row = checks.distributions(name, value, 1)
    if columns and len(row) != len(columns):
        raise ModelError(f"{name} has {len(row)} numbers for {len(columns)} {what}s")
    return row


def _require_keys(
    table: dict[str, Any],
    required: list[str],
    known: Collection[str],
    place: str,
    what: str = "key",
) -> None:
    if wrong := sorted(table.keys() - set(known)):
        raise ModelError(place + unknown(what, wrong[0], known)[:200])
    if absent := [key for key in required if key not in table]:
        raise ModelError(f"{place}the {what} {absent[0]!r} is missing")


def _contexts(order: int) -> list[str]:
    return list(map("".join, product("ACGT", repeat=order)))


def _lines(table: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {_value(value)}" for key, value in table.items() if value is not None]


def _key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else _value(name)


def _value(value: Any) -> str:
    """Apart from tables and one control character, JSON's values are TOML's too."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items()) + " }"
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return json.dumps(plain, ensure_ascii=False).replace("\x7f", "\\u007f")
