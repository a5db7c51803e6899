"""What the library's functions return."""

import functools
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from hmmgene.api.inputs import default_sample_name
from hmmgene.errors import UsageError, unknown
from hmmgene.features import Annotation, Annotator, AnyTranscript, Feature
from hmmgene.io.atomic import FilePath, atomic_open, staged_folder
from hmmgene.io.sequences.samples import Sequences
from hmmgene.io.writers.formats import SECTIONS
from hmmgene.options import Options
from hmmgene.running import run
from hmmgene.running.outputs import choose_outputs, task_outputs, text_formats
from hmmgene.running.results import Rendered, render, whole_text, write_results
from hmmgene.running.statistics import Statistics
from hmmgene.running.summary import Summary, describe, summarise
from hmmgene.running.tasks import task_of

if TYPE_CHECKING:
    from Bio.SeqFeature import SeqFeature
    from Bio.SeqRecord import SeqRecord

Found = TypeVar("Found", bound=Feature | AnyTranscript)
Choice = TypeVar("Choice")

_NAMES_SUGGESTED = 20


class Results(Sequence[Found]):
    """One sample's features, in the order of its contigs and then from left to right.

    `results["name"]` gives those of one contig.
    """

    def __init__(
        self,
        sequences: Sequences,
        options: Options,
        annotator: Annotator,
        *,
        tracks: bool,
        threads: int,
        sample: str | None,
    ) -> None:
        self.sample = sample or default_sample_name(sequences)
        self._options, self._annotator = options, annotator
        self._path, self._has_tracks = sequences.path, tracks
        self._annotations: list[Annotation] = []
        for batch in run.read_batches(sequences, options):
            annotation = annotator.annotate(batch, tracks=tracks, threads=threads)
            annotation.contigs = batch
            annotation.features = list(annotation.features)
            annotation.track_pieces = list(annotation.track_pieces)
            self._annotations.append(annotation)
        self.features: list[Feature] = [f for each in self._annotations for f in each.features]
        self._items: list[Any] = self.features

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Found]:
        return iter(self._items)

    @overload
    def __getitem__(self, index: int) -> Found: ...
    @overload
    def __getitem__(self, index: slice | str) -> list[Found]: ...
    def __getitem__(self, index: int | slice | str) -> Any:
        return self.by_contig[index] if isinstance(index, str) else self._items[index]

    def __repr__(self) -> str:
        noun = task_of(self._options).noun
        return f"<Results: {len(self):,} {noun} on {len(self._contigs):,} contigs>"

    @functools.cached_property
    def by_contig(self) -> dict[str, list[Found]]:
        """Every contig's name with its items, even if it has none."""
        return self._grouped(self._items)

    @functools.cached_property
    def summary(self) -> Summary:
        """The model, settings, counts and histograms, as in a command's JSON file."""
        description, statistics = self._describe(), Statistics()
        for share in self._shares((), description):
            statistics.add(share.statistics)
        return summarise(description, statistics)

    def to_seqfeatures(
        self, features: Iterable[Feature | AnyTranscript] | None = None
    ) -> "list[SeqFeature]":
        """A Biopython feature for each item, or for each of `features`, in the same order."""
        from hmmgene.io.writers.seqfeatures import to_seqfeature

        chosen = self._items if features is None else features
        return [to_seqfeature(each, self._contigs[each.contig][2]) for each in chosen]

    def to_seqrecords(
        self, features: Iterable[Feature | AnyTranscript] | None = None
    ) -> "list[SeqRecord]":
        """A new Biopython record for each contig, with its called items or with `features`."""
        from hmmgene.io.writers.seqfeatures import to_seqrecords

        if features is None:
            features = [item for item in self._items if item.type != "ORF"]
        found = {name: self.to_seqfeatures(own) for name, own in self._grouped(features).items()}
        return [
            record for each in self._annotations for record in to_seqrecords(each.contigs, found)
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
        # Gaps, whose value is 0, alternate with runs.
        edges = np.stack([starts, ends], axis=1).ravel() - offset
        levels = np.zeros(len(edges) + 1, np.float32)
        levels[1::2] = values
        return np.repeat(levels, np.diff(edges, prepend=0, append=length))

    def write(
        self, folder: FilePath, sample: str | None = None, outputs: Iterable[str] | None = None
    ) -> None:
        """Write the command's files. A `sample` name given here replaces the earlier one."""
        chosen = choose_outputs(self._options, outputs)
        if outputs is not None and "tracks" in chosen and not self._has_tracks:
            raise UsageError("tracks are computed only with tracks=True")
        if sample and sample != self.sample:
            self._rename_sample(sample)
        description = self._describe()
        with staged_folder(folder, self._inputs) as stage:
            shares = self._shares(chosen, description)
            write_results(stage, self.sample, description, shares, inputs=self._inputs)

    def format(self, output: str = "gff3", *, header: bool = True) -> str:
        """The text of one output. Leave out the `header` to continue a file."""
        possible = text_formats(task_outputs(task_of(self._options)), None)
        if output not in possible:
            raise UsageError(unknown("output", output, possible))
        if not header and len(SECTIONS[output]) > 1:
            raise UsageError(f"a {output} file cannot be continued; give all contigs in one call")
        description = self._describe()
        return whole_text(output, description, self._shares([output], description), header).decode()

    def write_to(
        self, file: IO[Any] | FilePath, output: str = "gff3", *, header: bool = True
    ) -> None:
        """Write one output to a path, or to an open file of text or bytes, which stays open."""
        text = self.format(output, header=header)
        if not hasattr(file, "write"):
            with atomic_open(file, "w", self._inputs) as opened:
                opened.write(text)
        elif isinstance(file, io.TextIOBase) or hasattr(file, "encoding"):
            file.write(text)
        else:
            file.write(text.encode())

    def save_model(self, path: FilePath) -> None:
        """Store the model that made these calls, self-trained or not, for the `model` option."""
        with atomic_open(path, "wb", self._inputs) as file:
            file.write(self._annotator.model_bytes())

    def _rename_sample(self, sample: str) -> None:
        self.sample = sample

    def _describe(self) -> Summary:
        return describe(self._options, self._annotator)

    def _shares(self, outputs: Sequence[str], description: Summary) -> Iterator[Rendered]:
        for annotation in self._annotations:
            yield from render(annotation, outputs, description)

    def _grouped(self, features: Iterable[Any]) -> dict[str, list[Any]]:
        groups: dict[str, list[Any]] = {name: [] for name in self._contigs}
        for feature in features:
            groups[feature.contig].append(feature)
        return groups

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


def _choose(what: str, name: str | None, choices: dict[str, Choice]) -> Choice:
    if name is None and len(choices) > 1:
        raise UsageError(f"name a {what}, such as {next(iter(choices))!r}")
    if name is not None and name not in choices:
        raise UsageError(unknown(what, name, list(choices)[:_NAMES_SUGGESTED]))
    return choices[name or next(iter(choices))]
