"""A gene model that is trained or loaded once, and then used for any number of sequences."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, Self

from hmmgene.api.gene_results import GeneResults
from hmmgene.api.inputs import mask_as_file, open_source, split_off_mask, temporary_path
from hmmgene.errors import UsageError
from hmmgene.features import Annotator
from hmmgene.io.atomic import FilePath, atomic_open
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions
from hmmgene.running import run
from hmmgene.running.locus_tags import OWN_PREFIX
from hmmgene.running.settings import parse_options, parse_threads

# Stands for the sample when a model is only loaded. It is far too short to learn anything from.
_NO_SAMPLE = ("none", "ACGT")


class GeneFinder:
    """A model with its options. It never changes, so threads can share it, and it can be pickled.

    A contig gets the same genes whether it is given alone or with others.
    """

    def __init__(self, model: FilePath, **options: Any) -> None:
        """Load a model file, or a stored model such as "general" or "human", as it is.

        The options are those of `find_genes`, except that a mask and hints belong to a sample.
        """
        for name in {"mask", "hints"} & {name for name in options if options[name] is not None}:
            raise UsageError(f"{name} belongs to a sample; give it to the finder's find_genes")
        self._prepare(_NO_SAMPLE, options | {"model": model}, threads=1)

    @classmethod
    def train(cls, source: Any, *, threads: int | None = None, **options: Any) -> Self:
        """The model that `find_genes` would fit to this sample. Its mask and hints are kept."""
        finder = cls.__new__(cls)
        finder._prepare(source, options, parse_threads(threads))
        return finder

    def find_genes(
        self,
        source: Any,
        *,
        tracks: bool = False,
        threads: int | None = None,
        sample: str | None = None,
        **options: Any,
    ) -> GeneResults:
        """As `hmmgene.find_genes`, without training. Options hold for this call only."""
        count = parse_threads(threads)
        if not options:
            sequences = open_source(source, self._options)
            return GeneResults(
                sequences,
                self._options,
                self._annotator,
                tracks=tracks,
                threads=count,
                sample=sample,
            )
        if "model" in options:
            raise UsageError("a finder has its own model")
        # What the training sample had would name contigs that this one may lack.
        values = self._values | {"mask": None, "hints": None} | options
        sequences, settings, annotator = prepare(
            source, values | {"model": self._model_file}, count
        )
        settings = dataclasses.replace(settings, model=self._options.model)
        return GeneResults(
            sequences, settings, annotator, tracks=tracks, threads=count, sample=sample
        )

    def save(self, path: FilePath) -> None:
        """Store the model, for `GeneFinder(path)` or the `model` option."""
        with atomic_open(path, "wb", self._inputs) as file:
            file.write(self._annotator.model_bytes())

    def __repr__(self) -> str:
        return f"<GeneFinder: {self._annotator.summary()['model']}>"

    def __getstate__(self) -> tuple[bytes, dict[str, Any]]:
        if self._options.mask or self._options.hints:
            raise UsageError("a finder that was trained with a mask or hints cannot be pickled")
        return self._annotator.model_bytes(), self._values

    def __setstate__(self, state: tuple[bytes, dict[str, Any]]) -> None:
        model_bytes, values = state
        self._prepare(_NO_SAMPLE, values | {"model": self._private_copy(model_bytes)}, threads=1)

    def _prepare(self, source: Any, values: dict[str, Any], threads: int) -> None:
        if values.get("locus_tag") not in (None, OWN_PREFIX):
            raise UsageError("each call counts locus tags from 1, so give each its own prefix")
        sequences, self._options, self._annotator = prepare(source, values, threads)
        self._values, self._inputs = values, run.input_files(self._options, [sequences.path])

    @functools.cached_property
    def _model_file(self) -> Path:
        return self._private_copy(self._annotator.model_bytes())

    def _private_copy(self, model_bytes: bytes) -> Path:
        path = temporary_path(self)
        path.write_bytes(model_bytes)
        return path


def prepare(
    source: Any, values: dict[str, Any], threads: int
) -> tuple[Sequences, GeneOptions, Annotator]:
    """Open a sample and load or train its model, given the keywords of `find_genes`."""
    values, mask = split_off_mask(values)
    options = parse_options(GeneOptions, values)
    sequences = open_source(source, options)
    with mask_as_file(options, mask, sequences) as readable:
        return sequences, options, run.prepare(sequences, readable, threads)
