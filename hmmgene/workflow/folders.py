"""The samples in a folder and its subfolders, such as a download from NCBI Datasets."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hmmgene.running.tasks import sample_name

_SEQUENCE_SUFFIXES = {
    *("fasta", "fa", "fna", "fas", "fsa", "fsa_nt", "ffn", "mfa", "seq", "2bit"),
    *("gb", "gbk", "gbff", "genbank", "embl"),
}
# A plain .bed or .tsv may be a track too, but far more often it is a mask or a sheet.
_TRACK_SUFFIXES = {"bedgraph", "bg", "bdg", "bw", "bigwig", "bedmethyl", "cov"}

# What assemblers call their result, the most finished first. Their other files are drafts.
_ASSEMBLIES = (
    *("contigs", "final.contigs", "assembly", "consensus", "scaffolds"),
    *("genomic", "genome"),
)
_NCBI_GENOME = re.compile(r"GC[AF]_\d+\.\d+_.*(?<!_from)_genomic")
_NCBI_FOLDERS = ("ncbi_dataset", "data")
_SUMMARIES = (".genes.json", ".cpg.json", ".segments.json")

log = logging.getLogger("hmmgene")


def is_sample_file(name: str, with_tracks: bool = True) -> bool:
    wanted = _SEQUENCE_SUFFIXES | _TRACK_SUFFIXES if with_tracks else _SEQUENCE_SUFFIXES
    return not name.startswith(".") and bool(_suffixes(name) & wanted)


def is_track_file(path: str) -> bool:
    """By its name alone."""
    return bool(_suffixes(os.path.basename(path)) & {*_TRACK_SUFFIXES, "bed", "tsv"})


def _suffixes(name: str) -> set[str]:
    return set(name.removeprefix(sample_name(name)).lower().split("."))


def find_samples(top: Path, results: Path, with_tracks: bool) -> list[tuple[str, str]]:
    """Each sample's name and path. Equal names in different folders get their folders in front."""
    left_out: list[Path] = []
    found = list(_walk(top, (), {results.resolve()}, with_tracks, left_out))
    if left_out:
        others = f" and {len(left_out) - 1:,} more" if len(left_out) > 1 else ""
        log.warning("leaving out %s%s, which lie beside an assembly", left_out[0], others)
    uses = Counter(name for _, name, _ in found)
    return [
        ("_".join([*folders, name]) if uses[name] > 1 else name, path)
        for folders, name, path in found
    ]


def _walk(
    folder: Path,
    below_top: tuple[str, ...],
    seen: set[Path],
    with_tracks: bool,
    left_out: list[Path],
) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Each sample's folders below the top, its name and its path. `seen` stops loops of links."""
    seen.add(folder.resolve())
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    names = [entry.name for entry in entries if not entry.is_dir()]
    files = [name for name in names if is_sample_file(name, with_tracks)]
    if below_top:
        files = _without_results(files, names)
        if assembly := _assembly(files):
            stem = sample_name(assembly)
            if stem in _ASSEMBLIES:
                left_out += [folder / name for name in files if name != assembly]
                stem = "_".join(name for name in below_top if name not in _NCBI_FOLDERS) or stem
            yield below_top, stem, str(folder / assembly)
            return
    yield from ((below_top, sample_name(name), f"{folder}/{name}") for name in files)
    for entry in entries:
        is_visible_folder = entry.is_dir() and not entry.name.startswith(".")
        if is_visible_folder and Path(entry.path).resolve() not in seen:
            path = folder / entry.name
            yield from _walk(path, (*below_top, entry.name), seen, with_tracks, left_out)


def _without_results(files: list[str], names: list[str]) -> list[str]:
    """The genes and tracks that an earlier run wrote are no samples."""
    annotated = {name.rsplit(".", 2)[0] for name in names if name.endswith(_SUMMARIES)}

    def is_result(name: str) -> bool:
        stem = sample_name(name)
        owners = (stem.rsplit(".", dots)[0] for dots in (1, 2))
        return stem not in annotated and any(owner in annotated for owner in owners)

    return [name for name in files if not is_result(name)]


def _assembly(files: list[str]) -> str | None:
    """The one genome in the folder of an assembler or of an NCBI accession, if it is one."""
    genomes = [name for name in files if _NCBI_GENOME.fullmatch(sample_name(name))]
    if len({sample_name(name) for name in genomes}) == 1:
        return genomes[0]  # .fna sorts before .gbff
    named = (name for stem in _ASSEMBLIES for name in files if sample_name(name) == stem)
    return None if genomes else next(named, None)
