"""Joins with known answers: from a reference's pseudogenes, and from breaks made on purpose.

Positions here are oriented: with n bases in the genome, the forward strand runs from 0 to n and
the reverse from n to 2n, so that every gene reads from left to right.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.annotator import GeneFinder, prepare
from hmmgene.annotators.prokaryote.broken.frames import UNCALLED, Calls
from hmmgene.annotators.prokaryote.broken.joins import Joins
from hmmgene.annotators.prokaryote.broken.search import Search
from hmmgene.annotators.prokaryote.broken.words import Words
from hmmgene.annotators.prokaryote.calling.genes import call_genes
from hmmgene.compute.arrays import Flags, Indices, Weights
from hmmgene.io.annotations.gff_rows import GffRows, attribute
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs, decode, encode, reverse_complement
from hmmgene.sequence.genetic_codes import CODONS, genetic_code
from hmmgene.sequence.layout import lay_out
from training.prokaryote_genomes import Genome

UNCLEAR, NO_BREAK, DECAY, MADE_INDEL, MADE_STOP = range(-1, 4)

_STOP_SHARE, _RUN_SHARE = 0.2, 0.3  # of the made breaks; the others are indels at any base
_RUN = re.compile("A{4,}|C{4,}|G{4,}|T{4,}")
_SLIPS_PER_BASE, _LONGEST_RUN = 3.0, 9  # how strongly the made indels prefer long runs
_MARGIN = 6  # bases at each end of a gene that are never damaged
_SLACK = 10  # an indel in a run may be placed anywhere in it
# Of the pseudogenes that a reference gives no cause for, about this share have a break.
_BROKEN_SHARE = 0.3
# In these references, many split genes are listed as two whole ones.
_FEW_MARKED = ("Nanoarchaeum", "Wolbachia")


class Truth(NamedTuple):
    """Genes with a break, in oriented positions."""

    start: Indices
    end: Indices
    label: Indices  # UNCLEAR for a pseudogene without a known cause
    position: Indices  # of a made break

    def holding(self, start: Indices, end: Indices) -> Indices:
        """For each span, the gene in which most of it lies, or -1."""
        order = np.argsort(self.start)
        gene = order[np.searchsorted(self.start[order], (start + end) // 2, "right") - 1]
        shared = np.minimum(end, self.end[gene]) - np.maximum(start, self.start[gene])
        return np.where(2 * shared > end - start, gene, -1)


class Examples(NamedTuple):
    """The joins of one copy of a genome."""

    genus: str
    inputs: Weights  # (joins, inputs.NAMES)
    labels: Indices
    rates: NDArray[np.float64]  # for each called gene: of DECAY, MADE_INDEL and MADE_STOP


def pseudogenes(genome: Genome, reference: Path) -> Truth:
    """The rows of a reference GFF3 that have `pseudo`. A `cause` other than `other` is a break."""
    origins = dict(zip(genome.contigs.names, genome.origins.tolist(), strict=True))
    size = len(genome.contigs.bases)
    genes = {"none": (-2, -1, UNCLEAR, 0)}  # so that no array is empty
    for row in GffRows(reference, wanted=lambda kind: kind == "CDS"):
        if attribute(row.attributes, "pseudo"):
            start, end = origins[row.contig] + row.start, origins[row.contig] + row.end
            if row.strand < 0:
                start, end = 2 * size - end, 2 * size - start
            name = attribute(row.attributes, "ID") or ""
            first, last, _, _ = genes.get(name, (start, end, 0, 0))
            has_break = attribute(row.attributes, "cause") not in (None, "other")
            genes[name] = min(first, start), max(last, end), DECAY if has_break else UNCLEAR, 0
    return Truth(*np.array(list(genes.values())).T)


def damaged(
    genome: Genome, known: Truth, share: float, rng: np.random.Generator
) -> tuple[Contigs, Truth]:
    """The genome with one break in this share of its genes, chosen by length."""
    bases, (left, right, reverse) = genome.contigs.bases.copy(), genome.genes
    lengths = np.where(right <= len(bases), right - left, 0) * (right - left > 3 * _MARGIN)
    chosen = rng.choice(len(left), int(share * len(left)), False, lengths / lengths.sum())
    stops = np.array(CODONS)[genetic_code(genome.code or 11).is_stop[:-1]]
    copies = np.ones(len(bases), np.int64)  # of each base: 0 deletes it, and 2 inserts one
    made = []
    for gene in chosen.tolist():
        first, last, kind = left[gene] + _MARGIN, right[gene] - _MARGIN, rng.random()
        position = rng.integers(first, last)
        if kind < _STOP_SHARE:
            position -= (position - first) % 3
            stop = encode(rng.choice(stops))
            bases[position : position + 3] = reverse_complement(stop) if reverse[gene] else stop
        else:
            runs = list(_RUN.finditer(decode(bases[first:last])))
            if runs and kind < _STOP_SHARE + _RUN_SHARE:
                odds = _SLIPS_PER_BASE ** np.minimum([len(run[0]) for run in runs], _LONGEST_RUN)
                position = first + runs[rng.choice(len(runs), p=odds / odds.sum())].start() + 1
            copies[position] = rng.choice([0, 2])
        start, end, size = left[gene], right[gene], len(bases)
        if reverse[gene]:
            start, end, position = 2 * size - end, 2 * size - start, 2 * size - position
        made.append((start, end, MADE_STOP if kind < _STOP_SHARE else MADE_INDEL, position))

    moved = np.cumsum(np.concatenate([[0], copies, copies[::-1]]))
    contigs = replace(
        genome.contigs, bases=np.repeat(bases, copies), offsets=moved[genome.contigs.offsets]
    )
    start, end, label, position = np.vstack([np.transpose(known), *made]).T
    start, end, position = (moved[each.clip(0, len(moved) - 1)] for each in (start, end, position))
    return contigs, Truth(start, end, label, position)


def finder_for(contigs: Contigs, code: int | None) -> GeneFinder:
    """A finder that has trained itself on the contigs."""
    fasta = "".join(f">{number}\n{decode(bases)}\n" for number, bases in enumerate(contigs))
    options = GeneOptions(mode="prokaryote", code=code, features=("cds",))
    return prepare(open_sequences(fasta), options, threads=1, marks_broken=False)


def examples(
    genome: Genome, contigs: Contigs, truth: Truth, finder: GeneFinder, words: Words
) -> Iterator[Examples]:
    """One set for each model that `finder` reads the contigs with."""
    layout = lay_out(contigs)
    for reading in finder.readings(contigs, layout):
        listed = call_genes(contigs, layout, reading, finder.options)
        search = Search.of(layout, reading, listed, finder.options)
        calls, joins = search.calls, search.joins
        if not len(joins):
            continue
        rows = search.all_inputs(joins, search.outlines, words)

        # From each call's layout positions to oriented ones
        forward = (layout.shift + contigs.offsets[layout.contig])[calls["piece"]]
        reverse = 2 * len(contigs.bases) - layout.size - forward
        shift = np.where(calls["start"] < layout.size // 2, forward, reverse)
        labels = _labels(truth, calls, joins, shift)
        if genome.genus in _FEW_MARKED:
            labels[labels == NO_BREAK] = UNCLEAR
        counts = np.bincount(labels[labels >= DECAY], minlength=MADE_STOP + 1)[DECAY:] * 1.0
        share_read = (layout.ends - layout.starts)[reading.pieces].sum() / len(contigs.bases)
        counts[0] += _BROKEN_SHARE * share_read * np.sum(truth.label == UNCLEAR)
        clear = labels != UNCLEAR
        yield Examples(genome.genus, rows[clear], labels[clear], counts / len(calls))


def _labels(truth: Truth, calls: Calls, joins: Joins, shift: Indices) -> Indices:
    """A wrong join inside a broken gene is UNCLEAR, unless the right one is known and was found."""
    owner = np.append(truth.holding(calls["start"] + shift, calls["stop"] + shift), -1)
    upstream, downstream = owner[joins["upstream"]], owner[joins["downstream"]]
    gene = np.maximum(upstream, downstream)
    label = np.where(gene >= 0, truth.label[gene], NO_BREAK)
    start, position, stop, upstream_stop = (
        joins[field] + shift[joins["anchor"]]
        for field in ("start", "position", "stop", "upstream_stop")
    )
    both_called = (joins["upstream"] != UNCALLED) & (joins["downstream"] != UNCALLED)
    labels = np.where(gene >= 0, UNCLEAR, NO_BREAK)

    is_right = (label >= MADE_INDEL) & (stop + 3 == truth.end[gene])
    is_right &= (upstream_stop - truth.start[gene]) % 3 == 0
    is_right &= (start < truth.position[gene]) & (truth.position[gene] <= upstream_stop + _SLACK)
    labels[np.isin(gene, gene[is_right])] = NO_BREAK
    labels[is_right] = label[is_right]

    # A reference gives no place for a pseudogene's break, so the best join inside it stands in.
    head, tail = truth.holding(start, position), truth.holding(position, stop)
    is_inside = (head >= 0) & (head == tail) & (truth.label[head] == DECAY)
    labels[(label == DECAY) & both_called & (upstream != downstream)] = NO_BREAK
    labels[is_inside] = UNCLEAR
    labels[is_inside & (both_called | _is_best(head, is_inside, both_called, joins))] = DECAY
    return labels


def _is_best(gene: Indices, is_inside: Flags, both_called: Flags, joins: Joins) -> Flags:
    """For each gene, one of the joins inside it: of two calls if possible, then by gain."""
    order = np.lexsort((-joins["gain"], ~both_called, ~is_inside, gene))
    is_best = np.zeros(len(gene), np.bool_)
    is_best[order[np.unique(gene[order], return_index=True)[1]]] = True
    return is_best
