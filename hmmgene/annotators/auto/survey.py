"""What a whole sample is made of, which also settles its doubtful and its short contigs."""

import io
import math
import zipfile
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.auto.judging import SHORTEST_JUDGED, Judgement, eukaryote_log_odds, judge
from hmmgene.annotators.auto.model import stored_model
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.networks import logistic
from hmmgene.compute.threads import ordered_map
from hmmgene.io.model_file import ModelFile
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.dna import Contigs

Kind = Literal["prokaryote", "eukaryote", "organelle", "unknown"]
KINDS: tuple[Kind, ...] = ("prokaryote", "eukaryote", "organelle", "unknown")

_STRONGEST_PRIOR = 6.0  # log-odds; a long contig can overturn it, so that a lone stray is found
# A species that the model never saw has some contigs that look like the other kind. They are not
# proof of contamination, so the smaller kind must outweigh its share by this much.
_MINORITY_PENALTY = 1.0
_SHARE_ROUNDS = 30
# A sample of a few kilobases is taken for a prokaryote's unless it clearly is not.
_PRIOR_BASES, _USUAL_SHARE = 3000, 0.1
# Short contigs say little each, but in a sample that has hardly any others they must decide.
_SHORTEST_POOLED, _POOLED_FROM_BATCH, _LEAST_POOLED_BASES = 250, 500, 5000
_MEMBER = "auto.composition"


class Composition(NamedTuple):
    """The part of a sample's model that `--mode auto` adds to that of its main gene finder."""

    kind: Kind  # of most bases; organelle only if there is nothing else
    eukaryote_share: float  # of the bases outside organelles

    @property
    def prior(self) -> float:
        """The log-odds that a contig is a eukaryote's, before looking at it."""
        share = min(max(self.eukaryote_share, 1e-6), 1 - 1e-6)
        log_odds = math.log(share / (1 - share)) + _MINORITY_PENALTY * (2 * share - 1)
        return min(max(log_odds, -_STRONGEST_PRIOR), _STRONGEST_PRIOR)

    def added_to(self, model_bytes: bytes) -> bytes:
        """The file stays a model for its own mode too, since loaders pass over other members."""
        buffer = io.BytesIO(model_bytes)
        values = np.array([KINDS.index(self.kind), self.eukaryote_share])
        with (
            zipfile.ZipFile(buffer, "a") as archive,
            archive.open(zipfile.ZipInfo(f"{_MEMBER}.npy"), "w") as member,
        ):
            np.lib.format.write_array(member, values)
        return buffer.getvalue()

    @classmethod
    def stored_in(cls, file: ModelFile) -> "Composition | None":
        if _MEMBER not in file.arrays:
            return None
        kind, share = file.array(_MEMBER, np.float64, [2]).tolist()
        return cls(KINDS[int(kind)], share)


class Survey(NamedTuple):
    composition: Composition
    judgements: list[Judgement]  # one for each batch


def survey(sequences: Sequences, threads: int) -> Survey:
    batches = sequences.batches(lower_case=True)
    if sequences.kept_bases is not None and sequences.kept_bases < SHORTEST_JUDGED:
        return Survey(Composition("unknown", 0.0), [])
    judgements, parts, pools = [], [], []
    organelle_bases = 0
    for lengths, judgement, pool in ordered_map(_look, batches, threads):
        is_nuclear = np.ones(len(lengths), np.bool_)
        is_nuclear[list(judgement.organelles)] = False
        is_judged = is_nuclear & (judgement.log_odds != 0)
        organelle_bases += int(lengths[~is_nuclear].sum())
        judgements.append(judgement)
        parts.append([judgement.log_odds[is_judged], lengths[is_judged]])
        pools.append(pool)
    log_odds, bases = np.hstack([*parts, *pools])
    if not len(bases):
        return Survey(Composition("organelle" if organelle_bases else "unknown", 0.0), judgements)
    return Survey(composition_of(log_odds, bases), judgements)


def _look(batch: Contigs) -> tuple[Indices, Judgement, Floats]:
    """Also the log-odds of some short contigs, with the bases that each stands for."""
    lengths, pool = batch.lengths, np.zeros((2, 0))
    short = np.flatnonzero((lengths >= _SHORTEST_POOLED) & (lengths < SHORTEST_JUDGED))
    if (short_bases := lengths[short].sum()) >= max(_LEAST_POOLED_BASES, len(batch.bases) / 2):
        chosen = short[:: -(-len(short) // _POOLED_FROM_BATCH)]
        bases = lengths[chosen] * short_bases / lengths[chosen].sum()
        pool = np.array([eukaryote_log_odds(batch, chosen, stored_model()), bases])
    return lengths, judge(batch), pool


def composition_of(log_odds: Floats, bases: NDArray[Any]) -> Composition:
    """The mixing proportion of contigs with these lengths, by expectation-maximisation."""
    order = np.lexsort((bases, log_odds))  # so that the order of the contigs changes no bit
    log_odds, bases, total = log_odds[order], bases[order], bases.sum()
    share = 0.5
    for _ in range(_SHARE_ROUNDS):
        eukaryote_bases = float((bases * logistic(log_odds + math.log(share / (1 - share)))).sum())
        before = share
        share = (eukaryote_bases + _USUAL_SHARE * _PRIOR_BASES) / (total + _PRIOR_BASES)
        if abs(share - before) < 1e-4:
            break
    kind: Kind = "eukaryote" if eukaryote_bases > total / 2 else "prokaryote"
    return Composition(kind, round(float(share), 4))


def is_eukaryote(judgement: Judgement, composition: Composition) -> tuple[Flags, Floats]:
    """For each contig, the verdict and the probability of a eukaryote."""
    log_odds = judgement.log_odds + composition.prior
    return log_odds > 0, logistic(log_odds)


class Selection(Sequences):
    """Some of a sample's contigs, for a finder to train on."""

    def __init__(self, whole: Sequences, chosen: list[Flags]) -> None:
        """`chosen` has flags for each of the sample's leading batches."""
        super().__init__(whole.name, lambda lower_case: iter(()), whole.path)
        self.whole, self._chosen = whole, chosen

    def batches(self, lower_case: bool = False) -> Iterator[Contigs]:
        for chosen, batch in zip(self._chosen, self.whole.batches(lower_case), strict=False):
            if chosen.any():
                yield batch.select(chosen)
