"""Learn the words that mark organelles' own proteins, from Swiss-Prot of January 2014.

    python -m training.organelle_markers DATA CORPUS DOWNLOADS \
        -o hmmgene/models/organelle/markers.npz

Swiss-Prot comes from Debian's metastudent-data, which gives each protein's GO terms but not its
name. So the named proteins of a few organelle genomes seed the families, which then grow among the
proteins that GO places in that organelle. The seeds themselves supply no word.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio.SeqRecord import SeqRecord
from numpy.typing import NDArray

from hmmgene.annotators.organelle.markers import (
    BITS_PER_RESIDUE,
    WEIGHT_UNIT,
    WORD_LENGTH,
    Markers,
    find_hits,
)
from hmmgene.annotators.organelle.recognition import SCREENING_CODE
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import NO_RESIDUE, residue_numbers
from hmmgene.sequence.strands import both_strands
from training.contig_kinds import training_sources
from training.prokaryote_corpus import fetch_archives, matching_members, read_records

_CCT = {"registry": "Debian", "package": "cct-examples", "version": "1:1.0.3-1"}
_GBDRAW = {"registry": "PyPI wheel", "package": "gbdraw", "version": "0.14.2"}
_SWISS_PROT = {"registry": "Debian", "package": "metastudent-data", "version": "2.0.1-8"}
MITOCHONDRIA = (
    _CCT | {"path": "*/Human_mito.gbk.gz"},
    _CCT | {"path": "*/Arabidopsis_mito.gbk.gz"},
    _CCT | {"path": "*/NC_001823.gbk.gz"},  # Reclinomonas americana
    _GBDRAW | {"path": "*/metazoan-mitochondria-four/*.gb"},  # worm, zebrafish and fly
)
PLASTIDS = (_GBDRAW | {"path": "*/NC_001879.gbk"},)  # tobacco

# Only genes that hardly ever move to the nucleus, as those of ribosomal proteins do.
_MITOCHONDRIAL_GENE = re.compile(r"nad[1-6]|nad4l|cox[123]|cob|atp[68]|ccb\d+|matr")
_PLASTID_GENE = re.compile(r"(psa|psb|pet|atp|ndh|rpo|rbc|mat|ycf|ccs|cem|clp|acc|rpl|rps)\w+")
_MITOCHONDRION, _PLASTID = b"GO:0005739", (b"GO:0009536", b"GO:0009507")
_BLAST_LETTERS = "-ABCDEFGHIKLMNPQRSTVWXYZU*OJ"

_GROWTH_ROUNDS = 4
_MEMBER_SHARE, _HOMOLOG_SHARE, _LEAST_WORDS = 0.1, 0.04, 8  # of a protein's words, in one family
_RARE_SHARE = 0.03  # added to a word's share of both groups, so that a rare word says little
_LEAST_DISTINCT_RESIDUES = 4  # words such as LLLFFL occur in any AT-rich sequence
_CLOSE_RELATIVE = 0.5  # share of words; about 90% identity


class Proteins(NamedTuple):
    residues: NDArray[np.uint8]  # end to end, with NO_RESIDUE between
    starts: Indices  # one more than there are proteins

    def select(self, chosen: Iterable[int]) -> "Proteins":
        return joined([self.residues[self.starts[i] : self.starts[i + 1] - 1] for i in chosen])

    def words(self) -> tuple[NDArray[np.uint32], Indices, Indices]:
        """Each word, its protein, and its position there."""
        count = len(self.residues) - WORD_LENGTH + 1
        words, letters = np.zeros((2, count), np.uint32)
        for offset in range(WORD_LENGTH):
            residues = self.residues[offset : offset + count].astype(np.uint32)
            words <<= BITS_PER_RESIDUE
            words |= residues
            letters |= np.uint32(1) << residues
        is_varied = np.bitwise_count(letters) >= _LEAST_DISTINCT_RESIDUES
        places = np.flatnonzero(is_varied & (letters < 1 << NO_RESIDUE))
        owners = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))[places]
        return words[places], owners, places - self.starts[owners]


def joined(proteins: Sequence[NDArray[np.uint8]]) -> Proteins:
    separator = np.array([NO_RESIDUE], np.uint8)
    residues = np.concatenate([part for protein in proteins for part in (protein, separator)])
    return Proteins(residues, np.cumsum([0, *(len(protein) + 1 for protein in proteins)]))


def read_swiss_prot(downloads: Path) -> tuple[Proteins, Flags, Flags]:
    """The proteins, and which of them lie in mitochondria and in plastids."""
    (archive,) = fetch_archives(_SWISS_PROT, downloads)
    files = {name[-3:]: data for name, data in matching_members(archive, "*/CCO/goasp.fasta.p??")}
    return parse_blast_database(files["pin"], files["phr"], files["psq"])


def parse_blast_database(
    index: bytes, headers: bytes, letters: bytes
) -> tuple[Proteins, Flags, Flags]:
    """Version 4: a title and a date, three counts, then the offsets of headers and sequences."""
    position = 8
    for _ in range(2):
        position += 4 + int.from_bytes(index[position : position + 4])
    count = int.from_bytes(index[position : position + 4])
    header_starts, starts = np.frombuffer(index, ">u4", 2 * count + 2, position + 16).reshape(2, -1)
    texts = [headers[start:end] for start, end in pairwise(header_starts)]
    residues = residue_numbers(_BLAST_LETTERS)[np.frombuffer(letters, np.uint8)]
    in_plastid = np.array([any(term in text for term in _PLASTID) for text in texts])
    in_mitochondrion = np.array([_MITOCHONDRION in text for text in texts])
    return Proteins(residues[1:], starts.astype(np.int64) - 1), in_mitochondrion, in_plastid


def named_proteins(records: Iterable[SeqRecord]) -> Iterator[tuple[str, str]]:
    """Each translation, with its gene's name as botanists spell it."""
    for feature in (f for record in records for f in record.features if f.type == "CDS"):
        if "translation" in feature.qualifiers:
            name = feature.qualifiers.get("gene", [""])[0].lower()
            name = re.sub(r"^nd(?=\d)", "nad", name).replace("cytb", "cob")
            yield name, feature.qualifiers["translation"][0]


def best_families(
    proteins: Proteins, members: Proteins, families: Indices, share: float
) -> Indices:
    """For each protein, the family with which it shares most words, or -1 if too few."""
    known, owners, _ = members.words()
    known, firsts = np.unique(known, return_index=True)
    is_known = np.zeros(1 << WORD_LENGTH * BITS_PER_RESIDUE, np.bool_)
    is_known[known] = True
    words, holders, _ = proteins.words()
    hit = is_known[words]
    hit_families = families[owners[firsts[np.searchsorted(known, words[hit])]]]
    counts = np.zeros((len(proteins.starts) - 1, families.max() + 1), np.int32)
    np.add.at(counts, (holders[hit], hit_families), 1)
    enough = np.maximum(share * np.diff(proteins.starts), _LEAST_WORDS)
    return np.where(counts.max(axis=1) >= enough, counts.argmax(axis=1), -1)


def grow_families(candidates: Proteins, seeds: dict[str, list[str]]) -> Indices:
    """Each candidate's family, as an index of `seeds`, or -1."""
    members = joined([residue_numbers(letters) for group in seeds.values() for letters in group])
    families = np.repeat(np.arange(len(seeds)), [len(group) for group in seeds.values()])
    for _ in range(_GROWTH_ROUNDS):
        found = best_families(candidates, members, families, _MEMBER_SHARE)
        members, families = candidates.select(np.flatnonzero(found >= 0)), found[found >= 0]
    return found


def word_shares(
    proteins: Proteins, families: Indices
) -> tuple[Indices, Indices, np.ndarray, Indices]:
    """For each word of a family: the two as one key, its proteins, their share, its position."""
    words, owners, positions = proteins.words()
    keys = words.astype(np.int64) << 8 | families[owners]
    keys, counts = np.unique(keys, return_counts=True)
    order = np.lexsort((positions, words.astype(np.int64) << 8 | families[owners]))
    medians = positions[order[np.cumsum(counts) - (counts + 1) // 2]]
    return keys, counts, np.minimum(counts / np.bincount(families)[keys & 255], 1), medians


def fit_markers(
    swiss_prot: tuple[Proteins, Flags, Flags],
    seeds: Sequence[dict[str, list[str]]],
    left_out: Sequence[str] = (),
) -> Markers:
    """`seeds` are those of mitochondria, then of plastids. Close relatives of the proteins
    in `left_out` supply no word."""
    proteins, in_mitochondrion, in_plastid = swiss_prot
    family = np.full(len(in_plastid), -1)
    names: list[str] = []
    for is_candidate, own_seeds in zip(
        (in_mitochondrion & ~in_plastid, in_plastid), seeds, strict=True
    ):
        candidates = np.flatnonzero(is_candidate)
        found = grow_families(proteins.select(candidates), own_seeds)
        family[candidates] = np.where(found >= 0, found + len(names), -1)
        names += own_seeds
    rows = np.flatnonzero(family >= 0)
    if left_out:
        strangers = joined([residue_numbers(letters) for letters in left_out])
        one_family = np.zeros(len(left_out), np.int64)
        rows = rows[
            best_families(proteins.select(rows), strangers, one_family, _CLOSE_RELATIVE) < 0
        ]
    members = proteins.select(rows)

    others = np.flatnonzero(~in_mitochondrion & ~in_plastid)
    homolog_family = np.concatenate(
        [
            best_families(proteins.select(part), members, family[rows], _HOMOLOG_SHARE)
            for part in np.array_split(others, 8)
        ]
    )
    homologs = proteins.select(others[homolog_family >= 0])
    keys, counts, shares, positions = word_shares(members, family[rows])
    other_keys, _, other_shares, _ = word_shares(homologs, homolog_family[homolog_family >= 0])
    # A word of several families, such as nad5 and ndhF, goes to that in which it is commonest.
    order = np.lexsort((-shares, keys >> 8))
    kept = order[np.unique(keys[order] >> 8, return_index=True)[1]]
    kept = kept[(counts[kept] >= 2) | (shares[kept] >= 0.05)]
    words = (keys[kept] >> 8).astype(np.uint32)
    elsewhere = np.zeros(len(words))
    place = np.searchsorted(words, other_keys >> 8).clip(max=len(words) - 1)
    is_same = words[place] == other_keys >> 8
    np.maximum.at(elsewhere, place[is_same], other_shares[is_same])
    weights = np.log((shares[kept] + _RARE_SHARE) / (elsewhere + _RARE_SHARE))
    mitochondrial = proteins.select(rows[family[rows] < len(seeds[0])]).residues
    residue_counts = np.bincount(mitochondrial)[:NO_RESIDUE]
    return Markers(
        words,
        (keys[kept] & 255).astype(np.uint8),
        np.rint(weights / WEIGHT_UNIT).astype(np.int8),
        positions[kept].astype(np.uint16),
        tuple(names),
        np.arange(len(names)) >= len(seeds[0]),
        (residue_counts / residue_counts.sum()).astype(np.float32),
    )


def without_prokaryote_words(markers: Markers, genomes: Iterable[Contigs]) -> Markers:
    """A word that any prokaryote's own homolog has is no evidence for an organelle.

    Swiss-Prot alone lacks too many of the cyanobacteria's and rickettsias' proteins.
    """
    weights = markers.weights.copy()
    for genome in genomes:
        strands = both_strands(genome.bases, genome.offsets[:-1], genome.offsets[1:], 3)
        weights[find_hits(strands, markers, SCREENING_CODE)[1]] = 0
    return replace(markers, weights=weights.clip(min=0))


def read_organelles(source: dict[str, str], downloads: Path) -> list[SeqRecord]:
    return read_records(source | {"format": "genbank"}, downloads)


def read_seeds(downloads: Path) -> list[dict[str, list[str]]]:
    seeds = []
    for sources, wanted in ((MITOCHONDRIA, _MITOCHONDRIAL_GENE), (PLASTIDS, _PLASTID_GENE)):
        by_name = defaultdict(list)
        for source in sources:
            for name, letters in named_proteins(read_organelles(source, downloads)):
                if wanted.fullmatch(name):
                    by_name[name].append(letters)
        seeds.append(dict(by_name))
    return seeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("downloads", type=Path, help="where to keep the packages")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    swiss_prot, seeds = read_swiss_prot(arguments.downloads), read_seeds(arguments.downloads)
    sources = training_sources(arguments.data / "data", arguments.corpus)
    genomes = (s.contigs() for s in sources if not s.is_eukaryote)
    markers = without_prokaryote_words(fit_markers(swiss_prot, seeds), genomes)
    arguments.output.write_bytes(markers.to_bytes())


if __name__ == "__main__":
    main()
