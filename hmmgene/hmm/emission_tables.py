"""An emission in a model file: the keys that all states share, and a table for each state."""

from collections.abc import Collection, Mapping
from itertools import islice, product
from typing import Any

from hmmgene.compute.arrays import Floats
from hmmgene.errors import unknown
from hmmgene.hmm import checks
from hmmgene.hmm.checks import ModelError, listing
from hmmgene.hmm.discrete import Categorical, DnaContext
from hmmgene.hmm.emission import FAMILIES, Emission
from hmmgene.hmm.gaussian import Gaussian
from hmmgene.hmm.gaussian_mixture import GaussianMixture
from hmmgene.hmm.independent import Independent

Table = dict[str, Any]

# A short file can describe a huge table, by leaving out zeros or through a covariance matrix.
MAX_NUMBERS = 1 << 25
MAX_TRACKS = 256

_SEVERAL = "independent"  # the family whose `tracks` each have a family and tables of their own
_LONGEST_CONTEXT = 10
_SUGGESTED_FROM = 5000  # names; looking for the nearest among more would be slow


def emission_tables(emission: Emission) -> tuple[Table, list[Table]]:
    """The shared keys, with the family as `emission`, and those of each state."""
    if type(emission) is Independent:
        shared, of_tracks = zip(*map(emission_tables, emission.tracks), strict=True)
        of_states = [{"tracks": list(tables)} for tables in zip(*of_tracks, strict=True)]
        return {"emission": _SEVERAL, "tracks": list(shared)}, of_states
    if FAMILIES.get(emission.family or "") is not type(emission):
        raise ModelError(f"saving needs `family` and `per_state` in {type(emission).__name__}")
    header = {"emission": emission.family} | {
        key: getattr(emission, key) for key in emission.shared
    }
    if isinstance(emission, DnaContext):
        keys = [f"probabilities.{word}".strip(".") for word in _contexts(emission.order)]
        return header, [dict(zip(keys, rows, strict=True)) for rows in emission.probabilities]
    return header, [
        {key: getattr(emission, key)[state] for key in emission.per_state}
        for state in range(emission.states)
    ]


def emission_keys(header: Table) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The shared keys that the header's family allows, and those that each state needs."""
    if (name := str(header["emission"]).lower()) == _SEVERAL:
        return ("tracks",), ("tracks",)
    if name not in FAMILIES:
        raise ModelError(unknown("emission", str(header["emission"]), [*FAMILIES, _SEVERAL]))
    return FAMILIES[name].shared, FAMILIES[name].per_state


def read_emission(header: Table, states: Mapping[str, Table]) -> Emission:
    """From tables that have the keys of `emission_keys`."""
    if (name := str(header["emission"]).lower()) == _SEVERAL:
        return _read_tracks(header.get("tracks"), states)
    family = FAMILIES[name]
    shared = {key: header[key] for key in family.shared if key in header}
    columns = {key: [state[key] for state in states.values()] for key in family.per_state}
    # Distributions are checked one by one, so that errors can name the state.
    places = [f"state {state!r}: probabilities" for state in states]
    if family is Categorical:
        if not isinstance(symbols := shared.get("symbols", []), list | str):
            raise ModelError('symbols must be a list, such as ["A", "C", "G", "T"]')
        require_room("probabilities", len(states) * len(symbols))
        names, rows = list(map(str, symbols)), zip(places, columns["probabilities"], strict=True)
        columns["probabilities"] = [distribution(*row, names, "symbol") for row in rows]
    elif family is DnaContext:
        columns["probabilities"] = list(map(_dna_rows, places, columns["probabilities"]))
    elif issubclass(family, Gaussian | GaussianMixture):
        means = checks.numbers("means", columns["means"])
        has_vectors = means.ndim > (2 if issubclass(family, GaussianMixture) else 1)
        require_room("covariance matrices", means.size * (means.shape[-1] if has_vectors else 1))
    try:
        return family(**columns, **shared)
    except TypeError:
        cause = f"the key {listing(family.shared)} is missing or has a wrong value"
        raise ModelError(cause) from None


def _read_tracks(headers: Any, states: Mapping[str, Table]) -> Independent:
    if not (_are_tables(headers) and 0 < len(headers) <= MAX_TRACKS):
        example = '[{ emission = "poisson" }, { emission = "gaussian" }]'
        raise ModelError(f"tracks must list 1 to {MAX_TRACKS} families, as in {example}")
    for name, state in states.items():
        if not _are_tables(state["tracks"]) or len(state["tracks"]) != len(headers):
            raise ModelError(f"state {name!r}: tracks must list {len(headers)} tables")
    tracks, numbers = [], 0
    for index, header in enumerate(headers):
        require_keys(header, ["emission"], header, f"track {index}: ")
        shared_keys, state_keys = emission_keys(header)
        require_keys(header, [], ["emission", *shared_keys], f"track {index}: ")
        tables = {name: state["tracks"][index] for name, state in states.items()}
        for name, table in tables.items():
            require_keys(table, state_keys, state_keys, f"state {name!r}, track {index}: ")
        tracks.append(track := read_emission(header, tables))
        numbers += track.parameter_count() * max(track.shape, default=1)
        require_room("tracks", numbers)
    return Independent(tracks)


def _are_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _dna_rows(name: str, value: Any) -> list[Floats]:
    """One row, a list of rows, or a table from each context to its row."""
    inner = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(inner, list) or not any(isinstance(row, list | dict) for row in inner):
        return [distribution(name, value, "ACGT", "base")]
    if isinstance(value, list):
        return [distribution(f"{name}[{i}]", row, "ACGT", "base") for i, row in enumerate(value)]
    words = _contexts(min(len(next(iter(value))), _LONGEST_CONTEXT))
    require_keys(value, words, words, f"{name}: ", "context")
    return [distribution(f"{name}.{word}", value[word], "ACGT", "base") for word in words]


def _contexts(order: int) -> list[str]:
    return list(map("".join, product("ACGT", repeat=order)))


def distribution(name: str, value: Any, columns: Collection[str], what: str) -> Floats:
    """A list in the order of `columns`, or a table by name in which zeros may be left out."""
    if isinstance(value, dict):
        if not columns:
            raise ModelError(f"{name} can only be given by name if the file lists its {what}s")
        require_keys(value, [], columns, f"{name}: ", what)
        value = [value.get(column, 0.0) for column in columns]
    row = checks.distributions(name, value, 1)
    if columns and len(row) != len(columns):
        raise ModelError(f"{name} has {len(row)} numbers for {len(columns)} {what}s")
    return row


def require_keys(
    table: Table, required: Collection[str], known: Collection[str], place: str, what: str = "key"
) -> None:
    if wrong := sorted(table.keys() - set(known)):
        raise ModelError(
            place + unknown(what, wrong[0][:100], islice(known, _SUGGESTED_FROM))[:200]
        )
    if absent := [key for key in required if key not in table]:
        raise ModelError(f"{place}the {what} {absent[0]!r} is missing")


def require_room(what: str, numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise ModelError(f"the {what} would hold more than the limit of {MAX_NUMBERS:,} numbers")
