"""The published rules, against plain transcriptions of their descriptions."""

from fractions import Fraction

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from hmmgene import find_cpg_islands
from hmmgene.errors import HmmgeneError

RULES = "ucsc", "gardiner-garden", "takai-jones"


def spans(source, definition):
    return [(i.start, i.end) for i in find_cpg_islands(source, definition=definition)]


def meets(text, definition):
    c, g, cpgs = text.count("C"), text.count("G"), text.count("CG")
    gc, ratio = Fraction(c + g, len(text)), Fraction(cpgs * len(text), max(c * g, 1))
    if definition != "takai-jones":
        return len(text) > 200 and gc > Fraction(1, 2) and ratio > Fraction(3, 5)
    is_rich = gc >= Fraction(55, 100) and ratio >= Fraction(65, 100)
    return len(text) >= 500 and is_rich and 200 * cpgs >= 7 * len(text)


def by_running_score(text):
    """From each CpG, follow the score until it runs out, and go on after its peak."""
    found, start = [], text.find("CG")
    while start >= 0:
        score = best = 0
        for position in range(start, len(text)):
            score += 17 if text.startswith("CG", position) else -1
            if score > best:
                best, end = score, position + 2
            if score <= 0:
                break
        found += [(start, end)] * meets(text[start:end], "ucsc")
        start = text.find("CG", end)
    return found


def by_windows(text, definition, size):
    def window(start):
        return start + size <= len(text) and meets(text[start : start + size], definition)

    found, start = [], 0
    while start + size <= len(text):
        if not window(start):
            start += 1
            continue
        last = start + size
        while window(last):
            last += size
        while not window(last):
            last -= 1
        trimmed = ((start + cut, last + size - cut) for cut in range((last - start) // 2 + 1))
        fitting = (span for span in trimmed if meets(text[slice(*span)], definition))
        start, end = next(fitting, (start, start + size))
        if found and start - found[-1][1] < 100 and meets(text[found[-1][0] : end], definition):
            start = found.pop()[0]
        found.append((start, start := end))
    return found


def test_ucsc_follows_its_running_score(human_dna):
    found = spans(human_dna, "ucsc")
    assert len(found) > 30
    assert found == by_running_score(human_dna.upper())


@pytest.mark.parametrize(("definition", "size"), [("gardiner-garden", 201), ("takai-jones", 500)])
def test_windows_follow_the_published_search(human_dna, definition, size):
    around = spans(human_dna, "ucsc")[::5]
    text = "".join(human_dna[start - 2000 : end + 2000] for start, end in around).upper()
    found = spans(text, definition)
    assert len(found) > 3
    assert found == by_windows(text, definition, size)


@pytest.mark.parametrize("definition", RULES)
def test_only_ucsc_honours_soft_masking(human_dna, definition):
    left, right = human_dna[:500_000].upper(), human_dna[500_000:].upper()
    expected = "N" * len(left) + right if definition == "ucsc" else left + right
    assert spans(left.lower() + right, definition) == spans(expected, definition)


@pytest.mark.parametrize("definition", RULES)
def test_every_island_meets_its_rule_within_its_own_contig(definition):
    rng = np.random.default_rng(0)
    units = "CG", "GC", "C", "G", "AT", "N", "CCCCCG", "CGGGGG"
    texts = [
        "".join(str(rng.choice(units)) * rng.integers(120) for _ in range(n)) + "C"
        for n in range(40)
    ]
    records = [SeqRecord(Seq("G" + text), f"c{n}") for n, text in enumerate(texts)]
    together = find_cpg_islands(records, definition=definition, tracks=True)
    assert len(together) > 20
    for record in records:
        own = [(i.start, i.end) for i in together if i.contig == record.id]
        assert own == spans(record, definition)
        assert all(meets(str(record.seq[start:end]), definition) for start, end in own)
        assert together.posterior(record.id).sum() == sum(end - start for start, end in own)


def test_a_genome_without_depletion_gets_islands_by_a_rule():
    assert spans("AT" * 500 + "ACGTGC" * 100 + "AT" * 500, "ucsc") == [(1001, 1597)]


@pytest.mark.parametrize("option", [{"model": "human"}, {"threshold": 0.5}, {"min_length": 300}])
def test_options_that_a_rule_ignores_are_refused(option):
    with pytest.raises(HmmgeneError, match="does not apply"):
        find_cpg_islands("ACGT" * 100, definition="ucsc", **option)
