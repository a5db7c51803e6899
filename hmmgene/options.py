"""Each task's settings, declared once for the command, the sample sheet and the library."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


def option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


def training_option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help, "training": True})


@dataclass(frozen=True)
class GeneOptions:
    mode: Literal["prokaryote", "metagenome", "eukaryote"] = option(
        "prokaryote", "the kind of input"
    )
    model: str | None = option(None, "a stored model's name or a model file; default: self-train")
    code: int | None = option(None, "NCBI genetic code, or auto (the default)")
    circular: bool = option(False, "treat every contig as circular (not for eukaryotes)")
    mask: Path | None = option(None, "BED file of regions that no gene may cross")
    closed_ends: bool = option(False, "allow no partial genes at contig ends")
    min_length: int = option(90, "shortest complete gene in bases, stop codon included")
    start_codons: tuple[str, ...] | None = option(
        None, "start codons; default: those of ATG,GTG,TTG that the code allows (prokaryotes)"
    )
    stop_symbol: bool = option(True, "end each protein that has a stop codon with *")
    threshold: float = option(0.5, "probability that a gene needs (not for eukaryotes)")
    alternatives: bool = option(
        False, "also list other starts, and genes below the threshold (not for eukaryotes)"
    )
    hints: Path | None = option(None, "intron hints: junction BED or hints GFF (eukaryotes)")


@dataclass(frozen=True)
class CpgOptions:
    model: str | None = option(None, "a stored model's name or a model file; default: choose")
    threshold: float | None = option(None, "probability that a base needs; default: the model's")
    min_length: int = option(200, "shortest island in bases")


@dataclass(frozen=True)
class SegmentOptions:
    model: str | None = option(None, "a model file, or the name of an example model")
    decoding: Literal["posterior", "viterbi"] = option(
        "posterior", "each base's most probable label, or the most probable path"
    )
    states: int | None = training_option(
        None,
        "hidden states (default: 2), or with an annotation, states for each label (default: 1)",
    )
    order: int | None = training_option(None, "earlier bases that a base depends on (default: 2)")
    iterations: int = training_option(100, "most rounds of Baum-Welch")
    restarts: int = training_option(0, "further random starting points")
    seed: int = training_option(0, "for the random starting points")
