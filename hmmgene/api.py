"""The library's functions. They take the same options as the commands, as keywords."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from hmmgene.errors import UsageError, unknown
from hmmgene.features import Annotation, Annotator, Feature, Gene, Region, Transcript, coding_genes
from hmmgene.io.atomic import atomic_open, staged_folder
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.io.writers.layout import by_contig
from hmmgene.options import CpgOptions, GeneOptions, Options, SegmentOptions
from hmmgene.running import run
from hmmgene.running.outputs import choose_outputs
from hmmgene.running.results import Rendered, describe, render, summarise, write_results
from hmmgene.running.settings import parse_options, parse_threads
from hmmgene.running.statistics import Statistics
from hmmgene.running.tasks import sample_name, task_of, training_options

if TYPE_CHECKING:
    from Bio.SeqFeature import SeqFeature
    from Bio.SeqRecord import SeqRecord

Found = TypeVar("Found", bound=Feature | Transcript)
FilePath = str | os.PathLike[str]


def find_genes(
    source: Any, *, tracks: bool = False, threads: int | None = None, **options: Any
) -> "Results[Gene | Transcript]":
    """Find protein-coding genes.

    Args:
        source: a path, a string of bases, or one or more Biopython SeqRecords.
        tracks: also compute each base's posterior probability, for `Results.posterior`.
        threads: by default, every CPU that this process may use.
        options: those of `hmmgene genes`, such as mode="metagenome", code=4 or circular=True.

    Raises:
        InputError: the sequences, or a file that an option names, cannot be used.
        UsageError: an option is unknown or invalid.
    """
    return Results(source, parse_options(GeneOptions, options), tracks, threads)


def find_cpg_islands(
    source: Any, *, tracks: bool = False, threads: int | None = None, **options: Any
) -> "Results[Region]":
    """Find CpG islands. The arguments are as for `find_genes`, with `hmmgene cpg`'s options."""
    return Results(source, parse_options(CpgOptions, options), tracks, threads)


def find_segments(
    source: Any,
    model: FilePath,
    *,
    tracks: bool = False,
    threads: int | None = None,
    **options: Any,
) -> "Results[Region]":
    """Divide sequences among the states of a stored HMM, as `hmmgene segment` does."""
    settings = parse_options(SegmentOptions, options | {"model": model})
    return Results(source, settings, tracks, threads)


def train(
    source: Any,
    output: FilePath,
    *,
    mode: str = "prokaryote",
    annotation: FilePath | None = None,
    threads: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write a model file for the `model` option, and return the training report.

    `source` is as for `find_genes`, or a list of paths. The rest is as for `hmmgene train`.
    """
    several = isinstance(source, list | tuple) and source and not hasattr(source[0], "seq")
    return run.train_model(
        source if several else [source],
        Path(output),
        None if annotation is None else Path(annotation),
        training_options(mode, options),
        parse_threads(threads),
    )


class Results(Sequence[Found]):
    """One sample's features, in the order of its contigs and then from left to right."""

    def __init__(self, source: Any, options: Options, tracks: bool, threads: int | None) -> None:
        count, sequences = parse_threads(threads), open_sequences(source)
        self._options, self._path, self._has_tracks = options, sequences.path, tracks
        self._annotator: Annotator = run.prepare(sequences, options, count)
        self._annotations: list[Annotation] = [
            self._annotator.annotate(batch, tracks=tracks, threads=count)
            for batch in run.read_batches(sequences, options)
        ]
        for annotation in self._annotations:
            annotation.features = list(annotation.features)
            annotation.track_pieces = list(annotation.track_pieces)
        self._features: list[Any] = [f for each in self._annotations for f in self._items(each)]

    def _items(self, annotation: Annotation) -> list[Any]:
        if not isinstance(self._options, GeneOptions):
            return list(annotation.features)
        items: list[Any] = []
        for _, _, _, features in by_contig(annotation):
            candidates = [feature for feature in features if feature.type == "ORF"]
            listed: list[Any] = [*coding_genes(features), *candidates]
            items += sorted(listed, key=lambda item: (item.start, item.end))
        return items

    def __len__(self) -> int:
        return len(self._features)

    def __iter__(self) -> Iterator[Found]:
        return iter(self._features)

    @overload
    def __getitem__(self, index: int) -> Found: ...
    @overload
    def __getitem__(self, index: slice) -> list[Found]: ...
    def __getitem__(self, index: int | slice) -> Any:
        return self._features[index]

    def __repr__(self) -> str:
        noun = task_of(self._options).noun
        return f"<Results: {len(self):,} {noun} on {len(self._contigs):,} contigs>"

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """The model, settings, counts and histograms, as in a command's JSON file."""
        statistics = Statistics()
        for share in self._shares(()):
            statistics.add(share.statistics)
        return summarise(describe(self._options, self._annotator), statistics)

    def to_seqfeatures(self) -> "list[SeqFeature]":
        """A Biopython feature for each item, in the same order."""
        from hmmgene.io.writers.seqfeatures import to_seqfeature

        return [to_seqfeature(f, self._contigs[f.contig][2]) for f in self._features]

    def to_seqrecords(self) -> "list[SeqRecord]":
        """A new Biopython record for each contig, with its called features."""
        from hmmgene.io.writers.seqfeatures import to_seqrecords

        return [
            record
            for each in self._annotations
            for record in to_seqrecords(
                each.contigs, [item for item in self._items(each) if item.type != "ORF"]
            )
        ]

    def posterior(self, contig: str | None = None, track: str | None = None) -> NDArray[np.float32]:
        """Each base's probability. A name may be left out if there is only one to choose from.

        Genes have the tracks "coding.forward" and "coding.reverse"; segments have their states.
        """
        if not self._has_tracks:
            raise UsageError("posteriors of bases are computed only with tracks=True")
        annotation, offset, length = _choose("contig", contig, self._contigs)
        parts = []
        for piece in annotation.pieces():
            whole = _choose("track", track, piece.tracks)
            runs = slice(*np.searchsorted(whole.starts, [offset, offset + length]))
            parts.append([column[runs] for column in whole])
        starts, ends, values = map(np.concatenate, zip(*parts, strict=True))
        edges = np.stack([starts, ends], axis=1).ravel() - offset
        levels = np.zeros(len(edges) + 1, np.float32)
        levels[1::2] = values
        return np.repeat(levels, np.diff(edges, prepend=0, append=length))

    def write(
        self, folder: FilePath, sample: str | None = None, outputs: Iterable[str] | None = None
    ) -> None:
        """Write the command's files. The sample is by default named after the input file."""
        chosen = choose_outputs(self._options, outputs)
        if outputs is not None and "tracks" in chosen and not self._has_tracks:
            raise UsageError("tracks are computed only with tracks=True")
        sample = sample or sample_name(self._path or "sample")
        with staged_folder(folder, self._inputs) as stage:
            write_results(
                stage, sample, describe(self._options, self._annotator), self._shares(chosen)
            )

    def save_model(self, path: FilePath) -> None:
        """Store the model that made these calls, self-trained or not, for the `model` option."""
        with atomic_open(path, "wb", self._inputs) as file:
            file.write(self._annotator.model_bytes())

    def _shares(self, outputs: Sequence[str]) -> Iterator[Rendered]:
        return (share for batch in self._annotations for share in render(batch, outputs))

    @property
    def _inputs(self) -> list[Any]:
        return run.input_files(self._options, [self._path])

    @functools.cached_property
    def _contigs(self) -> dict[str, tuple[Annotation, int, int]]:
        """Each contig's batch, offset and length."""
        return {
            name: (each, offset, length)
            for each in self._annotations
            for name, offset, length in zip(
                each.contigs.names,
                each.contigs.offsets.tolist(),
                each.contigs.lengths.tolist(),
                strict=False,
            )
        }


def _choose(what: str, name: str | None, choices: dict[str, Any]) -> Any:
    if name is None and len(choices) > 1:
        raise UsageError(f"name a {what}, such as {next(iter(choices))!r}")
    if name is not None and name not in choices:
        raise UsageError(unknown(what, name, list(choices)[:20]))
    return choices[name or next(iter(choices))]
