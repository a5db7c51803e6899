"""Each contig's kind, and so its finder, from its own judgement and the sample's make-up."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.auto.judging import SHORTEST_JUDGED, judge
from hmmgene.annotators.auto.survey import Composition, Kind, is_eukaryote
from hmmgene.compute.arrays import Flags
from hmmgene.features import ContigKind
from hmmgene.sequence.dna import Contigs


class Route(NamedTuple):
    """Which finder a contig goes to."""

    kind: Kind
    code: int | None = None  # an organelle's


class Routing(NamedTuple):
    kinds: list[ContigKind]  # for each contig
    routes: dict[Route, Flags]  # the contigs of each finder that is needed


def route(contigs: Contigs, composition: Composition, chosen_code: int | None) -> Routing:
    """`chosen_code` is the user's, which is for organelles only in a sample of nothing else."""
    follower = _follower(composition)
    kinds = [follower] * len(contigs)
    if len(contigs.bases) < SHORTEST_JUDGED:
        main = Route("eukaryote" if follower.kind == "eukaryote" else "prokaryote")
        return Routing(kinds, {main: np.ones(len(contigs), np.bool_)})
    judgement = judge(contigs)
    verdicts, of_eukaryote = is_eukaryote(judgement, composition)
    for index in np.flatnonzero(judgement.log_odds).tolist():
        kinds[index] = _likelier(float(of_eukaryote[index]))
    routes = {Route("prokaryote"): ~verdicts, Route("eukaryote"): verdicts}
    for index, (name, code, probability) in judgement.organelles.items():
        if composition.kind == "organelle":
            code = chosen_code or code
        kinds[index] = ContigKind("organelle", probability, code, name)
        for chosen in routes.values():
            chosen[index] = False
        routes.setdefault(Route("organelle", code), np.zeros(len(contigs), np.bool_))[index] = True
    return Routing(kinds, {way: chosen for way, chosen in routes.items() if chosen.any()})


def _follower(composition: Composition) -> ContigKind:
    """The kind of a contig that cannot be judged by itself."""
    if composition.kind in ("unknown", "organelle"):
        return ContigKind("unknown", None, None)
    return _likelier(1 / (1 + float(np.exp(-composition.prior))))


def _likelier(of_eukaryote: float) -> ContigKind:
    if of_eukaryote > 0.5:
        return ContigKind("eukaryote", of_eukaryote, None)
    return ContigKind("prokaryote", 1 - of_eukaryote, None)
