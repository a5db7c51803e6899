"""The BED file of `--mask`."""

from collections.abc import Sequence
from pathlib import Path

from hmmgene.io.annotations.intervals import (
    Intervals,
    merge_intervals,
    read_bed,
    require_shared_contigs,
)
from hmmgene.io.sequences.samples import Sequences


def read_mask(path: Path | None, samples: Sequence[Sequences]) -> dict[str, Intervals] | None:
    """A mask that names none of the contigs is refused."""
    if path is None:
        return None
    mask = {name: merge_intervals(spans) for name, spans in read_bed(path).items()}
    names: list[str] = []
    for batch in (batch for sample in samples for batch in sample.batches()):
        names = batch.names
        if not mask or not mask.keys().isdisjoint(names):
            return mask
    require_shared_contigs(path, mask, samples[0].name, names)
    return mask
