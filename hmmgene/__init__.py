"""Genes and CpG islands from hidden Markov models, with posterior probabilities."""

from typing import TYPE_CHECKING, Any

from hmmgene._version import __version__
from hmmgene.errors import HmmgeneError, InputError, UsageError

if TYPE_CHECKING:
    from hmmgene.api import (
        GeneFinder,
        GeneResults,
        Results,
        find_cpg_islands,
        find_genes,
        find_segments,
        train,
    )

__all__ = [
    "GeneFinder",
    "GeneResults",
    "HmmgeneError",
    "InputError",
    "Results",
    "UsageError",
    "__version__",
    "find_cpg_islands",
    "find_genes",
    "find_segments",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import the library on first use, so that `hmmgene --help` need not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'hmmgene' has no attribute {name!r}")
    from hmmgene import api

    return globals().setdefault(name, getattr(api, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
