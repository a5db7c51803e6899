"""Exceptions whose one-line message is meant for the user."""

from collections.abc import Iterable
from os import PathLike


class HmmgeneError(ValueError):
    """Something that the user gave us cannot be used."""


class UsageError(HmmgeneError):
    """Options that are invalid or contradict each other."""


class InputError(HmmgeneError):
    """A fault in one input, reported as `source:line: cause`."""

    def __init__(self, source: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(source, cause, line)
        self.source, self.cause, self.line = source, cause, line

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}:{self.line}"
        return f"{place}: {self.cause}"


def unknown(what: str, given: str, known: Iterable[str]) -> str:
    """A message that suggests the nearest known word."""
    import difflib

    choices = list(known)
    nearest = difflib.get_close_matches(given.lower(), choices, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {what} {given!r}; {advice}"
