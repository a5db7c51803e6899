"""Spliced genes and coding tracks for a batch of contigs."""

import functools
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from hmmgene.annotators.coverage import summed_track
from hmmgene.annotators.eukaryote.calibration import calibrated, exon_terms, gene_terms
from hmmgene.annotators.eukaryote.candidates import LEAST_POSTERIOR, SECOND_REACH, Exons, FirstPass
from hmmgene.annotators.eukaryote.chunks import Chunk, chunks, gap_free_pieces
from hmmgene.annotators.eukaryote.decoding import Call, decode, exon_posteriors, rescored
from hmmgene.annotators.eukaryote.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.hints import Hints, Introns, hint_rows, place_hints, read_hints
from hmmgene.annotators.eukaryote.model import Model, load_model
from hmmgene.annotators.eukaryote.strands import stack, take
from hmmgene.compute.arrays import Indices
from hmmgene.compute.threads import ordered_map
from hmmgene.features import Annotation, Exon, Track, Transcript
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import genetic_code

_LONG_PIECE = 8_000_000  # beyond this, chunks drop their hopeless exons early, to save memory
_SHORTEST_PARTIAL = 30
_TRACKS = {"coding.forward": False, "coding.reverse": True}


def prepare(sequences: Sequences, options: GeneOptions, threads: int) -> "GeneFinder":
    mask = read_mask(options.mask, [sequences])
    hints = read_hints(options.hints[0], sequences) if options.hints else {}
    if options.model:
        model, name = load_model(options.model), options.model
        if options.code not in (None, model.genetic_code):
            logging.getLogger("hmmgene").warning(
                "%s was trained with genetic code %d, not %d",
                name,
                model.genetic_code,
                options.code,
            )
    else:
        from hmmgene.annotators.eukaryote.self_training import model_from_sequence

        model, name = model_from_sequence([sequences], options.code, mask, threads)
    model = replace(model, genetic_code=options.code or model.genetic_code)
    return GeneFinder(model, name, sequences, options, mask, hints)


class GeneFinder:
    def __init__(
        self,
        model: Model,
        name: str,
        sequences: Sequences,
        options: GeneOptions,
        mask: Mapping[str, Indices] | None,
        hints: Hints,
    ) -> None:
        self._model, self._name, self._sequences = model, name, sequences
        self._options, self._mask, self._hints = options, mask, hints
        self._code = genetic_code(model.genetic_code)
        self._first_pass = FirstPass(model.tables, model.genetic_code)
        grammar = GeneGrammar(model.tables, model.genetic_code, SECOND_REACH)
        tables = grammar.corrected(model.networks.length_weights if model.networks else None)
        self._intron_lengths, self._open_grammar = tables[0], grammar.over_exons(tables)
        self._grammar = grammar.over_exons(tables, bool(hints), options.closed_ends)

    def model_bytes(self) -> bytes:
        return self._model.to_bytes()

    def summary(self) -> dict[str, Any]:
        return {"model": self._name, "genetic_code": self._code.number}

    @functools.cached_property
    def _is_soft_masked(self) -> bool:
        return is_soft_masked(self._sequences)

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        seen, lower = contigs, contigs.lower_case
        if lower is not None and lower.mean() > 0.5 and not self._is_soft_masked:
            seen = replace(contigs, lower_case=None)
        pieces, introns = gap_free_pieces(contigs, self._mask), place_hints(self._hints, contigs)
        if not len(pieces):
            nothing = Track(pieces[:, 0], pieces[:, 1], np.zeros(0, np.float32))
            return Annotation(contigs, [], dict.fromkeys(_TRACKS if tracks else (), nothing))
        scan = functools.partial(self._scan, seen, pieces, introns)
        exons = stack(list(ordered_map(scan, chunks(pieces), threads)))
        hinted = hint_rows(introns, exons, pieces, self._intron_lengths, self._code.number)
        result = decode(exons, pieces, self._grammar, hinted, threads)
        coding = {}
        for name, reverse in _TRACKS.items() if tracks else ():
            own = exons.reverse == reverse
            spans = exons.start[own], exons.end[own]
            coding[name] = summed_track(contigs.offsets, *spans, result.posterior[own])
        return Annotation(contigs, list(self._transcripts(contigs, exons, result.calls)), coding)

    def _scan(self, contigs: Contigs, pieces: Indices, introns: Introns, chunk: Chunk) -> Exons:
        strands = chunk.strands(contigs)
        hinted = chunk.hinted_sites(strands, introns)
        exons = rescored(strands, self._first_pass(strands, hinted), self._model.networks)
        is_long = np.diff(pieces[chunk.piece])[:, 0] > _LONG_PIECE
        if is_long.any():
            likely = exon_posteriors(exons, strands.bounds, self._open_grammar) > LEAST_POSTERIOR
            spans = strands.oriented(np.column_stack([exons.start, exons.end]), exons.reverse)
            exons = take(exons, likely | ~is_long[exons.piece] | hinted[spans].any(1))
        return chunk.own_exons(strands, exons)

    def _transcripts(
        self, contigs: Contigs, exons: Exons, calls: list[Call]
    ) -> Iterator[Transcript]:
        numbers: Counter[str] = Counter()
        exon_weights, gene_weights = self._model.calibration
        exon_chances = iter(calibrated(exon_terms(calls), exon_weights).tolist())
        gene_chances = calibrated(gene_terms(calls), gene_weights).tolist()
        for call, chance in zip(calls, gene_chances, strict=True):
            start, end, reverse, phase = (column[call.exons].tolist() for column in exons[:4])
            chances = list(islice(exon_chances, len(start)))
            bases = np.concatenate([contigs.bases[span] for span in map(slice, start, end)])
            bases = dna.reverse_complement(bases)[phase[-1] :] if reverse[0] else bases[phase[0] :]
            bases = bases[: len(bases) // 3 * 3]
            is_partial = call.partial_left or call.partial_right
            if len(bases) < (_SHORTEST_PARTIAL if is_partial else self._options.min_length):
                continue
            contig = int(contigs.offsets.searchsorted(start[0], side="right")) - 1
            name, offset = contigs.names[contig], int(contigs.offsets[contig])
            numbers[name] += 1
            protein = self._code.translate(bases)
            yield Transcript(
                f"{name}_{numbers[name]}",
                name,
                -1 if reverse[0] else 1,
                tuple(
                    Exon(left - offset, right - offset, *rest)
                    for left, right, *rest in zip(start, end, phase, chances, strict=True)
                ),
                min(chance, *chances),
                call.partial_left,
                call.partial_right,
                self._code.number,
                dna.decode(bases),
                protein if self._options.stop_symbol else protein.removesuffix("*"),
            )


def is_soft_masked(sequences: Sequences) -> bool:
    """A genome that is all in lower case is not masked."""
    return any(
        batch.lower_case is not None and (~batch.lower_case & (batch.bases < dna.UNKNOWN)).any()
        for batch in sequences.batches(lower_case=True)
    )
