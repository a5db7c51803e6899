"""What training on bases and on tracks share: new models, Baum-Welch, and the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hmmgene.annotators.segment.model import LabelledModel
from hmmgene.errors import UsageError
from hmmgene.features import Trained
from hmmgene.hmm import HMM, Emission
from hmmgene.hmm.base import Model
from hmmgene.hmm.data import Batch
from hmmgene.hmm.files import Document
from hmmgene.hmm.learning import FitSettings
from hmmgene.options import SegmentOptions

MAX_STATES = 256

_PSEUDOCOUNT = 0.5


def state_labels(groups: Sequence[str] | None, states: int | None, default: int) -> dict[str, str]:
    """The name and the label of each new state. `groups` are the labels of an annotation."""
    each = (1 if groups else default) if states is None else states
    if not 0 < (count := each * len(groups or [""])) <= MAX_STATES:
        raise UsageError(f"{count} states are outside the limits: 1 to {MAX_STATES} states")
    if not groups:
        return {f"state_{number}": f"state_{number}" for number in range(1, each + 1)}
    if each == 1:
        return {group: group for group in groups}
    return {f"{group}_{number}": group for group in groups for number in range(1, each + 1)}


def new_model(labels: dict[str, str], emission: Emission, duration: float) -> LabelledModel:
    """A model in which every state lasts about `duration` steps."""
    count = len(labels)
    moves = (np.eye(count) * (duration - 1) + 1 / count) / duration
    model = HMM(np.full(count, 1 / count), moves, emission, list(labels))
    notes = {name: {"label": label} for name, label in labels.items() if label != name}
    return LabelledModel.of(Document(model, notes=notes))


def baum_welch(
    model: Model, batch: Batch, options: SegmentOptions, threads: int, gain: float
) -> Model:
    """It stops when a round gains fewer nats for each step than `gain`."""
    tolerance = gain * batch.size
    settings = FitSettings.checked(
        model.parts, model.emission, options.iterations, tolerance, pseudocount=_PSEUDOCOUNT
    )
    return model.replace(threads=threads).fit_batch(batch, settings, options.restarts, options.seed)


def finished(start: LabelledModel, fitted: Model, description: str, **facts: Any) -> Trained:
    """The file of a fitted model, with the labels and settings of the one that it began as."""
    assert fitted.history
    text = start.document._replace(model=fitted, description=description).to_text()
    report = {"states": start.states, "labels": start.labels, **facts}
    report["converged"] = fitted.history.converged
    report["log_likelihoods"] = [round(value, 3) for value in fitted.history.log_likelihoods]
    return Trained(text.encode(), report)
