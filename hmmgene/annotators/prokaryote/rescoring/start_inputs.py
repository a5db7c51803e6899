"""What the start network sees of each rival start codon, scaled to about one."""

import numpy as np

from hmmgene.annotators.prokaryote.rescoring.neighbours import neighbours
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.rescoring.start_marks import start_marks
from hmmgene.annotators.prokaryote.scoring.content import Table
from hmmgene.compute.arrays import Indices


def start_inputs(shortlist: Shortlist, rivals: Indices) -> Table:
    layout, parse, scorer, *_ = shortlist
    found, frame = parse.found.take(rivals), shortlist.frame[rivals]
    leader = shortlist.best[frame]
    length, leading = found.end - found.start, found.end - parse.found.start[leader]
    placing = np.log(parse.probability) - parse.score  # what the neighbours add to the score
    same_frame = np.diff(found.end, prepend=-1, append=-1) == 0
    apart = np.where(same_frame, -np.diff(found.start, prepend=0, append=0) / 3, np.inf)

    def window(first: int, last: int) -> Table:
        return shortlist.content(
            found, found.start + first, np.minimum(found.start + last, found.end)
        )

    columns = (
        np.log(parse.probability[rivals] / shortlist.totals[frame]) / 3,
        *parse.start_terms[rivals].T / 2,
        np.arcsinh((parse.content[rivals] - parse.content[leader]) / 3),
        np.clip(placing[rivals] - placing[leader], -8, 8) / 2,
        *(window(*span) / 4 for span in ((-33, 3), (0, 36), (30, 96))),
        *(codons == 1 for codons in (apart[1:], apart[:-1])),
        *(codons**-0.5 for codons in (apart[1:], apart[:-1])),
        *neighbours(layout, found, shortlist.called)[0],
        np.arcsinh((length - leading) / 30),
        3 * np.log(length / leading),
        10 * parse.content[leader] / leading,
        5 * (scorer.gc[parse.group[rivals]] - 0.5),
        *start_marks(layout, found.start, scorer.code),
    )
    return np.array(columns, np.float32).T
