"""One result for a batch whose contigs went to different finders."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hmmgene.compute.arrays import Flags
from hmmgene.features import Annotation, Track
from hmmgene.sequence.dna import Contigs


def merged(contigs: Contigs, parts: Sequence[tuple[Flags, Annotation]]) -> Annotation:
    """Each part annotates `contigs.select(chosen)`, and each contig is in one part."""
    index_of = {name: index for index, name in enumerate(contigs.names)}
    features = [feature for _, part in parts for feature in part.features]
    features.sort(key=lambda feature: index_of[feature.contig])
    runs: dict[str, list[Track]] = {}
    counts: Counter[str] = Counter()
    for chosen, part in parts:
        counts.update(part.counts)
        own_starts = part.contigs.offsets[:-1]
        shifts = contigs.offsets[:-1][chosen] - own_starts
        for piece in part.pieces():
            for name, (starts, ends, values) in piece.tracks.items():
                shift = shifts[np.searchsorted(own_starts, starts, side="right") - 1]
                runs.setdefault(name, []).append(Track(starts + shift, ends + shift, values))
    tracks = {name: _in_order(pieces) for name, pieces in runs.items()}
    return Annotation(contigs, features, tracks, counts=counts)


def _in_order(pieces: list[Track]) -> Track:
    starts, ends, values = map(np.concatenate, zip(*pieces, strict=True))
    order = np.argsort(starts, kind="stable")
    return Track(starts[order], ends[order], values[order])
