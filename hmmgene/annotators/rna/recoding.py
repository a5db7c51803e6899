"""Whether a sample has the tRNAs that read a stop codon as selenocysteine or pyrrolysine.

This is asked of a whole sample before any gene is called, so it has to be far quicker than the
search for all tRNAs. It folds only the stretches around anticodon arms that could read TGA or TAG.
"""

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.rna.finder import likely
from hmmgene.annotators.rna.model import stored_model
from hmmgene.annotators.rna.trna.genes import find_trnas
from hmmgene.annotators.rna.trna.grammar import ARM_LENGTH, STEM_PAIRS, pairing
from hmmgene.annotators.rna.words import find_words
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs, T, encode, reverse_complement
from hmmgene.sequence.layout import lay_out

_LOOPS = "CTTCAA", "CTTCAG", "TTTCAA", "CTCTAA", "CTCTAG"  # bases 32 to 37
_LOOP_LENGTH = 6
_LEAST_PAIRING = 6  # of the anticodon stem's 10 points
_BEFORE_ARM, _AFTER_ARM = 36, 60  # the most that these tRNAs have, with a little to spare
_WINDOW = _BEFORE_ARM + ARM_LENGTH + _AFTER_ARM


def _loop_strands() -> NDArray[np.int8]:
    """For each word of _LOOP_LENGTH bases: the strand on which it is such a loop, or 0."""
    strands = np.zeros((4,) * _LOOP_LENGTH, np.int8)
    for loop in map(encode, _LOOPS):
        strands[tuple(loop)], strands[tuple(reverse_complement(loop))] = 1, -1
    return strands.ravel()


_STRANDS = _loop_strands()


def recoded_amino_acids(contigs: Contigs, *, circular: bool = False) -> set[str]:
    """Which of "Sec" and "Pyl" these contigs have a tRNA for."""
    bases = _windows(contigs.bases, contigs.offsets, contigs.circular | circular)
    if not len(bases):
        return set()
    offsets = np.arange(0, len(bases) + 1, _WINDOW)
    names = [""] * (len(offsets) - 1)
    layout = lay_out(Contigs(names, names, bases, offsets, np.zeros(len(names), np.bool_)))
    model = stored_model()
    t_loops, _ = find_words(layout.bases, layout.starts, layout.ends, model.words)
    trnas = find_trnas(layout.bases, t_loops, model.trna, model.isotypes)
    products = {trna.product for trna, _ in likely(trnas, layout, model)}
    return {name for name in ("Sec", "Pyl") if f"tRNA-{name}" in products}


@kernel
def _windows(bases: Bases, offsets: Indices, circular: Flags) -> Bases:
    """A window around each such anticodon arm, on the arm's own strand, laid end to end."""
    # Only a sequence that consists of little but these arms could fill this.
    windows, used = np.empty(2 * len(bases) + 8 * _WINDOW, np.uint8), 0
    for contig in range(len(circular)):
        first, length = offsets[contig], offsets[contig + 1] - offsets[contig]
        overlap = min(_LOOP_LENGTH - 1, length) if circular[contig] else 0
        word = 0
        for position in range(length - overlap, length):
            word = 4 * word + (bases[first + position] & 3)
        for position in range(length):
            word = (4 * word + (bases[np.uint64(first + position)] & 3)) & (len(_STRANDS) - 1)
            strand = _STRANDS[np.uint64(word)]
            if strand == 0 or used + _WINDOW > len(windows):
                continue
            loop_start = position + 1 - _LOOP_LENGTH if strand > 0 else position
            window_start = loop_start - strand * (STEM_PAIRS + _BEFORE_ARM)
            # The arm is copied first, because few pair well enough to need the rest.
            for start, end in ((_BEFORE_ARM, _BEFORE_ARM + ARM_LENGTH), (0, _WINDOW)):
                for offset in range(start, end):
                    source = window_start + strand * offset
                    if not 0 <= source < length and circular[contig]:
                        source %= length
                    base = bases[first + source] if 0 <= source < length else UNKNOWN
                    windows[used + offset] = base if strand > 0 or base == UNKNOWN else T - base
                arm = used + _BEFORE_ARM
                if pairing(windows, arm, arm + ARM_LENGTH, STEM_PAIRS) < _LEAST_PAIRING:
                    break
            else:
                used += _WINDOW
    return windows[:used]
