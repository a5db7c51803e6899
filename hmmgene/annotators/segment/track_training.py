"""Training on measured tracks: choose an emission, fit it to an even sample, name the states."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.segment import families
from hmmgene.annotators.segment.fitting import baum_welch, finished, new_model, state_labels
from hmmgene.annotators.segment.labels import Codes, LabelFile
from hmmgene.annotators.segment.measurements import Observer, Survey, TrackSettings
from hmmgene.annotators.segment.model import LabelledModel
from hmmgene.annotators.segment.unmethylated import with_unmethylated_state
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.errors import InputError
from hmmgene.features import Trained
from hmmgene.hmm import (
    BetaBinomial,
    Emission,
    Independent,
    ModelError,
    ObservationError,
    ladder,
    spaced,
)
from hmmgene.hmm.base import Model
from hmmgene.hmm.data import Batch, Labels
from hmmgene.io.tracks.samples import MeasuredTrack, Sites
from hmmgene.options import SegmentOptions

# At most, and at least half as many: enough even for a state that holds 0.1% of them.
SAMPLE_STEPS = 1_000_000

_WINDOW = 4096  # steps in a row that are sampled together
_STATES = 2
_TOLERANCE = 1e-5  # nats for each step
_FIRST_DURATION = 50  # steps that a state lasts before training


def train_on_tracks(
    tracks: list[MeasuredTrack],
    given: LabelledModel | None,
    labels: LabelFile | None,
    options: SegmentOptions,
    threads: int,
) -> Trained:
    first_batch = next(tracks[0].batches())
    survey = Survey.of(tracks[0], first_batch)
    if given:
        like, settings = given.model.emission, given.track_settings
    else:
        like, units = families.choose_family(survey, first_batch.sites.values)
        settings = TrackSettings(units=units)
    del first_batch
    if options.bin_size is not None:
        settings = settings._replace(bin_size=options.bin_size)
    observer = Observer(like, settings, survey)
    settings = observer.settings

    steps, codes = _even_sample(tracks, like, settings, labels)
    batch = observer.batch(steps)
    if not (start := given):
        names = state_labels(labels.groups(codes) if labels else None, options.states, _STATES)
        generator, values = np.random.default_rng(options.seed), observer.observations(steps)
        emission = families.first_emission(like, batch, values, len(names), generator)
        start = new_model(names, emission, _FIRST_DURATION)
    if labels:
        batch = replace(batch, labels=Labels(codes, labels.allowed(start)))
    fitted = baum_welch(start.model, batch, options, threads, _TOLERANCE)
    if not given:
        if not labels:
            fitted = _with_low_state_first(fitted, batch, options, threads)
        has_distances = not (settings.bin_size or survey.is_contiguous)
        if has_distances and (per_base := _fit_per_base(fitted, batch, steps, options, threads)):
            fitted, settings = per_base, settings._replace(per_base=True)
        fitted = fitted if labels else _sorted_by_mean(fitted)
    description = f"Fitted to {batch.size:,} {'bins' if settings.bin_size else 'rows'} of a track."
    facts = {"emission": _family_names(fitted.emission), "steps": batch.size, **settings.as_table()}
    if not given:
        facts["means"] = (fitted.emission.expectations() * (settings.units or 1)).round(4).tolist()
    return finished(start.reading(settings), fitted, description, **facts)


class _Window(NamedTuple):
    """Steps in a row."""

    starts: Indices
    ends: Indices
    values: Floats
    opens: Flags  # at the first step, and wherever a contig begins
    codes: Codes  # of the labels


def _even_sample(
    tracks: list[MeasuredTrack], like: Emission, settings: TrackSettings, labels: LabelFile | None
) -> tuple[Sites, Codes]:
    """Evenly spaced windows as sequences of their own, and the label of each step."""
    kept: list[_Window] = []
    stride, size = 1, 0
    windows = chain.from_iterable(_windows(track, like, settings, labels) for track in tracks)
    for number, window in enumerate(windows):
        if number % stride == 0:
            kept.append(_Window._make(column.copy() for column in window))
            size += len(window.starts)
        if size > SAMPLE_STEPS:  # the total is not known beforehand, so the sample is halved
            kept, stride = kept[::2], 2 * stride
            size = sum(len(window.starts) for window in kept)
    if not kept:
        raise ObservationError("there are no observations to learn from")
    starts, ends, values, opens, codes = map(np.concatenate, zip(*kept, strict=True))
    return Sites(starts, ends, values, np.append(np.flatnonzero(opens), len(opens))), codes


def _windows(
    track: MeasuredTrack, like: Emission, settings: TrackSettings, labels: LabelFile | None
) -> Iterator[_Window]:
    """All of a track, less the contigs that an annotation does not mention."""
    if labels:
        labels.check_contigs(track.contig_names, track.name)
    observer = None
    for contigs in track.batches():
        try:
            observer = observer or Observer(like, settings, Survey.of(track, contigs))
            steps = observer.steps(contigs)
        except (ModelError, ObservationError) as error:
            raise InputError(track.name, str(error)) from None
        opens = np.zeros(len(steps.starts) + 1, np.bool_)
        opens[steps.offsets] = True
        whole = _Window(*steps[:3], opens[:-1], np.zeros(len(steps.starts), np.uint8))
        if labels:
            codes = labels.of_positions(contigs, (steps.starts + steps.ends) // 2)
            is_used = np.repeat(list(map(labels.mentions, contigs.names)), np.diff(steps.offsets))
            whole = _Window._make(column[is_used] for column in whole._replace(codes=codes))
        whole.opens[::_WINDOW] = True
        for first in range(0, len(whole.starts), _WINDOW):
            yield _Window._make(column[first : first + _WINDOW] for column in whole)


def _fit_per_base(
    per_row: Model, batch: Batch, steps: Sites, options: SegmentOptions, threads: int
) -> Model | None:
    """A model whose transitions depend on the distance, if that explains the track better."""
    distances = spaced.distances_between(steps.starts, steps.offsets)
    if not distances.any() or len(per_row.start) > spaced.MAX_STATES:
        return None
    spacing = ladder.RUNGS[distances[distances > 0]].mean()
    stays = np.eye(len(per_row.start))
    start = per_row.replace(transitions=stays + (per_row.transitions - stays) / spacing)
    spaced_batch = replace(batch, distances=distances)
    per_base = baum_welch(start, spaced_batch, replace(options, restarts=0), threads, _TOLERANCE)
    is_better = per_base.score_batch(spaced_batch).sum() > per_row.score_batch(batch).sum()
    return per_base if is_better else None


def _with_low_state_first(
    fitted: Model, batch: Batch, options: SegmentOptions, threads: int
) -> Model:
    """For a methylome that has unmethylated regions, that state stands for them."""
    fitted = _sorted_by_mean(fitted)
    if not isinstance(fitted.emission, BetaBinomial):
        return fitted
    start = with_unmethylated_state(fitted, batch, np.random.default_rng(options.seed))
    if start is None:
        return fitted
    return baum_welch(start, batch, replace(options, restarts=0), threads, _TOLERANCE)


def _sorted_by_mean(model: Model) -> Model:
    """The states in the order of their means, under the same list of names."""
    emission, order = families.in_order_of_means(model.emission)
    moves = model.transitions[np.ix_(order, order)]
    result = model.replace(start=model.start[order], transitions=moves, emission=emission)
    result.history = model.history
    return result


def _family_names(emission: Emission) -> str:
    tracks = emission.tracks if isinstance(emission, Independent) else [emission]
    return ", ".join(str(track.family) for track in tracks)
