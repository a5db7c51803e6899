import numpy as np
import pytest

from hmmgene.annotators.rna.finder import find_rna
from hmmgene.sequence.dna import Contigs, decode, encode


@pytest.fixture(scope="session")
def find():
    """The features of contigs named c0, c1 and so on."""

    def run(*sequences, **options):
        names = [f"c{number}" for number in range(len(sequences))]
        return find_rna(Contigs.from_arrays(names, list(map(encode, sequences))), **options)

    return run


@pytest.fixture(scope="session")
def chlamydia(find, bacterial_dna):
    return find(bacterial_dna)


@pytest.fixture
def random_dna():
    rng = np.random.default_rng(0)

    def draw(length, gc=0.5):
        shares = np.array([1 - gc, gc, gc, 1 - gc]) / 2
        return decode(rng.choice(4, length, p=shares).astype(np.uint8))

    return draw


@pytest.fixture
def crispr_array(random_dna):
    """Copies of the repeat of Streptococcus pyogenes, with random spacers."""
    repeat = "GTTTTAGAGCTATGCTGTTTTGAATGGTCCCAAAAC"
    return lambda copies: repeat + "".join(random_dna(30) + repeat for _ in range(copies - 1))
