"""From likely joins to features in contig coordinates."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from hmmgene.annotators.prokaryote.broken.frames import UNCALLED, ScoredDna
from hmmgene.annotators.prokaryote.broken.joins import STOP
from hmmgene.annotators.prokaryote.broken.recoding import RECODED, SKIPPED_BASE, AminoAcid
from hmmgene.annotators.prokaryote.candidates.orfs import STOP_CODON
from hmmgene.features import Break, BrokenGene, Gene, Recoding
from hmmgene.sequence.dna import decode
from hmmgene.sequence.genetic_codes import CODONS, GeneticCode


class Link(NamedTuple):
    """A join that is believed. Its first fields are those of `joins.JOIN`."""

    start: int
    position: int
    width: int
    stop: int
    upstream_stop: int
    upstream: int
    downstream: int
    start_score: float
    start_probability: float
    probability: float
    amino_acid: AminoAcid | None  # if the stop codon is read through

    @property
    def kind(self) -> Literal["frameshift", "stop"]:
        return "stop" if self.width == STOP else "frameshift"

    @property
    def resumed(self) -> int:
        """The first codon after the break."""
        return self.position + self.width


def chains(links: Iterable[Link]) -> Iterator[list[Link]]:
    """The links of each gene, from 5' to 3'. A link yields to those before it in `links`.

    A frame is known by its stop. It may be entered once and left once, in that order.
    """
    leaving: dict[int, Link] = {}
    entering: dict[int, Link] = {}
    for link in links:
        before, after = entering.get(link.upstream_stop), leaving.get(link.stop)
        is_taken = link.upstream_stop in leaving or link.stop in entering
        is_early = before is not None and link.position < before.resumed
        is_late = after is not None and after.position < link.resumed
        if not (is_taken or is_early or is_late):
            leaving[link.upstream_stop] = entering[link.stop] = link
    for stop in sorted(leaving.keys() - entering.keys()):
        chain = [leaving[stop]]
        while chain[-1].stop in leaving:
            chain.append(leaving[chain[-1].stop])
        yield chain


def called_frames(chain: list[Link]) -> list[tuple[int, list[Link]]]:
    """Each call in a chain, from 5' to 3', with the links at its two ends."""
    calls = [chain[0].upstream, *(link.downstream for link in chain)]
    return [
        (call, chain[max(index - 1, 0) : index + 1])
        for index, call in enumerate(calls)
        if call != UNCALLED
    ]


class Place(NamedTuple):
    """Where the layout position `origin` lies in its contig: it is the 5' end of `gene`."""

    origin: int
    gene: Gene

    def span(self, start: int, end: int) -> tuple[int, int]:
        """On a circle, this may be before the contig's start or past its end."""
        start, end = start - self.origin, end - self.origin
        if self.gene.strand > 0:
            return self.gene.start + start, self.gene.start + end
        return self.gene.end - end, self.gene.end - start


class Builder(NamedTuple):
    dna: ScoredDna
    code: GeneticCode
    stop_symbol: bool

    def feature(
        self, chain: list[Link], pieces: list[Gene], starts: list[int], contig_length: int
    ) -> Gene | BrokenGene | None:
        """One whole Gene if every link is read through. None if it is longer than its circle.

        `pieces` are the genes of the `called_frames`, and `starts` their layout positions.
        """
        has_stop = bool(self.dna.roles[self.dna.codons[chain[-1].stop]] == STOP_CODON)
        start, end = chain[0].start, chain[-1].stop + 3 * has_stop
        has_start = self._has_start(chain[0], pieces[0])
        # A piece may reach beyond the gene, where it reads the wrong frame.
        piece_ends = (at + gene.end - gene.start for at, gene in zip(starts, pieces, strict=True))
        place = Place(starts[0], pieces[0])
        left, right = place.span(min(start, *starts), max(end, *piece_ends))
        if right - left > contig_length:
            return None
        turn = left % contig_length - left
        strand = pieces[0].strand
        partial_left, partial_right = (not has_start, not has_stop)[::strand]
        protein = self._protein(chain, has_start) + "*" * (has_stop and self.stop_symbol)

        def leftmost(link: Link) -> int:
            return place.span(link.position, link.resumed)[0] + turn

        if all(link.amino_acid for link in chain):
            left, right = place.span(start, end)
            recodings = [
                Recoding(leftmost(each), each.amino_acid) for each in chain if each.amino_acid
            ]
            return replace(
                self._restarted(pieces[0], chain[0], has_start),
                start=left + turn,
                end=right + turn,
                probability=max(piece.probability for piece in pieces),
                partial_left=partial_left,
                partial_right=partial_right,
                coding_score=sum(piece.coding_score for piece in pieces),
                nucleotides=decode(self.dna.bases[start:end]),
                protein=protein,
                recodings=tuple(recodings[::strand]),
            )

        faults = [link for link in chain if not link.amino_acid]
        for piece, (_, links) in zip(pieces, called_frames(chain), strict=True):
            kinds = {link.kind for link in links if not link.amino_acid} or {faults[0].kind}
            piece.interrupted = "frameshift" if "frameshift" in kinds else "stop"
        breaks = [
            Break(leftmost(link), link.kind, link.probability, link.width == SKIPPED_BASE)
            for link in faults
        ]
        return BrokenGene(
            id="",
            contig=pieces[0].contig,
            start=left + turn,
            end=right + turn,
            strand=strand,
            pieces=tuple(pieces[::strand]),
            breaks=tuple(breaks[::strand]),
            probability=min(link.probability for link in faults),
            protein=protein,
            partial_left=partial_left,
            partial_right=partial_right,
        )

    def _has_start(self, first: Link, piece: Gene) -> bool:
        if first.upstream != UNCALLED:
            return piece.start_codon is not None
        return bool(self.dna.roles[self.dna.codons[first.start]])

    def _protein(self, chain: list[Link], has_start: bool) -> str:
        """Without its stop."""
        parts, start = [], chain[0].start
        for link in chain:
            parts.append(self.code.translate(self.dna.bases[start : link.position]))
            if link.amino_acid:
                parts.append(RECODED[link.amino_acid][1])
            elif link.width != SKIPPED_BASE:
                parts.append("X")
            start = link.resumed
        parts.append(self.code.translate(self.dna.bases[start : chain[-1].stop]))
        protein = "".join(parts)
        return "M" + protein[1:] if has_start else protein

    def _restarted(self, piece: Gene, first: Link, has_start: bool) -> Gene:
        """`piece`, with what is known of the start of the gene that begins with `first`."""
        if first.upstream != UNCALLED:
            return piece
        return replace(
            piece,
            start_codon=CODONS[self.dna.codons[first.start]] if has_start else None,
            start_probability=first.start_probability,
            start_score=first.start_score,
            rbs_motif=None,
            rbs_spacer=None,
            alternative_starts=(),
        )
