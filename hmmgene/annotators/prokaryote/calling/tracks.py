"""Coding tracks: for each strand, the summed probability of the candidates that cover a base."""

import numpy as np

from hmmgene.annotators.coverage import summed_track
from hmmgene.annotators.prokaryote.calling.placing import placed
from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.features import Track
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout


def coding_tracks(contigs: Contigs, layout: Layout, readings: list[Reading]) -> dict[str, Track]:
    spans, weights = [np.empty((3, 0), np.int64)], [np.empty(0)]
    for parse in (reading.parse for reading in readings):
        contig, start, end, reverse, valid = placed(contigs, layout, parse.found)
        first, length = contigs.offsets[contig], contigs.lengths[contig]
        up_to_origin = first + start, first + np.minimum(end, length), reverse
        past_origin = first, first + end - length, reverse
        for columns, wanted in (up_to_origin, valid), (past_origin, valid & (end > length)):
            spans.append(np.array(columns)[:, wanted])
            weights.append(parse.probability[wanted])
    (starts, ends, strands), probability = np.hstack(spans), np.hstack(weights)
    return {
        f"coding.{name}": summed_track(
            contigs.offsets, starts, ends, probability * (strands == side)
        )
        for side, name in enumerate(("forward", "reverse"))
    }


def joined(parts: list[Contigs], tracks: list[dict[str, Track]]) -> dict[str, Track]:
    """The tracks of a batch, from those of its parts."""
    origins = np.cumsum([0, *(len(part.bases) for part in parts[:-1])])

    def whole(name: str) -> Track:
        starts, ends, values = zip(*(each[name] for each in tracks), strict=True)
        shift = np.repeat(origins, list(map(len, starts)))
        return Track(np.hstack(starts) + shift, np.hstack(ends) + shift, np.hstack(values))

    return {name: whole(name) for name in tracks[0]}
