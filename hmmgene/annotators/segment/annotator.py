"""`hmmgene segment`: runs of one label, and a posterior track for each state."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.segment.model import LabelledModel, example_names, load_model
from hmmgene.annotators.segment.regions import Regions, Runs
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.engines.position.inference import Trellis
from hmmgene.errors import InputError, UsageError
from hmmgene.features import TRACK_STEPS, Annotation, Track, TrackPiece
from hmmgene.hmm import HMM, ImpossibleSequenceError, ObservationError
from hmmgene.hmm.base import Model
from hmmgene.hmm.data import Batch
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import SegmentOptions
from hmmgene.sequence.dna import Contigs


def prepare(sequences: Sequences, options: SegmentOptions, threads: int) -> "Segmenter":
    if options.model is None:
        examples = " or ".join(example_names())
        raise UsageError(f"segment needs a model: a model file, or the example {examples}")
    return Segmenter(load_model(options.model), options, sequences.name)


def describe(error: ObservationError, contigs: Contigs) -> str:
    """The library counts sequences and positions from 0, but users know contigs and bases."""
    if not isinstance(error, ImpossibleSequenceError) or error.place is None:
        return str(error)
    index, position = error.place
    cause = f"every allowed path has probability zero by base {position + 1:,}"
    return f"contig {contigs.names[index]} is impossible under this model: {cause}"


class Segmenter:
    def __init__(self, labelled: LabelledModel, options: SegmentOptions, source: str) -> None:
        self._labelled, self._options, self._source = labelled, options, source
        self._label_of, self._tracks = np.array(labelled.label_of, np.int16), labelled.tracks()

    def model_bytes(self) -> bytes:
        return self._labelled.document.to_text().encode()

    def summary(self) -> dict[str, Any]:
        name, labelled = Path(str(self._options.model)).name, self._labelled
        names = {"states": labelled.states, "labels": labelled.labels}
        return {"model": name, "genetic_code": None} | names

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        model, batch = self._labelled.model.replace(threads=threads), self._labelled.batch(contigs)
        try:
            totals, runs, track_pieces = self._decode(model, batch)
            model.require_possible(batch, totals)
        except ObservationError as error:
            raise InputError(self._source, describe(error, contigs)) from None
        regions = Regions(self._labelled, contigs, runs)
        return Annotation(contigs, regions, {}, track_pieces() if tracks else ())

    def _decode(
        self, model: Model, batch: Batch
    ) -> tuple[Floats, list[Runs], Callable[[], Iterator[TrackPiece]]]:
        """An HMM's posterior is worked out again for the tracks, as it is too large to keep."""
        best = self._options.decoding == "viterbi"
        path = np.zeros(0, np.min_scalar_type(len(model.start)))

        def runs(span: slice, posterior: Floats) -> Runs:
            return self._runs(span, posterior, path[span], batch.offsets)

        def track_piece(span: slice, posterior: Floats) -> TrackPiece:
            return self._track_piece(span, posterior, batch.offsets)

        if isinstance(model, HMM):
            trellis = Trellis(
                model.chain, batch.evidence(model.emission), batch.offsets, model.threads
            )
            path = trellis.viterbi(path.dtype).states if best else path
            totals, pieces, *_ = trellis.summarise(runs)
            return totals, pieces, lambda: trellis.stream().map(track_piece)
        path = model.decode_batch(batch).states.astype(path.dtype) if best else path
        (totals, posterior), whole = model.smooth_batch(batch), slice(0, batch.size)
        return totals, [runs(whole, posterior)], lambda: iter([track_piece(whole, posterior)])

    def _runs(self, span: slice, posterior: Floats, path: NDArray[Any], offsets: Indices) -> Runs:
        """The path's label at each position or, without a path, the likeliest."""
        labels = self._label_of.take(path) if len(path) else np.zeros(len(posterior), np.int16)
        values = np.empty(len(posterior))
        for label, states in enumerate(self._labelled.members):
            _offer_label(posterior, label, np.array(states), len(path) > 0, labels, values)
        starts = _run_starts(labels, span.start, offsets)
        return Runs(starts + span.start, labels[starts], np.add.reduceat(values, starts))

    def _track_piece(self, span: slice, posterior: Floats, offsets: Indices) -> TrackPiece:
        tracks, levels = {}, np.empty(len(posterior), np.uint8)
        for name, states in self._tracks.items():
            _round_total(posterior, np.array(states), levels)
            starts = _run_starts(levels, span.start, offsets)
            ends, kept = np.append(starts[1:], len(levels)), levels[starts] > 0
            values = (levels[starts[kept]] / TRACK_STEPS).astype(np.float32)
            tracks[name] = Track(starts[kept] + span.start, ends[kept] + span.start, values)
        return TrackPiece(span.start, span.stop, tracks)


def _run_starts(values: NDArray[Any], first: int, offsets: Indices) -> Indices:
    """Where the value changes or a contig begins, in a piece that begins at `first`."""
    changes = np.append(True, values[1:] != values[:-1])
    changes[offsets[slice(*np.searchsorted(offsets, [first, first + len(values)]))] - first] = True
    return np.flatnonzero(changes)


@inline
def _total(posterior: Floats, position: int, states: Indices) -> float:
    total = 0.0
    for index in range(len(states)):
        total += posterior[position, np.uint64(states[index])]
    return total


@kernel
def _offer_label(
    posterior: Floats,
    label: int,
    states: Indices,
    decided: bool,
    labels: NDArray[np.int16],
    values: Floats,
) -> None:
    """Note the label's probability where it was chosen or, if none was, where it leads."""
    for position in range(len(posterior)):
        total = _total(posterior, position, states)
        if labels[position] == label or (not decided and total > values[position]):
            labels[position], values[position] = label, total


@kernel
def _round_total(posterior: Floats, states: Indices, levels: NDArray[np.uint8]) -> None:
    for position in range(len(posterior)):
        levels[position] = np.int64(_total(posterior, position, states) * TRACK_STEPS + 0.5)
