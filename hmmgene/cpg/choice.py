"""Which model an input gets when the user names none."""

from typing import Literal, NamedTuple

from hmmgene.cpg.composition import Composition

LEAST_TRAINING_BASES = 1_000_000
UNDEPLETED = 0.62  # a background ratio from here on leaves islands nothing to stand out from

_HUMAN_DEPLETION = 0.33
_HUMAN_GC = 0.33, 0.65
_HUMAN_REPEAT_SHARE = 0.05
_FRAGMENT = 20_000  # bases; a piece this short may be one island and its shores


class Choice(NamedTuple):
    method: Literal["stored", "adapted", "self-trained", "none"]
    reason: str


def choose(found: Composition) -> Choice:
    ratio = f"background CpG ratio {found.background_ratio:.2f}"
    is_depleted = found.background_ratio < UNDEPLETED
    is_like_human = (
        found.background_ratio <= _HUMAN_DEPLETION and _HUMAN_GC[0] <= found.gc <= _HUMAN_GC[1]
    )
    if is_depleted and found.human_repeats >= _HUMAN_REPEAT_SHARE:
        return Choice("stored", f"CpG is depleted ({ratio}) and the repeats are like human ones")
    if found.bases < LEAST_TRAINING_BASES and is_like_human:
        return Choice("stored", f"CpG is as depleted as in human DNA ({ratio})")
    if is_like_human:
        return Choice(
            "adapted", f"CpG is as depleted as in human DNA ({ratio}), but repeats differ"
        )
    if found.contig_length <= _FRAGMENT and _could_be_from_a_mammal(found):
        reason = "the sequences are too short to show depletion, and could be from a mammal"
        return Choice("stored", reason)
    if not is_depleted:
        return Choice("none", f"the input has no CpG depletion ({ratio})")
    unlike = f"the composition is unlike human DNA ({ratio}, GC {found.gc:.0%})"
    if found.bases < LEAST_TRAINING_BASES:
        return Choice("adapted", f"{unlike}, and the input is too short for self-training")
    return Choice("self-trained", unlike)


def _could_be_from_a_mammal(found: Composition) -> bool:
    """Human islands keep a signature near 1.4, and the leeway shrinks as evidence grows."""
    is_rich_or_depleted = found.gc >= 0.5 or found.background_ratio < UNDEPLETED
    leeway = 25 / max(found.bases, 1) ** 0.5
    return found.bases < 200 or (is_rich_or_depleted and found.signature >= 1.3 - leeway)


def least_ratio(found: Composition) -> float:
    """The CpG ratio that an island needs to count as enriched in this genome."""
    return round(max(0.5, 1.4 * found.background_ratio), 2)
