"""The library's functions. They take the same options as the commands, as keywords."""

from pathlib import Path
from typing import Any

from hmmgene.api.finder import GeneFinder, prepare
from hmmgene.api.gene_results import GeneResults
from hmmgene.api.inputs import is_pair, mask_as_file, open_source, split_off_mask
from hmmgene.api.results import Results
from hmmgene.features import Region
from hmmgene.io.atomic import FilePath
from hmmgene.options import CpgOptions, Options, SegmentOptions
from hmmgene.running import run
from hmmgene.running.settings import parse_options, parse_threads
from hmmgene.running.tasks import training_options


def find_genes(
    source: Any,
    *,
    tracks: bool = False,
    threads: int | None = None,
    sample: str | None = None,
    **options: Any,
) -> GeneResults:
    """Find genes.

    Args:
        source: a path, an open file, a string of bases, Biopython SeqRecords, (name, bases)
            pairs, or a dictionary from names to bases.
        tracks: also compute each base's posterior probability, for `Results.posterior`.
        threads: by default, every CPU that this process may use.
        sample: the name of the files that `write` makes; by default, that of the input file.
        options: those of `hmmgene genes`, such as mode="metagenome", code=4 or circular=True.
            A `mask` may also be {contig: [(start, end), ...]}, and a `model` a `GeneFinder`.

    Raises:
        InputError: the sequences, or a file that an option names, cannot be used.
        UsageError: an option is unknown or invalid.
    """
    if isinstance(options.get("model"), GeneFinder):
        finder: GeneFinder = options.pop("model")
        return finder.find_genes(source, tracks=tracks, threads=threads, sample=sample, **options)
    count = parse_threads(threads)
    return GeneResults(
        *prepare(source, options, count), tracks=tracks, threads=count, sample=sample
    )


def find_cpg_islands(
    source: Any,
    *,
    tracks: bool = False,
    threads: int | None = None,
    sample: str | None = None,
    **options: Any,
) -> Results[Region]:
    """Find CpG islands. The arguments are as for `find_genes`, with `hmmgene cpg`'s options."""
    return _find_regions(source, parse_options(CpgOptions, options), tracks, threads, sample)


def find_segments(
    source: Any,
    model: FilePath,
    *,
    tracks: bool = False,
    threads: int | None = None,
    sample: str | None = None,
    **options: Any,
) -> Results[Region]:
    """Divide sequences, or the track at a path, among the states of a stored HMM."""
    settings = parse_options(SegmentOptions, options | {"model": model})
    return _find_regions(source, settings, tracks, threads, sample)


def _find_regions(
    source: Any, options: Options, tracks: bool, threads: int | None, sample: str | None
) -> Results[Region]:
    count, sequences = parse_threads(threads), open_source(source, options)
    annotator = run.prepare(sequences, options, count)
    return Results(sequences, options, annotator, tracks=tracks, threads=count, sample=sample)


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
    values, mask = split_off_mask(options)
    settings = training_options(mode, values)
    sources = source if _are_several(source) else [source]
    samples = [open_source(each, settings) for each in sources]
    known_genes = None if annotation is None else Path(annotation)
    with mask_as_file(settings, mask, samples[0]) as readable:
        return run.train_model(samples, Path(output), known_genes, readable, parse_threads(threads))


def _are_several(source: Any) -> bool:
    """As opposed to the records or pairs of one sample."""
    if not isinstance(source, list | tuple) or not source:
        return False
    return not (hasattr(source[0], "seq") or is_pair(source[0]))
