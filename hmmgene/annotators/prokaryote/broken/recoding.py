"""Breaks that the ribosome passes: selenocysteine, pyrrolysine, and release factor 2."""

import functools
import re
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken.frames import (
    UNCALLED,
    Calls,
    Record,
    ScoredDna,
    call_at,
    frame_first,
    frame_stop,
    piece_bounds,
    role,
)
from hmmgene.annotators.prokaryote.broken.joins import (
    JOIN,
    STOP,
    Frame,
    Joins,
    describe,
    score_starts,
)
from hmmgene.annotators.prokaryote.candidates.orfs import START_CODON, STOP_CODON
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.annotators.prokaryote.scoring.starts import StartTables
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.dna import decode
from hmmgene.sequence.genetic_codes import AMINO_ACIDS, CODONS, GeneticCode

AminoAcid = Literal["Sec", "Pyl"]
# The codon of each, and its letter in a protein.
RECODED: dict[AminoAcid, tuple[str, str]] = {"Sec": ("TGA", "U"), "Pyl": ("TAG", "O")}
SKIPPED_BASE = 1  # the `width` of a programmed frameshift, which costs no codon

LETTERS = f"{AMINO_ACIDS}X*"
CONTEXT_REACH = 10  # residues on each side of the recoded one
CONTEXT_WIDTH = 2 * CONTEXT_REACH + 1
LEAST_CONTEXT_SCORE = 46  # in BLOSUM62's half bits; chance reaches it once in dozens of genomes

# Most selenoproteins outside the known families are like thioredoxin, with an early active site.
_LATEST_REDOX_SITE = 360  # bases from the start

# Release factor 2 reads stop codons with SPF, and frees the peptide with GGQ.
_RELEASE_FACTOR_2 = re.compile("S[PA][FY].{30,60}GGQ")
# Its gene slips forward from CTT to TTT at a stop codon, a few bases after a run of purines like
# the Shine-Dalgarno site (Baranov, Gesteland and Atkins 2002).
_SLIPPERY_CODONS = CODONS.index("CTT"), CODONS.index("TTT")
_PURINES_BEFORE_SITE = re.compile("(GGGG|GGAG|AGGA|GAGG|AGGG).{1,7}$")
_LEADER_LENGTH = 12  # bases that this pattern may span
_SITE_REACH = 150  # bases after the called start in which the site may still lie
_MOST_SITES = 2  # for one gene


def read_through(
    dna: ScoredDna,
    calls: Calls,
    scorer: Scorer,
    amino_acid: AminoAcid,
    contexts: NDArray[np.int8],
) -> Joins:
    """Joins across those stops of called genes that lie as in a known family's proteins.

    `contexts` holds the score of each of LETTERS, as (family, CONTEXT_WIDTH, letter).
    """
    codon = CODONS.index(RECODED[amino_acid][0])
    if not scorer.code.is_stop[codon]:
        return np.empty(0, JOIN)
    return _read_through(dna, calls, codon, _letters(scorer.code), contexts, scorer.starts)


@functools.cache
def _letters(code: GeneticCode) -> NDArray[np.uint8]:
    return np.array([LETTERS.index(residue) for residue in code.residues], np.uint8)


@kernel
def _read_through(
    dna: ScoredDna,
    calls: Calls,
    codon: int,
    letters: NDArray[np.uint8],
    contexts: NDArray[np.int8],
    tables: StartTables,
) -> Joins:
    joins, count = np.empty(2 * len(calls), JOIN), 0
    for anchor, gene in enumerate(calls):
        first, last = piece_bounds(dna, gene.piece, gene.start)
        for stop in (frame_first(dna, gene.start, first) - 3, gene.stop):
            if dna.codons[stop] != codon:
                continue
            if _context_score(dna, stop, letters, contexts) < LEAST_CONTEXT_SCORE:
                continue
            end = frame_stop(dna, stop + 3, last)
            upstream = Frame(call_at(calls, stop, anchor), frame_first(dna, stop, first), stop)
            downstream = Frame(call_at(calls, end, anchor), stop + 3, end)
            count += _fill(dna, calls, upstream, downstream, STOP, stop, joins[count])
    score_starts(dna, calls, tables, joins[:count])
    return joins[:count]


@inline
def _context_score(
    dna: ScoredDna, stop: int, letters: NDArray[np.uint8], contexts: NDArray[np.int8]
) -> int:
    """The best alignment without gaps through the stop codon, to any family."""
    best = 0
    for family in range(len(contexts)):
        total = 0
        for step in (-1, 1):
            score = side_best = 0
            for distance in range(1, CONTEXT_REACH + 1):
                letter = letters[dna.codons[np.uint64(stop + 3 * step * distance)]]
                score += contexts[family, np.uint64(CONTEXT_REACH + step * distance), letter]
                side_best = max(side_best, score)
            total += side_best
        best = max(best, total)
    return best


@inline
def _fill(
    dna: ScoredDna,
    calls: Calls,
    upstream: Frame,
    downstream: Frame,
    width: int,
    position: int,
    join: Record,
) -> bool:
    """Fill `join` in, and say whether its gene has a start."""
    describe(join, upstream, downstream, width)
    join.position, join.start, join.gain = position, upstream.first, 0.0
    if upstream.call != UNCALLED:
        join.start = calls[upstream.call].start
        return join.start < position
    while join.start < position and role(dna, join.start) != START_CODON:
        join.start += 3
    if join.start == position and role(dna, upstream.first - 3) != STOP_CODON:
        join.start = upstream.first  # the gene begins outside the piece
    return join.start < position


def has_redox_site(dna: ScoredDna, code: GeneticCode, start: int, stop: int) -> bool:
    """Whether a stop codon early in a gene lies three codons from a cysteine: CxxU or UxxC."""
    residues = [code.residues[dna.codons[stop + offset]] for offset in (-9, 9)]
    return "C" in residues and stop - start <= _LATEST_REDOX_SITE


def is_release_factor(dna: ScoredDna, code: GeneticCode, join: Record) -> bool:
    """Whether one of the `slippery_sites` is that of release factor 2."""
    site = join["position"] - 3
    if not _PURINES_BEFORE_SITE.search(decode(dna.bases[site - _LEADER_LENGTH : site])):
        return False
    protein = code.translate(dna.bases[join["position"] + SKIPPED_BASE : join["stop"]])
    return bool(_RELEASE_FACTOR_2.search(protein))


@kernel
def slippery_sites(dna: ScoredDna, calls: Calls) -> Joins:
    """Joins into called genes, from a stop codon whose first base the ribosome could skip."""
    joins, count = np.empty(_MOST_SITES * len(calls), JOIN), 0
    for anchor, gene in enumerate(calls):
        first, _ = piece_bounds(dna, gene.piece, gene.start)
        downstream = Frame(anchor, frame_first(dna, gene.start, first), gene.stop)
        last, most = min(gene.start + _SITE_REACH, gene.stop), count + _MOST_SITES
        for stop in range(downstream.first - SKIPPED_BASE, last, 3):
            is_site = (dna.codons[stop - 3] in _SLIPPERY_CODONS) & (role(dna, stop) == STOP_CODON)
            if is_site and count < most:
                upstream = Frame(call_at(calls, stop, anchor), frame_first(dna, stop, first), stop)
                count += _fill(dna, calls, upstream, downstream, SKIPPED_BASE, stop, joins[count])
    return joins[:count]
