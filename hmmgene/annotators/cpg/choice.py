"""Which model an input gets when the user names none."""

from typing import Literal, NamedTuple

from hmmgene.annotators.cpg import classical
from hmmgene.annotators.cpg.composition import Composition
from hmmgene.annotators.cpg.model import HUMAN, MOUSE

LEAST_TRAINING_BASES = 1_000_000
UNDEPLETED = 0.62  # a background ratio from here on leaves islands nothing to stand out from

_HUMAN_DEPLETION = 0.33  # the highest background ratio of a long human region
_HUMAN_GC = 0.3, 0.7
# Of all CpGs. Each species has several times as many in its own repeats, and the other under 1%.
_HUMAN_REPEAT_SHARE, _MOUSE_REPEAT_SHARE = 0.02, 0.04
_MAMMAL_SIGNATURE, _ISLAND_SIGNATURE = 1.75, 1.3  # the least of mammals' DNA, and of their islands
_ISLAND_GC = 0.44  # the least of an island with its shores
_FRAGMENT = 20_000  # bases; a piece this short may be one island and its shores
_SHORTEST_JUDGED = 200  # bases
# How far a short region's ratio and signature stray, times the root of its length.
_RATIO_SCATTER, _SIGNATURE_SCATTER = 120, 19
_ENRICHMENT = 1.4  # of an island's ratio over the background's


class Choice(NamedTuple):
    method: Literal["stored", "assumed", "adapted", "self-trained", "none"]
    reason: str
    stored: str = HUMAN  # the model that is used or adapted


def choose(found: Composition) -> Choice:
    measured = f"background CpG ratio {found.background_ratio:.2f}, GC {found.gc:.0%}"
    is_short = found.bases < LEAST_TRAINING_BASES
    has_human_gc = _HUMAN_GC[0] <= found.gc <= _HUMAN_GC[1]
    # The shorter a mammal's region is, the richer in CpG it can be.
    richest = min(_HUMAN_DEPLETION + _scatter(_RATIO_SCATTER, found), UNDEPLETED)
    if found.background_ratio < richest:
        like = "CpG depletion and repeats are like {} ones " + f"({measured})"
        if found.mouse_repeats >= max(_MOUSE_REPEAT_SHARE, found.human_repeats):
            return Choice("stored", like.format(MOUSE), MOUSE)
        if found.human_repeats >= _HUMAN_REPEAT_SHARE:
            return Choice("stored", like.format(HUMAN))
    limit = richest if found.signature >= _MAMMAL_SIGNATURE else _HUMAN_DEPLETION
    if has_human_gc and found.background_ratio < limit:
        depleted = "CpG is depleted as in human DNA"
        if is_short:
            return Choice("stored", f"{depleted} ({measured})")
        return Choice("adapted", f"{depleted}, but repeats differ ({measured})")
    if min(found.contig_length, found.bases) <= _FRAGMENT and _could_be_from_a_mammal(found):
        reason = "the sequences are too short to show their genome's CpG depletion"
        return Choice("assumed", f"{reason}, and could be from a mammal")
    if found.background_ratio >= UNDEPLETED:
        return Choice("none", f"the input has no CpG depletion ({measured})")
    unlike = f"the composition is unlike human DNA ({measured})"
    if is_short:
        method: Literal["adapted", "none"] = "adapted" if has_human_gc else "none"
        return Choice(method, f"{unlike}, and the input is too short for self-training")
    return Choice("self-trained", unlike)


def _scatter(size: float, found: Composition) -> float:
    return float(size / max(found.bases, 1) ** 0.5)


def _could_be_from_a_mammal(found: Composition) -> bool:
    """Human islands keep a signature near 1.4, and the leeway shrinks as evidence grows."""
    is_rich_or_depleted = found.gc >= _ISLAND_GC or found.background_ratio < UNDEPLETED
    has_signature = found.signature >= _ISLAND_SIGNATURE - _scatter(_SIGNATURE_SCATTER, found)
    return found.bases < _SHORTEST_JUDGED or (is_rich_or_depleted and has_signature)


def least_ratio(found: Composition) -> float:
    """The CpG ratio that an island needs to count as enriched in this genome."""
    return round(max(classical.LEAST_RATIO, _ENRICHMENT * found.background_ratio), 2)
