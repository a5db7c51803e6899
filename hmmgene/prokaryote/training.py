"""`hmmgene train --mode prokaryote`: one model to use on many isolates."""

from pathlib import Path

from hmmgene.features import Trained
from hmmgene.io.sequences import Sequences
from hmmgene.options import GeneOptions
from hmmgene.prokaryote.annotator import fit


def train(
    samples: list[Sequences], annotation: Path | None, options: GeneOptions, threads: int
) -> Trained:
    model, origin = fit((b for sample in samples for b in sample.batches()), options, None)
    return Trained(model.to_bytes(), {"model": origin, "genetic_code": model.code})
