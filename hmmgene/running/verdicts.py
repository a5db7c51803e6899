"""What a sample's genes and contigs say about the quality of its assembly."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hmmgene.features import RnaGene

# MIMAG (Bowers et al. 2017) asks a high-quality genome for all three rRNAs, and for the tRNAs of
# at least 18 of the 20 amino acids.
_USUAL_RRNA_LENGTHS = {"5S": 120, "16S": 1500, "23S": 2900}
_LEAST_AMINO_ACIDS = 18
_CHARGED_WITH = {"fMet": "Met", "Ile2": "Ile"}
_NOT_AMONG_THE_TWENTY = {"Sec", "Pyl", "Xxx"}

# Decay leaves about one stop codon for every three frameshifts, whereas the errors of long reads
# are nearly all indels. So it is the frameshifts beyond that ratio that point to the assembly.
_FRAMESHIFTS_PER_STOP = 3
_MOST_EXCESS_PER_GENE = 0.025  # finished genomes reach 0.02
_LEAST_FRAMESHIFTS = 10  # fewer can be chance, however small the genome

_MOST_FOREIGN = 0.05  # of the bases; MIMAG's limit on the contamination of a high-quality genome


def mimag_rnas(genes: Iterable[RnaGene]) -> set[str]:
    """The rRNAs that are at least half there, such as "16S", and the tRNAs' amino acids."""
    found = set()
    for gene in genes:
        if gene.type == "tRNA":
            name = gene.product.removeprefix("tRNA-")
            found.add(_CHARGED_WITH.get(name, name))
        elif (name := gene.product.split()[0]) in _USUAL_RRNA_LENGTHS:
            is_whole = not (gene.partial_left or gene.partial_right)
            if is_whole or 2 * (gene.end - gene.start) >= _USUAL_RRNA_LENGTHS[name]:
                found.add(name)
    return found - _NOT_AMONG_THE_TWENTY


def mimag_verdict(found: set[str]) -> dict[str, Any]:
    """`found` is what `mimag_rnas` gives for the whole sample."""
    rrnas = [name for name in _USUAL_RRNA_LENGTHS if name in found]
    amino_acids = len(found) - len(rrnas)
    has_rnas = len(rrnas) == len(_USUAL_RRNA_LENGTHS) and amino_acids >= _LEAST_AMINO_ACIDS
    return {"has_rnas": has_rnas, "rrnas": rrnas, "trna_amino_acids": amino_acids}


def needs_polishing(counts: Mapping[str, int]) -> bool:
    """From the summary's counts: whether more genes are frameshifted than decay explains."""
    frameshifts = counts["frameshifts"]
    excess = frameshifts - _FRAMESHIFTS_PER_STOP * counts["internal_stops"]
    return frameshifts >= _LEAST_FRAMESHIFTS and excess > _MOST_EXCESS_PER_GENE * counts["genes"]


def foreign_kind(summary: Mapping[str, Any]) -> str:
    """The kind of contig that contaminates a sample."""
    return "prokaryote" if summary["mode"] == "eukaryote" else "eukaryote"


def assembly_warnings(summary: Mapping[str, Any]) -> Iterator[str]:
    """What should not wait until somebody opens the summary. A metagenome may hold any kind."""
    counts = summary["counts"]
    if summary.get("needs_polishing"):
        frameshifts = f"{counts['frameshifts']} frameshifts inside genes"
        yield f"{frameshifts} suggest that the assembly needs polishing"
    if summary.get("mode") in ("prokaryote", "eukaryote"):
        kind = foreign_kind(summary)
        foreign = summary["contig_kinds"].get(kind, {"bases": 0})["bases"]
        if foreign > _MOST_FOREIGN * counts["bases"]:
            share = f"{foreign / counts['bases']:.0%} of the bases"
            yield f"possible contamination: {share} are in contigs that look like a {kind}'s"
