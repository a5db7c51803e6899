"""TOML as text: reading it within bounded time and memory, and writing it."""

import json
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from hmmgene.errors import InputError

MAX_BYTES = 64_000_000
# tomllib's memory grows with the square of a key's parts, and by a kilobyte for each table.
MAX_KEY_PARTS = 8  # the deepest key of a model has five
MAX_TABLES = 600_000  # one for each context of the largest model that `train` makes

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
# An unclosed string ends with its line or the file, so that nothing is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+(?:"{3,5})?'
    r"|'''(?:[^']|'(?!''))*+(?:'{3,5})?"
    r'|"(?:[^"\\\n]|\\[^\n])*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"\.(?:[ \t]*+[\w-]++[ \t]*+\.){{{MAX_KEY_PARTS - 1}}}")
# Headers, and the parts of dotted keys, bar the one that every row of a DNA model begins with.
_HEADER = re.compile(r"^[ \t]*+\[\[?+[\w \t.-]++\]\]?+[ \t]*+$", re.MULTILINE)
_DOTTED_KEY = re.compile(
    r"(?<=[\n{,])[ \t]*+(?!probabilities\.\w++ *=)[\w-]++[ \t]*+\.[\w \t.-]++="
)


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    from hmmgene.io.text import open_text

    with open_text(path) as file:
        text = file.read(MAX_BYTES + 1).replace("\u00a0", " ")  # as pasted from a web page
    if text.startswith("PK\x03\x04"):
        raise InputError(path, "a model for `genes` or `cpg`, but an HMM in TOML is needed")
    if len(text) > MAX_BYTES:
        raise InputError(path, f"larger than the limit of {MAX_BYTES:,} bytes for a model file")
    _refuse_deep_tables(path, text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, str(error)) from None
    except RecursionError:
        raise InputError(path, "not a model file: it is nested too deeply") from None
    except ValueError:
        raise InputError(path, "not a model file: a number has thousands of digits") from None


def _refuse_deep_tables(path: str | PathLike[str], text: str) -> None:
    bare = _STRING_OR_COMMENT.sub(_placeholder, "\n" + text)
    if key := _LONG_KEY.search(bare):
        cause = f"not a model file: a key has more than {MAX_KEY_PARTS} dotted parts"
        raise InputError(path, cause, bare.count("\n", 0, key.start()))
    keys = (key[0] for pattern in (_HEADER, _DOTTED_KEY) for key in pattern.finditer(bare))
    if sum(max(key.count("."), 1) for key in keys) + bare.count("{") > MAX_TABLES:
        raise InputError(path, f"has more than the limit of {MAX_TABLES:,} tables")


def _placeholder(match: re.Match[str]) -> str:
    """What stands for a string or a comment, on as many lines."""
    return "" if match[0].startswith("#") else "s" + "\n" * match[0].count("\n")


def _syntax_error(path: str | PathLike[str], text: str, message: str) -> InputError:
    place = re.search(r" \(at line (\d+), column (\d+)\)$", message)
    if not place:
        return InputError(path, f"not valid TOML: {message}")
    line, column = map(int, place.groups())
    near = text.split("\n")[line - 1][max(column - 12, 0) : column + 12]
    cause = f"not valid TOML near {near!r}: {message[: place.start()].lower()}"
    if re.search(r"[ ,=\[]\.\d", near):
        cause += "; write 0.5, not .5"
    elif re.search("[+“”]|= *[a-zA-Z]", near):
        cause += '; names and text need plain quotes, as in "A+"'
    return InputError(path, cause, line)


def toml_lines(table: Mapping[str, Any]) -> list[str]:
    """A line for each key whose value is not None. Keys are written as they are."""
    return [f"{key} = {_value(value)}" for key, value in table.items() if value is not None]


def toml_key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else _value(name)


def _value(value: Any) -> str:
    """Apart from tables and one control character, JSON's values are TOML's too."""
    if isinstance(value, dict):
        lines = toml_lines({toml_key(key): inner for key, inner in value.items()})
        return "{ " + ", ".join(lines) + " }"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "[" + ", ".join(map(_value, value)) + "]"
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return json.dumps(plain, ensure_ascii=False).replace("\x7f", "\\u007f")
