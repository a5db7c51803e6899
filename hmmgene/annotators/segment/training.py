"""`hmmgene train --mode segment`: Baum-Welch, guided by an annotation if there is one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.segment.annotator import describe
from hmmgene.annotators.segment.labels import CODING, DISPUTED, OUTSIDE, BaseLabels, read_labels
from hmmgene.annotators.segment.model import LabelledModel, load_model
from hmmgene.errors import InputError, UsageError, unknown
from hmmgene.features import Trained
from hmmgene.hmm import HMM, DnaContext, ModelError, ObservationError
from hmmgene.hmm.data import Batch, Labels
from hmmgene.hmm.files import Document
from hmmgene.hmm.learning import Rules
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import SegmentOptions
from hmmgene.sequence.dna import UNKNOWN, Contigs

_ORDER, _STATES = 2, 2
_MAX_ORDER, _MAX_STATES, _MAX_CONTEXTS = 8, 256, 1 << 19  # so that the file stays loadable
_TOLERANCE = 1e-7  # nats for each base
_PSEUDOCOUNT = 0.5
_FIRST_LENGTH = 1000  # bases that a state lasts before training
_FIRST_CONTRAST = 0.2  # states that begin far apart tend to leave one of them unused


def train(
    samples: list[Sequences], annotation: Path | None, options: SegmentOptions, threads: int
) -> Trained:
    if options.model and (options.states, options.order) != (None, None):
        raise UsageError("states and order come from the model, so they cannot be given with one")
    given = load_model(options.model) if options.model else None
    source = ", ".join(sample.name for sample in samples)
    contigs, labels = Contigs.join(batch for one in samples for batch in one.batches()), None
    if annotation:
        labels = read_labels(annotation, contigs, source, list(given.tracks()) if given else [])
        contigs = labels.contigs
    if contigs.bases.min() == UNKNOWN:
        raise InputError(source, "has no known bases to learn from")
    try:
        start = given or _new_model(contigs, labels, options)
        batch = start.batch(contigs)
        if labels:
            batch = replace(batch, labels=Labels(labels.codes, _allowed(start, labels.names)))
    except ModelError as error:
        raise InputError(annotation or source, str(error)) from None
    model, tolerance = start.model.replace(threads=threads), _TOLERANCE * batch.size
    rules = Rules.checked(
        model.parts, model.emission, options.iterations, tolerance, pseudocount=_PSEUDOCOUNT
    )
    try:
        fitted = model.fit_batch(batch, rules, options.restarts, options.seed)
    except ObservationError as error:
        raise InputError(source, describe(error, contigs)) from None
    assert fitted.history
    text = start.document._replace(model=fitted, description=f"Fitted to {batch.size:,} bases.")
    report = {
        "states": start.states,
        "labels": start.labels,
        "bases": batch.size,
        "converged": fitted.history.converged,
        "log_likelihoods": [round(value, 3) for value in fitted.history.log_likelihoods],
    }
    return Trained(text.to_text().encode(), report)


def _new_model(
    contigs: Contigs, labels: BaseLabels | None, options: SegmentOptions
) -> LabelledModel:
    order = _ORDER if options.order is None else options.order
    each = (1 if labels else _STATES) if options.states is None else options.states
    groups = list(labels.names) if labels else ["state"]
    if labels and (labels.codes == OUTSIDE).any():
        rest = "noncoding" if groups == [CODING] else "background"
        groups += [rest] * (rest not in groups)
    count = each * len(groups)
    if not 0 < count <= _MAX_STATES or order > _MAX_ORDER or count * 4**order > _MAX_CONTEXTS:
        limits = (
            f"1 to {_MAX_STATES} states, order {_MAX_ORDER} and {_MAX_CONTEXTS:,} contexts in all"
        )
        raise UsageError(f"{count} states of order {order} are outside the limits: {limits}")
    names = {
        group if labels and each == 1 else f"{group}_{number + 1}": group
        for group in groups
        for number in range(each)
    }
    like, generator = DnaContext.uniform(1, order), np.random.default_rng(options.seed)
    sample = Batch(like.in_context(contigs.bases, contigs.offsets), contigs.offsets)
    drawn = like.randomised(sample.sample(like, generator), count, generator).probabilities
    emission = DnaContext(_FIRST_CONTRAST * drawn + (1 - _FIRST_CONTRAST) * drawn.mean(axis=0))
    moves = (np.eye(count) * (_FIRST_LENGTH - 1) + 1 / count) / _FIRST_LENGTH
    model = HMM(np.full(count, 1 / count), moves, emission, names)
    notes = {name: {"label": group} for name, group in names.items() if labels and each > 1}
    return LabelledModel.of(Document(model, notes=notes))


def _allowed(model: LabelledModel, names: list[str]) -> NDArray[np.bool_]:
    """Outside the rows, the states that no row names are allowed, or all if there are none."""
    members, allowed = model.tracks(), np.zeros((DISPUTED + 1, len(model.states)), np.bool_)
    for code, name in enumerate(names):
        if name not in members:
            raise ModelError(f"rows must name a state or label: {unknown('name', name, members)}")
        allowed[code, members[name]] = True
    unnamed = ~allowed.any(axis=0)
    if not unnamed.any() and "background" in names:
        unnamed = allowed[names.index("background")]
    allowed[OUTSIDE], allowed[DISPUTED] = unnamed if unnamed.any() else True, True
    return allowed
