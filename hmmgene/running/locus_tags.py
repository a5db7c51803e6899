"""Locus tags: the sample's prefix, and a number that counts its genes from the first contig on.

Batches are formatted apart, even on different machines, before anyone knows how many genes come
before them. So a batch's text holds marked numbers of its own, and `finish_tags` replaces those
when the batches are written in order.
"""

import hashlib
import string
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from hmmgene.features import Feature, called_genes
from hmmgene.io.writers.layout import TAG_MARK
from hmmgene.sequence.dna import Contigs

OWN_PREFIX = "auto"  # the value of the locus_tag option that asks for the sample's own

_PREFIX_LETTERS = 10  # NCBI allows 12; among 100,000 samples, two agree once in 30,000 cohorts
_BASES_READ = 16_000_000  # all of any prokaryote, yet no second pass over a large genome
_CHECKSUM_BASES = 1 << 16  # a checksum for each such stretch is faster than one strong hash
_LETTER_OF_BYTE = (string.ascii_uppercase * 10)[:256].encode()
_MARK = TAG_MARK.encode()


def tag_prefix(option: str | None, sample: str, batches: Iterable[Contigs]) -> str:
    """The user's prefix, or else letters that follow from the sample's name and bases.

    Neither would do alone: assemblers give every isolate's file the same name, and two isolates
    can have the same bases.
    """
    if option not in (None, OWN_PREFIX):
        return str(option)
    digest, bases_read = hashlib.sha256(sample.encode(errors="replace")), 0
    for batch in batches:
        bases = batch.bases.data
        for start in range(0, len(bases), _CHECKSUM_BASES):
            digest.update(zlib.crc32(bases[start : start + _CHECKSUM_BASES]).to_bytes(4))
        bases_read += len(bases)
        if bases_read >= _BASES_READ:
            break
    return digest.digest()[:_PREFIX_LETTERS].translate(_LETTER_OF_BYTE).decode()


def final_tags(prefix: str, first: int = 1) -> Iterator[str]:
    return (f"{prefix}_{number:05}" for number in count(first))


def give_tags(features: Iterable[Feature], tags: Iterator[str], rename: bool) -> None:
    """With `rename`, each gene's tag also becomes its ID."""
    for gene in called_genes(features):
        gene.take_locus_tag(tags, rename)


def give_provisional_tags(features: Sequence[Feature], rename: bool) -> int:
    """Returns how many there are."""
    numbers = count()
    give_tags(features, (f"{TAG_MARK}{number}{TAG_MARK}" for number in numbers), rename)
    return next(numbers)


def finish_tags(text: bytes, tags: Sequence[bytes]) -> bytes:
    """`tags` are the final ones, in the order of the provisional ones."""
    if not tags or _MARK not in text:
        return text
    pieces = text.split(_MARK)
    pieces[1::2] = [tags[int(number)] for number in pieces[1::2]]
    return b"".join(pieces)
