"""A model's counts, turned into the tables that kernels read."""

from dataclasses import dataclass

import numpy as np

from hmmgene.annotators.prokaryote.scoring import content, starts, structure
from hmmgene.annotators.prokaryote.scoring.content import Table, normalised
from hmmgene.annotators.prokaryote.scoring.statistics import Statistics
from hmmgene.compute.arrays import Floats
from hmmgene.sequence.genetic_codes import GeneticCode

_PSEUDOCOUNT = 1e-3  # for codons that never occur, such as stops


@dataclass(frozen=True)
class Scorer:
    code: GeneticCode
    mixed: bool  # False for one genome, whose starts and spacing are those of class 0
    content: Table
    spacing: structure.Spacing
    mean_length: float
    # These have a leading axis of classes, which for one genome is class 0 alone:
    starts: starts.StartTables
    stop_scores: Floats  # log-odds of ending in a stop codon, against intergenic DNA
    gc: Floats

    @classmethod
    def build(cls, statistics: Statistics, code: GeneticCode, mixed: bool) -> "Scorer":
        """`statistics` must have been counted in, or recoded to, `code`."""
        coding = normalised(statistics.coding + _PSEUDOCOUNT)
        own = statistics if mixed else statistics.take(np.arange(1))
        triplets = normalised(own.intergenic.reshape(-1, 64, 4).sum(-1))
        codons = normalised(own.coding.sum(1) + _PSEUDOCOUNT)
        genes, bases = own.lengths.sum(0)
        return cls(
            code=code,
            mixed=mixed,
            content=content.pair_table(coding, content.chain_steps(statistics.intergenic)),
            spacing=structure.spacing(own.distances.sum(0)),
            mean_length=float(bases / genes),
            starts=starts.start_tables(own.starts, triplets, codons),
            stop_scores=-np.log(triplets[:, code.is_stop[:-1]].sum(1)),
            gc=own.gc,
        )
