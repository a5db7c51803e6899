import numpy as np
import pytest

from hmmgene.sequence import dna


def _simulate(random, length, gc, ratio):
    """Independent bases, with CpGs deaminated until about `ratio` of them are left."""
    bases = random.choice(4, length, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2).astype(np.uint8)
    cpgs = np.flatnonzero((bases[:-1] == dna.C) & (bases[1:] == dna.G))
    lost = cpgs[random.random(len(cpgs)) > ratio]
    forward = random.random(len(lost)) < 0.5
    bases[lost[forward]], bases[lost[~forward] + 1] = dna.T, dna.A
    return bases


@pytest.fixture(scope="session")
def planted():
    """A genome as text, and the islands of 1 kb in it. Compositions are (GC, CpG ratio)."""

    def plant(length, background, island=(0.62, 0.95), seed=0):
        random = np.random.default_rng(seed)
        bases = _simulate(random, length, *background)
        spans = [(start, start + 1000) for start in range(10_000, length - 1000, 30_000)]
        for start, end in spans:
            bases[start:end] = _simulate(random, end - start, *island)
        return dna.decode(bases), spans

    return plant


@pytest.fixture(scope="session")
def base_f1():
    def f1(islands, spans):
        called = {base for island in islands for base in range(island.start, island.end)}
        real = {base for span in spans for base in range(*span)}
        return 2 * len(called & real) / (len(called) + len(real))

    return f1
