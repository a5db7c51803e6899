"""Checked options from what users type: flags, cells of a sample sheet, or Python keywords."""

import dataclasses
import os
import re
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar

from hmmgene.errors import UsageError, unknown
from hmmgene.options import (
    FEATURE_KINDS,
    GENES,
    CpgOptions,
    GeneOptions,
    changed_options,
    does_not_apply,
    idle_options,
)

Options = TypeVar("Options")

_BOOLEANS = dict.fromkeys(["true", "yes", "y", "on", "1"], True)
_BOOLEANS |= dict.fromkeys(["false", "no", "n", "off", "0"], False)


def parse_options(kind: type[Options], values: Mapping[str, Any], use: str = "") -> Options:
    """Values may be text. None and empty text leave the default.

    An option that would have no effect in `use` is refused. By default the use is annotating,
    in the mode that the values name.
    """
    if not values:
        return kind()
    types = option_types(kind)
    parsed = {}
    for key, value in values.items():
        name = key.strip().lower().replace("-", "_").replace(" ", "_")
        value = value.strip() if isinstance(value, str) else value
        if name == "no_stop_symbol" and "stop_symbol" in types:  # as the flag is spelt
            name = "stop_symbol"
            value = None if value in (None, "") else not _parse_value(key, bool, value)
        if name not in types:
            raise UsageError(unknown("option", key, types))
        if not _leaves_default(name, value):
            parsed[name] = _parse_value(name, types[name], value)
    options = kind(**parsed)
    use = use or _annotating_use(options)
    for name in idle_options(options, use):
        raise UsageError(does_not_apply(name, use))
    if isinstance(options, GeneOptions):
        _check_gene_options(options)
    elif isinstance(options, CpgOptions) and options.definition != "model":
        for name in set(changed_options(options)) - {"definition"}:
            cause = f"the definition {options.definition} is a fixed rule"
            raise UsageError(f"the option {name} does not apply, since {cause}")
    return options


def options_for(kind: Any, *uses: str) -> "list[dataclasses.Field[Any]]":
    """The options that have an effect in at least one of these uses."""
    return [field for field in dataclasses.fields(kind) if set(uses) & set(field.metadata["uses"])]


def annotating_options(kind: Any) -> "list[dataclasses.Field[Any]]":
    """The options of the command that annotates, as opposed to those of training alone."""
    return options_for(kind, *GENES, "cpg", "segment")


def option_types(kind: Any) -> dict[str, Any]:
    """Each option's type, without the None that it may allow."""
    return {field.name: _without_none(field.type) for field in dataclasses.fields(kind)}


def as_json(options: Any) -> dict[str, Any]:
    return {name: _plain(value) for name, value in vars(options).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value] or None
    return str(value) if isinstance(value, Path) else value


def split_list(value: str | Iterable[str]) -> list[str]:
    return re.findall(r"[^\s,;]+", value if isinstance(value, str) else ",".join(value))


def parse_threads(threads: Any) -> int:
    """None stands for every CPU that this process may use."""
    from hmmgene.compute.threads import available_threads

    if threads is None:
        return available_threads()
    if (count := _parse_value("threads", int, threads)) < 1:
        raise UsageError("threads must be at least 1")
    return int(count)


def _leaves_default(name: str, value: Any) -> bool:
    return value in (None, "") or (name == "code" and str(value).lower() == "auto")


def _annotating_use(options: Any) -> str:
    if isinstance(options, GeneOptions):
        return options.mode
    return "cpg" if isinstance(options, CpgOptions) else "segment"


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


def _paths(value: Any) -> tuple[Path, ...]:
    """A list of paths, or text in which semicolons separate them."""
    if isinstance(value, str):
        value = [name.strip() for name in value.split(";") if name.strip()]
    elif isinstance(value, os.PathLike):
        value = [value]
    return tuple(dict.fromkeys(Path(os.path.expanduser(name)) for name in value))


def _feature_kinds(value: Any) -> tuple[str, ...]:
    words = {word.lower() for word in split_list(value)}
    if not words or not words <= set(FEATURE_KINDS):
        raise ValueError(value)
    return tuple(kind for kind in FEATURE_KINDS if kind in words)


def _locus_tag_prefix(value: Any) -> str:
    """The word auto stands for a prefix that is made from the sample."""
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]{0,19}", prefix := str(value).removesuffix("_")):
        raise ValueError(value)
    return prefix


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
    "hints": (_paths, "a path or a list of paths"),
    "features": (_feature_kinds, f"some of {','.join(FEATURE_KINDS)}"),
    "locus_tag": (_locus_tag_prefix, "up to 20 letters and digits, beginning with a letter"),
    "model": (os.path.expanduser, "a stored model's name or a path"),
}


def _check_gene_options(options: GeneOptions) -> None:
    if options.mode == "eukaryote" and options.features not in (None, ("cds",)):
        raise UsageError("only the feature cds applies in eukaryote mode")
    if options.code is not None or options.start_codons:
        from hmmgene.sequence.genetic_codes import CODONS, genetic_code

        code = genetic_code(11 if options.code is None else options.code)
        for codon in options.start_codons or ():
            if code.is_stop[CODONS.index(codon)]:
                raise UsageError(f"{codon} is a stop codon in genetic code {code.number}")
