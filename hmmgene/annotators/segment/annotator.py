"""`hmmgene segment`: runs of one label, and a posterior track for each state."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hmmgene.annotators.segment.measurements import Observer, Survey
from hmmgene.annotators.segment.model import LabelledModel, example_names, load_model
from hmmgene.annotators.segment.placement import OnBases, OnSites
from hmmgene.annotators.segment.regions import Regions
from hmmgene.annotators.segment.runs import Piece, Runs
from hmmgene.compute.arrays import Floats
from hmmgene.errors import HmmgeneError, InputError, UsageError
from hmmgene.features import Annotation, Track, TrackPiece
from hmmgene.hmm import HMM, ImpossibleSequenceError, ModelError, ObservationError
from hmmgene.hmm.data import Batch
from hmmgene.io.sequences.samples import Sequences
from hmmgene.io.tracks.samples import MeasuredContigs, MeasuredTrack, Sites
from hmmgene.options import SegmentOptions
from hmmgene.sequence.dna import Contigs

# Up to this many steps times tracks, the tracks are made along with the segments. For more, they
# would not fit in memory, and the posterior is worked out again while they are written.
_KEPT_CELLS = 1 << 23


def prepare(sequences: Sequences, options: SegmentOptions, threads: int) -> "Segmenter":
    if options.model is None:
        examples = " or ".join(example_names())
        raise UsageError(f"segment needs a model: a model file, or the example {examples}")
    if not isinstance(sequences, MeasuredTrack):
        return Segmenter(load_model(options.model), options, sequences.name)
    labelled = load_model(options.model, for_track=True)
    survey = Survey.of(sequences, next(sequences.batches()))
    try:
        observer = Observer(labelled.model.emission, labelled.track_settings, survey)
    except ModelError as error:
        raise InputError(sequences.name, str(error)) from None
    return Segmenter(labelled.reading(observer.settings), options, sequences.name, observer)


def describe(error: HmmgeneError, contigs: Contigs, steps: Sites | None = None) -> str:
    """The library counts sequences and steps from 0, but users know contigs and bases."""
    if not isinstance(error, ImpossibleSequenceError) or error.place is None:
        return str(error)
    index, position = error.place
    if steps:
        position = steps.starts[steps.offsets[index] + position] - contigs.offsets[index]
    cause = f"every allowed path has probability zero by base {position + 1:,}"
    return f"contig {contigs.names[index]} is impossible under this model: {cause}"


class Segmenter:
    """With an `observer`, it segments a measured track; without, bases."""

    def __init__(
        self,
        labelled: LabelledModel,
        options: SegmentOptions,
        source: str,
        observer: Observer | None = None,
    ) -> None:
        self._labelled, self._options = labelled, options
        self._source, self._observer = source, observer
        self._label_of, self._tracks = np.array(labelled.label_of, np.int16), labelled.tracks()

    def model_bytes(self) -> bytes:
        return self._labelled.document.to_text().encode()

    def summary(self) -> dict[str, Any]:
        name, labelled = Path(str(self._options.model)).name, self._labelled
        summary: dict[str, Any] = {"model": name, "genetic_code": None}
        summary |= {"states": labelled.states, "labels": labelled.labels}
        return summary | ({"track": self._observer.settings.as_table()} if self._observer else {})

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        observer, steps = self._observer, None
        try:
            if observer and isinstance(contigs, MeasuredContigs):
                batch = observer.batch(steps := observer.steps(contigs))
                breaks, size = observer.breaks(steps), len(contigs.bases)
                placement: OnBases = OnSites(steps, breaks, size, are_reads=observer.wants_reads)
            else:
                batch, placement = self._labelled.batch(contigs), OnBases(contigs.offsets)
            runs, track_pieces = self._decode(replace(batch, threads=threads), placement, tracks)
        except (ModelError, ObservationError) as error:
            raise InputError(self._source, describe(error, contigs, steps)) from None
        regions = Regions(self._labelled, contigs, placement, runs)
        return Annotation(contigs, regions, {}, track_pieces)

    def _decode(
        self, batch: Batch, placement: OnBases, tracks: bool
    ) -> tuple[list[Runs], Iterable[TrackPiece]]:
        model, path = self._labelled.model, None
        trellis = model.trellis(batch, may_cut_short=False) if isinstance(model, HMM) else None
        if self._options.decoding == "viterbi":
            small = np.min_scalar_type(len(model.start))
            path = (trellis.viterbi(small) if trellis else model.decode_batch(batch)).states
        track_piece = partial(self._track_piece, placement)
        keeps_tracks = tracks and (not trellis or batch.size * len(self._tracks) <= _KEPT_CELLS)

        def summarise(span: slice, posterior: Floats) -> tuple[Runs, TrackPiece | None]:
            chosen = None if path is None else self._label_of.take(path[span])
            runs = Piece(span, posterior, placement.breaks).label_runs(
                self._labelled.members, chosen
            )
            return runs, track_piece(span, posterior) if keeps_tracks else None

        if trellis and batch.size:
            totals, pieces, *_ = trellis.summarise(summarise)
        else:
            totals, posterior = model.smooth_batch(batch)
            pieces = [summarise(slice(0, batch.size), posterior)]
        model.require_possible(batch, totals)
        runs = [piece[0] for piece in pieces]
        if trellis and tracks and not keeps_tracks:
            return runs, trellis.stream().map(track_piece)
        return runs, [piece[1] for piece in pieces if piece[1]]

    def _track_piece(self, placement: OnBases, span: slice, posterior: Floats) -> TrackPiece:
        piece, tracks = Piece(span, posterior, placement.breaks), {}
        for name, states in self._tracks.items():
            firsts, ends, values = piece.track(states)
            tracks[name] = Track(*placement.painted(firsts, ends), values)
        return TrackPiece(*placement.piece(span), tracks)
