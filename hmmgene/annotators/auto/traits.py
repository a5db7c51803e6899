"""What the network that tells prokaryotes from eukaryotes sees of each contig.

Every trait is the same on either strand.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.auto import sketch
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, C, G
from hmmgene.sequence.genetic_codes import (
    AMINO_ACIDS,
    CODONS,
    UNKNOWN_CODON,
    genetic_code,
    residue_table,
)
from hmmgene.sequence.strands import Strands, both_strands

# Tandem repeats are far commoner in eukaryotes. Each pair is a period, and the number of
# consecutive bases that must equal the base one period earlier.
_REPEATS = ((1, 4), (1, 7), (1, 10), (2, 5), (2, 10), (3, 5), (3, 10), (6, 9))
_SHARES_OF_GENES = {
    "adenine_at_minus_3": sketch.ADENINE_AT_MINUS_3,
    "donors": sketch.DONORS,
    "branch_points": sketch.BRANCH_POINTS,
}
_STRONG_BASES = np.array([sum(base in "CG" for base in codon) for codon in CODONS], np.float32)


class Tables(NamedTuple):
    codon_scores: Weights  # (GC classes, 65): log-odds of coding against random sequence
    peptide_scores: Weights  # log-odds of three residues in eukaryotes against prokaryotes


class Windows(NamedTuple):
    """Stretches that stand for their contigs, laid out on both strands."""

    strands: Strands
    owners: Indices  # each window's contig, ascending
    contigs: int


def spread_windows(bases: Bases, starts: Indices, ends: Indices, most: int | Indices) -> Windows:
    """Up to `most` windows, evenly spaced, for each contig `bases[starts[i] : ends[i]]`."""
    lengths = ends - starts
    counts = np.minimum(-(-lengths // sketch.LONGEST_WINDOW), most)
    owners = np.repeat(np.arange(len(lengths)), counts)
    ranks = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    share = (lengths / counts)[owners]
    half_width = np.minimum(share, sketch.LONGEST_WINDOW) / 2
    centres = starts[owners] + (ranks + 0.5) * share
    lefts, rights = (np.rint(centres + side * half_width).astype(np.int64) for side in (-1, 1))
    return Windows(both_strands(bases, lefts, rights, sketch.PADDING), owners, len(lengths))


def contig_traits(windows: Windows, tables: Tables) -> dict[str, Weights]:
    """Named traits, each with one value for each contig."""
    strands, owners = windows.strands, windows.owners
    base_counts = np.empty((2, len(owners)), np.int64)  # known bases, and G or C
    repeats = np.zeros((windows.contigs, len(_REPEATS)), np.float32)
    _tally_bases(strands, owners, np.array(_REPEATS), base_counts, repeats)
    tallies = np.zeros((windows.contigs, sketch.TALLIES), np.float32)
    gc_classes = np.searchsorted(sketch.GC_CLASS_EDGES, (base_counts[1] + 1) / (base_counts[0] + 2))
    sketch.tally_genes(strands, owners, gc_classes, *tables, residue_table(1), tallies)

    known, strong = (np.bincount(owners, row, windows.contigs) for row in base_counts)
    kilobases = (known + 1) / 1000
    traits = {"log_length": np.log(kilobases), "gc": (strong + 1) / (known + 2)}
    for column, (period, run) in enumerate(_REPEATS):
        traits[f"repeats_of_{period}_over_{run}"] = np.sqrt(repeats[:, column] / kilobases)
    # Prokaryotes' gaps between genes are richer in A and T than their genes by a steady amount.
    usage = tallies[:, sketch.CODON_USAGE : sketch.CODON_USAGE + UNKNOWN_CODON]
    strong_in_genes, in_genes = (usage * _STRONG_BASES).sum(axis=1), tallies[:, sketch.CODING_BASES]
    surplus = strong - strong_in_genes - traits["gc"] * (known - in_genes)
    traits["gc_surplus_between_genes"] = surplus / (np.maximum(known - in_genes, 0) + 200)
    return traits | _gene_traits(tallies, kilobases)


def _gene_traits(tallies: Weights, kilobases: NDArray[Any]) -> dict[str, Weights]:
    codons = tallies[:, sketch.CODING_BASES] / 3 + 50  # the 50 steady the shares of few codons
    traits = {
        "genes_per_kb": tallies[:, sketch.GENES] / kilobases,
        "coding_share": tallies[:, sketch.CODING_BASES] / 1000 / kilobases,
        "score_per_codon": tallies[:, sketch.CODING_SCORE] / codons,
        "peptide_score": tallies[:, sketch.PEPTIDE_SCORE] / codons,
        "repeated_residues": tallies[:, sketch.REPEATED_RESIDUES] / codons,
    }
    for name, column in _SHARES_OF_GENES.items():
        traits[name] = tallies[:, column] / (tallies[:, sketch.GENES] + 2)
    histograms = {
        "length": (sketch.LENGTHS, sketch.START_TYPES),
        "start_type": (sketch.START_TYPES, sketch.MOTIF_LENGTHS),
        "motif_length": (sketch.MOTIF_LENGTHS, sketch.STOP_TYPES),
        "stop_type": (sketch.STOP_TYPES, sketch.OVERRUNS),
        "overrun": (sketch.OVERRUNS, sketch.TANDEM_GAPS),
        "gap": (sketch.TANDEM_GAPS, sketch.CODON_USAGE),
    }
    for name, (first, last) in histograms.items():
        counts = tallies[:, first:last]
        shares = counts / (counts.sum(axis=1, keepdims=True) + 2)
        traits |= {f"{name}_{index}": column for index, column in enumerate(shares.T)}
    usage = tallies[:, sketch.CODON_USAGE : sketch.CODON_USAGE + UNKNOWN_CODON]
    for name, members in _codon_groups().items():
        # Against equal use of all codons, so that a contig without genes gets zeros.
        expected = len(members) / UNKNOWN_CODON
        traits[name] = np.log((usage[:, members].sum(axis=1) + 50 * expected) / codons / expected)
    return traits


@functools.cache
def _codon_groups() -> dict[str, list[int]]:
    """The codons of each amino acid, and those with each third base."""
    residues = genetic_code(1).residues
    groups = {
        f"residue_{letter}": [codon for codon, own in enumerate(residues) if own == letter]
        for letter in AMINO_ACIDS
    }
    for base in "ACGT":
        groups[f"third_{base}"] = [index for index, codon in enumerate(CODONS) if codon[2] == base]
    return groups


@functools.cache
def trait_names() -> tuple[str, ...]:
    """Taken from the traits of no contig at all, so that they are written only once."""
    nothing = np.zeros(0, np.int64)
    windows = spread_windows(np.zeros(0, np.uint8), nothing, nothing, 1)
    tables = Tables(np.zeros((0, 0), np.float32), np.zeros(0, np.float32))
    return tuple(contig_traits(windows, tables))


@kernel
def _tally_bases(
    strands: Strands,
    owners: Indices,
    kinds: Indices,
    base_counts: Indices,
    repeats: Weights,
) -> None:
    is_repeat = np.empty(sketch.LONGEST_WINDOW + 2, np.uint8)
    for window, owner in enumerate(owners):
        first, last = strands.starts[window], strands.ends[window]
        bases = strands.bases[first:last]
        known = strong = np.int32(0)
        for index in range(len(bases)):
            known += np.int32(bases[index] != UNKNOWN)
            strong += np.int32((bases[index] == C) | (bases[index] == G))
        base_counts[0, window], base_counts[1, window] = known, strong
        for kind in range(len(kinds)):
            period, run = kinds[kind, 0], kinds[kind, 1]
            for index in range(len(bases)):
                is_repeat[index] = bases[index] != UNKNOWN
            # One pass for each base of the run lets the compiler use vectors.
            for offset in range(run):
                here, ahead = (
                    strands.bases[first + offset :],
                    strands.bases[first + offset + period :],
                )
                for index in range(len(bases)):
                    is_repeat[index] &= here[index] == ahead[index]
            total = np.int32(0)
            for index in range(len(bases)):
                total += np.int32(is_repeat[index])
            repeats[owner, kind] += total
