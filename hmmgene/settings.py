"""Checked options from what users type: flags, cells of a sample sheet, or Python keywords."""

import dataclasses
import os
import re
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

from hmmgene.errors import UsageError
from hmmgene.options import GeneOptions

Options = TypeVar("Options")

_BOOLEANS = dict.fromkeys(["true", "yes", "y", "on", "1"], True)
_BOOLEANS |= dict.fromkeys(["false", "no", "n", "off", "0"], False)


def parse_options(kind: type[Options], values: Mapping[str, Any]) -> Options:
    """Values may be text. None and empty text leave the default."""
    types = option_types(kind) if values else {}
    parsed = {}
    for key, value in values.items():
        name = key.strip().lower().replace("-", "_").replace(" ", "_")
        if name not in types:
            raise UsageError(unknown("option", key, types))
        value = value.strip() if isinstance(value, str) else value
        if value not in (None, "") and not (name == "code" and str(value).lower() == "auto"):
            parsed[name] = _parse_value(name, types[name], value)
    options = kind(**parsed)
    if isinstance(options, GeneOptions):
        _check_gene_options(options)
    return options


def option_types(kind: Any) -> dict[str, Any]:
    """Each option's type, without the None that it may allow."""
    return {field.name: _without_none(field.type) for field in dataclasses.fields(kind)}


def as_json(options: Any) -> dict[str, Any]:
    values = dataclasses.asdict(options).items()
    return {name: str(value) if isinstance(value, Path) else value for name, value in values}


def split_list(value: str | Iterable[str]) -> list[str]:
    return re.findall(r"[^\s,;]+", value if isinstance(value, str) else ",".join(value))


def unknown(what: str, given: str, known: Iterable[str]) -> str:
    """A message that suggests the nearest known word."""
    import difflib

    choices = list(known)
    nearest = difflib.get_close_matches(given.lower(), choices, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {what} {given!r}; {advice}"


def parse_threads(threads: Any) -> int:
    """None stands for every CPU that this process may use."""
    from hmmgene.parallel import available_threads

    if threads is None:
        return available_threads()
    if (count := _parse_value("threads", int, threads)) < 1:
        raise UsageError("threads must be at least 1")
    return int(count)


def _without_none(kind: Any) -> Any:
    if typing.get_origin(kind) in (UnionType, typing.Union):
        return next(member for member in typing.get_args(kind) if member is not NoneType)
    return kind


def _parse_value(name: str, kind: Any, value: Any) -> Any:
    if typing.get_origin(kind) is Literal:
        if str(value).lower() not in typing.get_args(kind):
            raise UsageError(unknown(name, str(value), typing.get_args(kind)))
        return str(value).lower()
    parse, expected = _SPECIAL.get(name) or _PARSERS[typing.get_origin(kind) or kind]
    try:
        return parse(value)
    except (ValueError, TypeError, KeyError):
        raise UsageError(f"{name} must be {expected}, not {value!r}") from None


def _whole_number(value: Any) -> int:
    text = re.sub(r"\.0$", "", str(value))  # as a spreadsheet may save it
    if not 0 <= (number := int(text)) < 2**31:
        raise ValueError(value)
    return number


def _number(value: Any) -> float:
    if not 0 <= (number := float(str(value))) < float("inf"):
        raise ValueError(value)
    return number


def _probability(value: Any) -> float:
    if (number := _number(str(value).replace(",", "."))) > 1:
        raise ValueError(value)
    return number


def _codons(value: Any) -> tuple[str, ...]:
    codons = tuple(dict.fromkeys(word.upper().replace("U", "T") for word in split_list(value)))
    if not codons or not all(re.fullmatch("[ACGT]{3}", codon) for codon in codons):
        raise ValueError(value)
    return codons


_PARSERS: dict[Any, tuple[Any, str]] = {
    bool: (lambda value: _BOOLEANS[str(value).lower()], "true or false"),
    int: (_whole_number, "a whole number"),
    float: (_number, "a number that is not negative"),
    str: (str, "text"),
    Path: (lambda value: Path(os.path.expanduser(value)), "a path"),
    tuple: (lambda value: tuple(split_list(value)), "a list"),
}
_SPECIAL: dict[str, tuple[Any, str]] = {
    "code": (_whole_number, "auto or the number of an NCBI genetic code"),
    "threshold": (_probability, "a probability from 0 to 1"),
    "start_codons": (_codons, "a list of codons such as ATG,GTG"),
    "model": (os.path.expanduser, "a stored model's name or a path"),
}


def _check_gene_options(options: GeneOptions) -> None:
    if options.mode == "eukaryote":
        for name in ("circular", "alternatives"):
            if getattr(options, name):
                raise UsageError(f"{name} does not apply in eukaryote mode")
    elif options.hints:
        raise UsageError("hints apply in eukaryote mode only")
    if options.code is not None or options.start_codons:
        from hmmgene.genetic_codes import CODONS, genetic_code

        code = genetic_code(11 if options.code is None else options.code)
        for codon in options.start_codons or ():
            if code.is_stop[CODONS.index(codon)]:
                raise UsageError(f"{codon} is a stop codon in genetic code {code.number}")
