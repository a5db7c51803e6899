"""`hmmgene train --mode segment`: Baum-Welch, guided by an annotation if there is one."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hmmgene.annotators.segment.annotator import describe
from hmmgene.annotators.segment.fitting import baum_welch, finished, new_model, state_labels
from hmmgene.annotators.segment.labels import LabelFile
from hmmgene.annotators.segment.model import LabelledModel, load_model
from hmmgene.annotators.segment.track_training import train_on_tracks
from hmmgene.errors import InputError, UsageError
from hmmgene.features import Trained
from hmmgene.hmm import DnaContext, ModelError, ObservationError
from hmmgene.hmm.data import Batch, Labels
from hmmgene.io.sequences.samples import Sequences
from hmmgene.io.tracks.samples import MeasuredTrack
from hmmgene.options import SegmentOptions
from hmmgene.sequence.dna import UNKNOWN, Contigs

_ORDER, _STATES = 2, 2
_MAX_ORDER, _MAX_CONTEXTS = 8, 1 << 19  # so that the file stays loadable
_TOLERANCE = 1e-7  # nats for each base
_FIRST_LENGTH = 1000  # bases that a state lasts before training
_FIRST_CONTRAST = 0.2  # states that begin far apart tend to leave one of them unused


def train(
    samples: list[Sequences], annotation: Path | None, options: SegmentOptions, threads: int
) -> Trained:
    if options.model and (options.states, options.order) != (None, None):
        raise UsageError("states and order come from the model, so they cannot be given with one")
    tracks = [sample for sample in samples if isinstance(sample, MeasuredTrack)]
    if 0 < len(tracks) < len(samples):
        raise InputError(tracks[0].name, "is a track, but another input is a sequence")
    idle, other = ("order", "sequences") if tracks else ("bin_size", "tracks")
    if getattr(options, idle) is not None:
        raise UsageError(f"the option {idle} applies only to {other}")
    given = load_model(options.model, for_track=bool(tracks)) if options.model else None
    labels = LabelFile(annotation, given.tracks() if given else ()) if annotation else None
    source = ", ".join(sample.name for sample in samples)
    try:
        if tracks:
            return train_on_tracks(tracks, given, labels, options, threads)
        contigs = Contigs.join(batch for sample in samples for batch in sample.batches())
        return _train_on_bases(contigs, source, given, labels, options, threads)
    except ModelError as error:
        raise InputError(annotation or source, str(error)) from None
    except ObservationError as error:
        raise InputError(source, str(error)) from None


def _train_on_bases(
    contigs: Contigs,
    source: str,
    given: LabelledModel | None,
    labels: LabelFile | None,
    options: SegmentOptions,
    threads: int,
) -> Trained:
    if labels:
        labels.check_contigs(contigs.names, source)
        kept = [index for index, name in enumerate(contigs.names) if labels.mentions(name)]
        if len(kept) < len(contigs):
            names = [contigs.names[index] for index in kept]
            contigs = Contigs.from_arrays(names, [contigs[index] for index in kept])
        codes = labels.of_bases(contigs)
    if contigs.bases.min() == UNKNOWN:
        raise InputError(source, "has no known bases to learn from")
    start = given or _new_model(contigs, labels.groups(codes) if labels else None, options)
    batch = start.batch(contigs)
    if labels:
        batch = replace(batch, labels=Labels(codes, labels.allowed(start)))
    try:
        fitted = baum_welch(start.model, batch, options, threads, _TOLERANCE)
    except ObservationError as error:
        raise InputError(source, describe(error, contigs)) from None
    return finished(start, fitted, f"Fitted to {batch.size:,} bases.", bases=batch.size)


def _new_model(
    contigs: Contigs, groups: list[str] | None, options: SegmentOptions
) -> LabelledModel:
    labels = state_labels(groups, options.states, _STATES)
    order = _ORDER if options.order is None else options.order
    if order > _MAX_ORDER or len(labels) * 4**order > _MAX_CONTEXTS:
        limits = f"order {_MAX_ORDER}, and {_MAX_CONTEXTS:,} contexts in all"
        raise UsageError(f"{len(labels)} states of order {order} are outside the limits: {limits}")
    like, generator = DnaContext.uniform(1, order), np.random.default_rng(options.seed)
    everything = Batch(like.in_context(contigs.bases, contigs.offsets), contigs.offsets)
    drawn = like.randomised(
        everything.sample(like, generator), len(labels), generator
    ).probabilities
    emission = DnaContext(_FIRST_CONTRAST * drawn + (1 - _FIRST_CONTRAST) * drawn.mean(axis=0))
    return new_model(labels, emission, _FIRST_LENGTH)
