"""A sample's output files: each batch is rendered on its own, then all are written in order."""

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, cast

from hmmgene.features import Annotation, Region
from hmmgene.io.atomic import FilePath, draft, final_name
from hmmgene.io.writers import bed
from hmmgene.io.writers.contig_table import contig_kinds
from hmmgene.io.writers.formats import SECTIONS
from hmmgene.io.writers.layout import Sample
from hmmgene.io.writers.tracks import BatchTracks, TrackWriter
from hmmgene.running.earlier_results import refuse_foreign_gff, settle_earlier_files
from hmmgene.running.locus_tags import final_tags, finish_tags, give_provisional_tags
from hmmgene.running.outputs import file_name, file_stem, text_formats
from hmmgene.running.statistics import Statistics
from hmmgene.running.summary import Summary, summarise, to_json
from hmmgene.running.tasks import TASKS
from hmmgene.running.verdicts import assembly_warnings

_REGIONS_AT_ONCE = 50_000


class Rendered(NamedTuple):
    """A share of every output."""

    texts: dict[str, list[bytes]]  # for each format, one for each section of its file
    statistics: Statistics
    provisional_tags: int = 0  # how many locus tags the texts still need
    tracks: BatchTracks | None = None  # with the first share of each batch


def render(
    annotation: Annotation, outputs: Sequence[str], description: Summary
) -> Iterable[Rendered]:
    """A batch's shares. Only the first is made now, as millions of rows would not fit in memory.

    Genes that have no locus tags are given provisional ones, in place.
    """
    formats = text_formats(outputs, description.get("mode"))
    if description["task"] == "genes":
        shares = iter([_gene_share(annotation, formats, description)])
    else:
        shares = _region_shares(annotation, formats)
    contigs, pieces = annotation.contigs, annotation.pieces() if "tracks" in outputs else ()
    first = next(shares)._replace(tracks=BatchTracks(contigs.names, contigs.offsets, pieces))
    first.statistics.count_contigs(contigs)
    first.statistics.counts.update(annotation.counts)
    return chain([first], shares)


def sample_facts(description: Summary) -> Sample:
    organism = description["settings"].get("organism")
    return Sample(description.get("mode"), description["genetic_code"], organism)


def _gene_share(annotation: Annotation, formats: Sequence[str], description: Summary) -> Rendered:
    features, sample = annotation.features, sample_facts(description)
    tag_count = 0
    if not any(feature.locus_tag for feature in features):
        rename = description["settings"]["locus_tag"] is not None
        tag_count = give_provisional_tags(features, rename)
    statistics = Statistics()
    statistics.count_genes(features)
    kinds = contig_kinds(annotation, sample)
    statistics.count_kinds(annotation.contigs, kinds)
    statistics.note_mimag_rnas(annotation, kinds)
    return Rendered(_texts(annotation, formats, sample), statistics, tag_count)


def _region_shares(annotation: Annotation, formats: Sequence[str]) -> Iterator[Rendered]:
    contigs, total = annotation.contigs, len(annotation.features)
    first = 0  # the contig on which the last share ended
    for start in range(0, max(total, 1), _REGIONS_AT_ONCE):
        regions = cast(Sequence[Region], annotation.features[start : start + _REGIONS_AT_ONCE])
        is_last = start + len(regions) == total
        last = len(contigs) - 1 if is_last else contigs.names.index(regions[-1].contig, first)
        texts = _texts(Annotation(contigs.part(first, last + 1), regions, {}), formats, Sample())
        if start and "gff3" in formats:  # that contig has had its ##sequence-region line
            texts["gff3"][0] = texts["gff3"][0].partition(b"\n")[2]
        first = last
        statistics = Statistics()
        statistics.count_regions(regions)
        yield Rendered(texts, statistics)


def _texts(
    annotation: Annotation, formats: Sequence[str], sample: Sample
) -> dict[str, list[bytes]]:
    return {
        name: [section.format(annotation, sample).encode() for section in SECTIONS[name]]
        for name in formats
    }


def write_results(
    stage: Path,
    sample: str,
    description: Summary,
    shares: Iterable[Rendered],
    threads: int = 1,
    inputs: Collection[FilePath] = (),
) -> Summary:
    """Fill an empty folder from `staged_folder`, and return the summary.

    An earlier run's files that would not match these are removed, unless they are `inputs`.
    """
    task = TASKS[description["task"]]
    statistics = Statistics()
    tags = final_tags(description.get("locus_tag_prefix", ""))
    files: dict[str, _SectionedFile] = {}
    with contextlib.ExitStack() as stack:
        tracks = TrackWriter(stack.enter_context(tempfile.TemporaryFile(dir=stage)))
        for share in shares:
            own_tags = [tag.encode() for tag in islice(tags, share.provisional_tags)]
            for name, texts in share.texts.items():
                if name not in files:
                    if name == "prokka":
                        refuse_foreign_gff(stage.parent / file_name(task, sample, name))
                    path = draft(stage, file_name(task, sample, name))
                    files[name] = _SectionedFile(path, name, stack)
                files[name].add(finish_tags(text, own_tags) for text in texts)
            if share.tracks:
                tracks.add(share.tracks)
            statistics.add(share.statistics)
            del share  # so that two batches' texts are not held at once
        for file in files.values():
            file.join_sections()
        tracks.write(stage, lambda track: file_stem(f"{sample}.{track}"), threads)
    if "bed" in files and _mixes_bed_rows(description, statistics):
        _give_blocks(files["bed"].path)

    summary: Summary = {"sample": sample, "files": sorted(map(final_name, stage.iterdir()))}
    summary |= summarise(description, statistics)
    name = file_name(task, sample, "json")
    still_valid = settle_earlier_files(stage.parent / name, summary, inputs)
    summary["files"] = sorted(summary["files"] + still_valid)
    draft(stage, name).write_text(to_json(summary))
    for warning in assembly_warnings(summary):
        logging.getLogger("hmmgene").warning("%s: %s", sample, warning)
    return summary


def whole_text(
    format: str, description: Summary, shares: Iterable[Rendered], header: bool
) -> bytes:
    """One file, in memory, from shares whose genes had their final locus tags."""
    sections = [[section.header.encode() * header] for section in SECTIONS[format]]
    statistics = Statistics()
    for share in shares:
        statistics.add(share.statistics)
        for section, text in zip(sections, share.texts[format], strict=True):
            section.append(text)
    whole = b"".join(chain.from_iterable(sections))
    if format == "bed" and _mixes_bed_rows(description, statistics):
        return b"".join(bed.with_blocks(whole.splitlines(keepends=True)))
    return whole


def _mixes_bed_rows(description: Summary, statistics: Statistics) -> bool:
    """Whether spliced genes, with their twelve columns, turned up in a sample of prokaryotes."""
    return description.get("mode") != "eukaryote" and "transcripts" in statistics.counts


def _give_blocks(path: Path) -> None:
    narrow = path.rename(path.with_suffix(".narrow"))
    with open(narrow, "rb") as lines, open(path, "wb") as file:
        file.writelines(bed.with_blocks(lines))
    narrow.unlink()


class _SectionedFile:
    """One output file. Sections after the first wait in temporary files."""

    def __init__(self, path: Path, format: str, stack: contextlib.ExitStack) -> None:
        self.path = path
        self._sections: list[IO[bytes]] = []
        for section in SECTIONS[format]:
            is_first = not self._sections
            file = open(path, "wb") if is_first else tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
            self._sections.append(stack.enter_context(file))
            file.write(section.header.encode())

    def add(self, texts: Iterable[bytes]) -> None:
        for file, text in zip(self._sections, texts, strict=True):
            file.write(text)

    def join_sections(self) -> None:
        first, *later = self._sections
        for file in later:
            file.seek(0)
            shutil.copyfileobj(file, first)
