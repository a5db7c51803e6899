"""The workflow's configuration and the sample sheet's columns, checked against `schemas/`."""

import contextlib
import datetime
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jsonschema import Draft202012Validator

from hmmgene.errors import UsageError, unknown
from hmmgene.running.settings import annotating_options
from hmmgene.running.tasks import TASKS
from hmmgene.workflow.sheet import key_name

TASK_COLUMNS = {
    name: [field.name for field in annotating_options(task.options)] + ["reference", "outputs"]
    for name, task in TASKS.items()
}
TASK_COLUMNS["genes"].append("no_stop_symbol")  # as the flag is spelt
OPTIONAL_COLUMNS = sorted(
    {"tasks", "threads"}
    | {column for columns in TASK_COLUMNS.values() for column in columns}
    | {f"{task}_{column}" for task, columns in TASK_COLUMNS.items() for column in columns}
)
_NUMBERS = ("batch_above", "batch_minutes", "scatter_megabases", "cluster_threads")
_PATHS = ("samples", "results")

Cell = str | tuple[str, ...]  # only hints are a list, as a path may hold any separator


class Config(NamedTuple):
    samples: str | dict[str, dict[str, Cell]]  # a path, or each sample's cells by its name
    results: str
    models: dict[str, dict[str, Any]]
    batch_above: int
    batch_minutes: float
    scatter_megabases: float | str
    cluster_threads: int
    defaults: dict[str, Cell]  # for the sheet's optional columns


def read_config(given: Mapping[Any, Any]) -> Config:
    """Defaults are filled in here, since Snakemake's own would be lost in a module."""
    keys = schema("config").schema["properties"]
    values = {key: rules["default"] for key, rules in keys.items() if "default" in rules}
    for typed, value in given.items():
        key = key_name(str(typed))
        if key not in keys and key not in OPTIONAL_COLUMNS:
            raise UsageError(unknown("key", str(typed), [*keys, *OPTIONAL_COLUMNS]))
        if value not in (None, ""):
            values[key] = _unquoted(value) if key in _NUMBERS else value
    for key in _PATHS:  # YAML reads a folder such as 2024 as a number, and 2024-05-01 as a date
        if type(values.get(key)) in (int, float, datetime.date) or isinstance(
            values.get(key), Path
        ):
            values[key] = str(values[key])
    check("config", values)
    if isinstance(values["samples"], Mapping):
        values["samples"] = {str(name): _row(row) for name, row in values["samples"].items()}
    values["results"] = str(Path(values["results"]).expanduser())
    defaults = {key: _cell(key, values[key]) for key in OPTIONAL_COLUMNS if key in values}
    return Config(**{key: values.get(key, defaults) for key in Config._fields})


@functools.cache
def schema(name: str) -> Any:
    path = Path(__file__).parent / "schemas" / f"{name}.schema.yaml"
    return Draft202012Validator(yaml.safe_load(path.read_text()))


def check(name: str, values: Mapping[str, Any]) -> None:
    """Raise the first breach of a schema, in the words of its descriptions."""
    for error in schema(name).iter_errors(values):
        if not error.path:
            missing = next(key for key in error.validator_value if key not in values)
            raise UsageError(f"no value for {missing}")
        key = ".".join(map(str, error.path))
        raise UsageError(f"{key} must be {error.schema['description']}, not {error.instance!r}")


def _unquoted(number: Any) -> Any:
    with contextlib.suppress(ValueError, TypeError):
        number = float(number)
        return int(number) if number.is_integer() else number
    return number


def _row(given: Any) -> dict[str, Cell]:
    """A sample of the configuration: its path, or a mapping with the columns of a sheet."""
    row = {}
    for typed, value in given.items() if isinstance(given, Mapping) else [("fasta", given)]:
        key = key_name(str(typed))
        if key not in ("fasta", *OPTIONAL_COLUMNS):
            raise UsageError(unknown("key", str(typed), ["fasta", *OPTIONAL_COLUMNS]))
        if value not in (None, ""):
            row[key] = _cell(key, value)
    return row


def _cell(key: str, value: Any) -> Cell:
    if isinstance(value, Mapping):
        raise UsageError(f"{key} must be a value or a list, not a mapping")
    if not isinstance(value, list | tuple):
        return str(value)
    return tuple(map(str, value)) if key.endswith("hints") else ",".join(map(str, value))
