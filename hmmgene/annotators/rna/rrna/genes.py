"""Joining local alignments into rRNA genes, across introns and stretches that have diverged."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.rrna.profiles import SHORT_PROFILE, Alignment, Profiles
from hmmgene.features import Span

PROFILES = [(gene, domain) for gene in ("5S", "16S", "23S") for domain in ("bacteria", "archaea")]

_LEAST_SCORE = 20.0  # bits
_JOIN_COST = 22.0  # bits; chance alignments score less, so they add nothing to a gene
_LONGEST_INSERTION = 3000  # bases; an intron with a homing endonuclease has about 1,000
_LONGEST_DELETION = 400  # columns
_MOST_OVERLAP = 40  # bases or columns by which neighbouring alignments may overshoot each other
_SHORTEST_INTRON = 200  # shorter insertions are mostly helices that the mature rRNA keeps
# Ends diverge too fast to align, so one that falls this short is put where the profile has it.
_GUESSED_SHARE, _GUESSED_COLUMNS = 0.06, 45
_LEAST_FRAGMENT = 0.25  # share of a 16S or 23S profile, for a gene that stops inside a contig


def join_alignments(alignments: Sequence[Alignment], profiles: Profiles) -> Iterator[Candidate]:
    """A gene that fits the profiles of both domains is given once for each."""
    strong = sorted(alignment for alignment in alignments if alignment.score >= _LEAST_SCORE)
    for _, group in groupby(strong, key=lambda found: (found.profile, found.piece_start)):
        locus = list(group)
        columns = int(profiles.bounds[locus[0].profile + 1] - profiles.bounds[locus[0].profile])
        for score, chain in _chains(locus):
            if candidate := _gene(chain, score, columns):
                yield candidate


def _surplus(left: Alignment, right: Alignment) -> int:
    """How many more bases than columns lie between two alignments."""
    return (right.start - left.end) - (right.first_column - left.end_column)


def _may_follow(left: Alignment, right: Alignment) -> bool:
    return (
        min(right.start - left.end, right.first_column - left.end_column) >= -_MOST_OVERLAP
        and right.end > left.end
        and right.first_column > left.first_column
        and right.end_column > left.end_column
        and -_LONGEST_DELETION <= _surplus(left, right) <= _LONGEST_INSERTION
    )


def _chains(alignments: Sequence[Alignment]) -> Iterator[tuple[float, list[Alignment]]]:
    """The best chain that ends in each alignment, unless a better chain takes it further."""
    chains: list[tuple[float, list[Alignment]]] = []
    continued = set()
    for index, alignment in enumerate(alignments):
        gain, best = 0.0, None
        for earlier in reversed(range(index)):
            if alignment.start - alignments[earlier].start > 2 * _LONGEST_INSERTION:
                break
            if _may_follow(alignments[earlier], alignment):
                score = chains[earlier][0] - _JOIN_COST
                if score > gain:
                    gain, best = score, earlier
        before = [] if best is None else chains[best][1]
        chains.append((gain + alignment.score, [*before, alignment]))
        if alignment.score > _JOIN_COST:
            continued.add(best)
    return (chain for index, chain in enumerate(chains) if index not in continued)


def _gene(chain: Sequence[Alignment], score: float, columns: int) -> Candidate | None:
    first, last = chain[0], chain[-1]
    most_guessed = max(_GUESSED_COLUMNS, _GUESSED_SHARE * columns)
    missing = first.first_column, columns - last.end_column
    room = first.start - first.piece_start, last.piece_end - last.end
    guessed = list(map(min, missing, room))
    unaligned = sum(guessed) / columns  # of what the contig has room for
    if max(guessed) > most_guessed:
        if last.end_column - first.first_column < max(_LEAST_FRAGMENT * columns, SHORT_PROFILE):
            return None
        guessed = [bases if bases <= most_guessed else 0 for bases in guessed]
    gene, _ = PROFILES[first.profile]
    return Candidate(
        kind="rrna",
        model="5S" if gene == "5S" else "rRNA",
        evidence={"score": score, "unaligned": unaligned},
        score=score,
        start=first.start - guessed[0],
        end=last.end + guessed[1],
        product=f"{gene} ribosomal RNA",
        introns=tuple(_introns(chain)),
        lacks_5_prime=guessed[0] < missing[0],
        lacks_3_prime=guessed[1] < missing[1],
        fold=first.profile,
    )


def _introns(chain: Sequence[Alignment]) -> Iterator[Span]:
    """Long insertions. The columns that neither side aligned are shared out between the exons."""
    for left, right in pairwise(chain):
        length = _surplus(left, right)
        if length >= _SHORTEST_INTRON:
            start = left.end + (right.first_column - left.end_column) // 2
            yield Span(start, start + length)
