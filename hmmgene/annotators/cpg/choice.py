"""Which model an input gets when the user names none."""

from typing import Literal, NamedTuple

from hmmgene.annotators.cpg import classical
from hmmgene.annotators.cpg.composition import Composition

LEAST_TRAINING_BASES = 1_000_000
UNDEPLETED = 0.62  # a background ratio from here on leaves islands nothing to stand out from

_HUMAN_DEPLETION = 0.33
_HUMAN_GC = 0.3, 0.7
_HUMAN_REPEAT_SHARE = 0.02
_MAMMAL_SIGNATURE = 1.75
_FRAGMENT = 20_000  # bases; a piece this short may be one island and its shores


class Choice(NamedTuple):
    method: Literal["stored", "assumed", "adapted", "self-trained", "none"]
    reason: str


def choose(found: Composition) -> Choice:
    measured = f"background CpG ratio {found.background_ratio:.2f}, GC {found.gc:.0%}"
    is_depleted = found.background_ratio < UNDEPLETED
    is_short = found.bases < LEAST_TRAINING_BASES
    has_human_gc = _HUMAN_GC[0] <= found.gc <= _HUMAN_GC[1]
    # The shorter a mammal's region is, the richer in CpG it can be.
    richest = min(_HUMAN_DEPLETION + 120 / max(found.bases, 1) ** 0.5, UNDEPLETED)
    if found.human_repeats >= _HUMAN_REPEAT_SHARE and found.background_ratio < richest:
        return Choice("stored", f"CpG depletion and repeats are like human ones ({measured})")
    limit = richest if found.signature >= _MAMMAL_SIGNATURE else _HUMAN_DEPLETION
    if has_human_gc and found.background_ratio < limit:
        if is_short:
            return Choice("stored", f"CpG is depleted as in human DNA ({measured})")
        return Choice(
            "adapted", f"CpG is depleted as in human DNA, but repeats differ ({measured})"
        )
    if min(found.contig_length, found.bases) <= _FRAGMENT and _could_be_from_a_mammal(found):
        reason = "the sequences are too short to show their genome's CpG depletion"
        return Choice("assumed", f"{reason}, and could be from a mammal")
    if not is_depleted:
        return Choice("none", f"the input has no CpG depletion ({measured})")
    unlike = f"the composition is unlike human DNA ({measured})"
    if is_short:
        method: Literal["adapted", "none"] = "adapted" if has_human_gc else "none"
        return Choice(method, f"{unlike}, and the input is too short for self-training")
    return Choice("self-trained", unlike)


def _could_be_from_a_mammal(found: Composition) -> bool:
    """Human islands keep a signature near 1.4, and the leeway shrinks as evidence grows."""
    is_rich_or_depleted = found.gc >= 0.44 or found.background_ratio < UNDEPLETED
    leeway = 19 / max(found.bases, 1) ** 0.5
    return found.bases < 200 or (is_rich_or_depleted and found.signature >= 1.3 - leeway)


def least_ratio(found: Composition) -> float:
    """The CpG ratio that an island needs to count as enriched in this genome."""
    return round(max(classical.LEAST_RATIO, 1.4 * found.background_ratio), 2)
