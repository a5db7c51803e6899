"""Networks, trained across species, that correct the lattice's probabilities.

The generative model treats its parts as independent, and learns them from its own calls, so it
is overconfident in ways that repeat from genome to genome.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from hmmgene.annotators.prokaryote.rescoring.gene_inputs import gene_inputs
from hmmgene.annotators.prokaryote.rescoring.proteins import ProteinNetwork
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.rescoring.start_inputs import start_inputs
from hmmgene.annotators.prokaryote.scoring.parsing import Parse
from hmmgene.compute.arrays import Weights
from hmmgene.compute.networks import Perceptron


class Networks(NamedTuple):
    proteins: ProteinNetwork
    starts: Perceptron  # gives a change to each start's log-probability
    genes: Perceptron  # gives each gene's log-odds

    def arrays(self) -> dict[str, Weights]:
        heads = {"proteins": self.proteins.head, "starts": self.starts, "genes": self.genes}
        return {"proteins.filters": self.proteins.filters} | {
            f"{name}.{part}": weights
            for name, head in heads.items()
            for part, weights in head._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Weights]) -> Self:
        proteins, starts, genes = (
            Perceptron._make(arrays[f"{name}.{part}"] for part in Perceptron._fields)
            for name in ("proteins", "starts", "genes")
        )
        return cls(ProteinNetwork(arrays["proteins.filters"], proteins), starts, genes)


def rescored(shortlist: Shortlist, networks: Networks) -> Parse:
    probability, rivals = shortlist.parse.probability.copy(), shortlist.rival_starts()
    frame, before = shortlist.frame[rivals], probability[rivals]
    after = before * np.exp(networks.starts(start_inputs(shortlist, rivals)).clip(-30, 30))
    probability[rivals] = (
        after * np.bincount(frame, before)[frame] / np.bincount(frame, after)[frame]
    )

    log_odds = networks.genes(gene_inputs(shortlist, networks.proteins)).clip(-30, 30)
    probability *= (1 / (1 + np.exp(-log_odds.astype(np.float64))) / shortlist.totals)[
        shortlist.frame
    ]
    return shortlist.parse._replace(probability=probability)
