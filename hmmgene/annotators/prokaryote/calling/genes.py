"""From weighed candidates to genes in contig coordinates."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.calling.placing import Placed, placed
from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_END, OPEN_START, Candidates, spell
from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.annotators.prokaryote.scoring.parsing import CONTENT_WEIGHT
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.features import Gene, Start
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs, encode
from hmmgene.sequence.genetic_codes import CODONS, UNKNOWN_CODON, genetic_code
from hmmgene.sequence.layout import Layout

LEAST_LISTED = 0.01  # probability of an alternative start or gene

_SHINE_DALGARNO = "AGGAGGT"
_CONSENSUS = encode(_SHINE_DALGARNO)
_SHORTEST_MATCH = 4
_SPACERS = 3, 15
_LETTERS = np.frombuffer(b"ACGTN", np.uint8).copy()


def call_genes(
    contigs: Contigs, layout: Layout, readings: list[Reading], options: GeneOptions
) -> list[Gene]:
    """Numbered from the left on each contig. Candidates below the threshold are numbered apart."""
    rows = [row for reading in readings for row in _genes(contigs, layout, reading, options)]
    if len(readings) > 1:
        rows.sort(key=lambda row: row[0])
    genes, previous, numbers = [], -1, [0, 0]
    for contig, gene in rows:
        if contig != previous:
            previous, numbers = contig, [0, 0]
        numbers[gene.called] += 1
        gene.id = f"{gene.contig}_{'' if gene.called else 'candidate'}{numbers[gene.called]}"
        genes.append(gene)
    return genes


def _genes(
    contigs: Contigs, layout: Layout, reading: Reading, options: GeneOptions
) -> Iterator[tuple[int, Gene]]:
    every = reading.parse.found
    best, totals = every.best_of_frames(reading.parse.probability)
    threshold = 0.5 if options.threshold is None else options.threshold
    least = min(threshold, LEAST_LISTED) if options.alternatives else threshold
    allowed = (every.edges != 0) | (every.end - every.start >= options.min_length)
    frames = np.flatnonzero((totals > least) & allowed[best])
    place = placed(contigs, layout, every.take(best[frames]))
    order = np.lexsort((place.end, place.start, place.contig))
    order = order[place.valid[order]]
    frames, place = frames[order], Placed._make(column[order] for column in place)
    best, totals = best[frames], totals[frames]
    found = every.take(best)

    open_start, open_end = (found.edges & edge != 0 for edge in (OPEN_START, OPEN_END))
    nucleotides, proteins = _sequences(layout, found, reading.code, options.stop_symbol)
    codons = np.where(open_start, UNKNOWN_CODON, layout.codons[found.start])
    columns = (
        [contigs.names[contig] for contig in place.contig.tolist()],
        place.start.tolist(),
        place.end.tolist(),
        np.where(place.reverse, -1, 1).tolist(),
        np.minimum(totals, 1).tolist(),
        (reading.parse.probability[best] / totals).tolist(),
        np.where(place.reverse, open_end, open_start).tolist(),
        np.where(place.reverse, open_start, open_end).tolist(),
        np.array([*CODONS, None])[codons].tolist(),
        *_binding_sites(layout, found.start, open_start),
        [reading.code] * len(best),
        (CONTENT_WEIGHT * reading.parse.content[best]).tolist(),
        reading.parse.start_terms[best].sum(1).tolist(),
        nucleotides,
        proteins,
    )
    genes = list(map(Gene, [""] * len(best), *columns))
    if options.alternatives:
        bounds = np.searchsorted(every.frame_numbers(), [frames, frames + 1]).T.tolist()
        lengths = contigs.lengths[place.contig].tolist()
        for gene, frame, chosen, length in zip(genes, bounds, best, lengths, strict=True):
            gene.called = gene.probability > threshold
            others = [index for index in range(*frame) if index != chosen]
            gene.alternative_starts = _other_starts(layout, reading, gene, others, length)
    return zip(place.contig.tolist(), genes, strict=True)


def _other_starts(
    layout: Layout, reading: Reading, gene: Gene, others: list[int], contig_length: int
) -> tuple[Start, ...]:
    starts = []
    for index in others:
        share = float(reading.parse.probability[index]) / gene.probability
        if share >= LEAST_LISTED and not reading.parse.found.edges[index] & OPEN_START:
            start = reading.parse.found.start[index]
            length = int(reading.parse.found.end[index] - start)
            position = gene.end - length if gene.strand == 1 else gene.start + length
            position += contig_length if position < 0 else 0
            starts.append(Start(position, CODONS[layout.codons[start]], share))
    return tuple(sorted(starts, key=lambda start: -start.probability))


def _sequences(
    layout: Layout, found: Candidates, code: int, stop_symbol: bool
) -> tuple[list[str], list[str]]:
    def cut(text: NDArray[np.uint8], starts: Indices, ends: Indices) -> list[str]:
        whole = str(text.data, "ascii")
        return [whole[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    lengths = found.end - found.start
    bases, bounds = spell(layout.bases, found.start, lengths, 1, _LETTERS)
    letters = np.frombuffer(genetic_code(code).residues.encode(), np.uint8).copy()
    residues, offsets = spell(layout.codons, found.start, lengths // 3, 3, letters)
    residues[offsets[:-1][found.edges & OPEN_START == 0]] = ord("M")
    ends = offsets[1:] if stop_symbol else offsets[1:] - (found.edges & OPEN_END == 0)
    return cut(bases, bounds[:-1], bounds[1:]), cut(residues, offsets[:-1], ends)


def _binding_sites(
    layout: Layout, starts: Indices, open_start: NDArray[np.bool_]
) -> tuple[list[str | None], list[int | None]]:
    matches = np.zeros((len(starts), 3), np.int64)
    _match_shine_dalgarno(layout.bases, starts, matches)
    matches[open_start | (matches[:, 1] < _SHORTEST_MATCH)] = 0
    rows = matches.tolist()
    motifs = [_SHINE_DALGARNO[first : first + length] or None for first, length, _ in rows]
    return motifs, [spacer or None for _, _, spacer in rows]


@kernel
def _match_shine_dalgarno(bases: NDArray[np.uint8], starts: Indices, matches: Indices) -> None:
    """The longest run of the consensus before each start: its first base, length and spacer."""
    for gene in range(len(starts)):
        for first in range(
            starts[gene] - _SPACERS[1] - len(_CONSENSUS), starts[gene] - _SPACERS[0]
        ):
            run = 0
            for index in range(len(_CONSENSUS)):
                run = (run + 1) * (bases[first + index] == _CONSENSUS[index])
                spacer = starts[gene] - first - index - 1
                if run > matches[gene, 1] and _SPACERS[0] <= spacer <= _SPACERS[1]:
                    matches[gene, 0], matches[gene, 1] = index + 1 - run, run
                    matches[gene, 2] = spacer
