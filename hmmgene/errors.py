"""Exceptions whose one-line message is meant for the user."""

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
