"""Each task's settings, declared once for the command, the sample sheet and the library.

An option also declares its uses: the modes and kinds of training in which it has an effect.
The flags of each command, and the refusal of an option that would be ignored, follow from that.
"""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

# The uses of `hmmgene genes`. In auto mode, an option acts on the contigs of the kind it is for.
PROKARYOTES = ("auto", "prokaryote", "metagenome")
EUKARYOTES = ("auto", "eukaryote")
GENES = ("auto", "prokaryote", "metagenome", "eukaryote")
GENE_TRAINING = ("train prokaryote", "train eukaryote")

FEATURE_KINDS = ("cds", "trna", "rrna", "tmrna", "crispr")


def option(default: Any, help: str, *uses: str) -> Any:
    return field(default=default, metadata={"help": help, "uses": uses})


@dataclass(frozen=True)
class GeneOptions:
    mode: Literal["auto", "prokaryote", "metagenome", "eukaryote"] = option(
        "auto", "the kind of input; auto decides for the sample and for each contig", *GENES
    )
    model: str | None = option(
        None,
        "a stored model's name or a model file; default: self-train",
        *GENES,
        *GENE_TRAINING,
    )
    code: int | None = option(
        None, "NCBI genetic code, or auto (the default)", *GENES, *GENE_TRAINING
    )
    features: tuple[str, ...] | None = option(
        None, f"some of {','.join(FEATURE_KINDS)}; default: all that apply", *GENES
    )
    circular: bool = option(
        False, "treat every contig as circular", *PROKARYOTES, "train prokaryote"
    )
    mask: Path | None = option(
        None, "BED file of regions that no coding sequence may cross", *GENES, *GENE_TRAINING
    )
    closed_ends: bool = option(False, "allow no partial genes at contig ends", *GENES)
    min_length: int = option(90, "shortest complete gene in bases, stop codon included", *GENES)
    start_codons: tuple[str, ...] | None = option(
        None,
        "start codons; default: those of ATG,GTG,TTG that the code allows",
        *PROKARYOTES,
        "train prokaryote",
    )
    stop_symbol: bool = option(True, "end each protein that has a stop codon with *", *GENES)
    threshold: float | None = option(
        None, "probability that a gene needs; default: the finder's own", *GENES
    )
    alternatives: bool = option(
        False, "also list other starts, and genes below the threshold", *PROKARYOTES
    )
    hints: tuple[Path, ...] = option(
        (),
        "evidence: BAM, STAR's SJ.out.tab, junction BED, StringTie's GTF, miniprot's GFF, or "
        "AUGUSTUS or ProtHint hints; may be repeated",
        *EUKARYOTES,
        "train eukaryote",
    )
    locus_tag: str | None = option(
        None, "prefix of locus tags, or auto; they then name the genes in every file", *GENES
    )
    organism: str | None = option(None, "the organism's name, for GenBank, EMBL and NCBI", *GENES)


@dataclass(frozen=True)
class CpgOptions:
    definition: Literal["model", "ucsc", "gardiner-garden", "takai-jones"] = option(
        "model", "a trained model, or a published rule", "cpg"
    )
    model: str | None = option(
        None, "a stored model's name or a model file; default: choose", "cpg"
    )
    threshold: float | None = option(
        None, "probability that a base needs; default: the model's", "cpg", "train cpg"
    )
    min_length: int = option(200, "shortest island in bases", "cpg")


@dataclass(frozen=True)
class SegmentOptions:
    model: str | None = option(
        None, "a model file, or the name of an example model", "segment", "train segment"
    )
    decoding: Literal["posterior", "viterbi"] = option(
        "posterior", "each base's most probable label, or the most probable path", "segment"
    )
    states: int | None = option(
        None,
        "hidden states (default: 2), or with an annotation, states for each label (default: 1)",
        "train segment",
    )
    order: int | None = option(
        None, "earlier bases that a base depends on (default: 2)", "train segment"
    )
    bin_size: int | None = option(
        None,
        "for a track: average it over bins of this many bases, or 0 to take each row as it is "
        "(default: choose)",
        "train segment",
    )
    iterations: int = option(100, "most rounds of Baum-Welch", "train segment")
    restarts: int = option(0, "further random starting points", "train segment")
    seed: int = option(0, "for the random starting points", "train segment")


Options = GeneOptions | CpgOptions | SegmentOptions


def changed_options(options: Any) -> list[str]:
    """The names of those that differ from their defaults, other than the mode."""
    names = (each.name for each in fields(options) if getattr(options, each.name) != each.default)
    return [name for name in names if name != "mode"]


def idle_options(options: Any, use: str) -> list[str]:
    """The names of those that were given, and that would have no effect in this use."""
    declared = options.__dataclass_fields__
    return [name for name in changed_options(options) if use not in declared[name].metadata["uses"]]


def does_not_apply(name: str, use: str) -> str:
    mode = use.removeprefix("train ")
    return f"the option {name} does not apply {'' if mode == use else 'to training '}in {mode} mode"
