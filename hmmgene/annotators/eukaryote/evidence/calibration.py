"""The finder's stated probabilities, corrected for the evidence on each call."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.calibration import Calibration
from hmmgene.annotators.eukaryote.evidence.inputs import log_odds
from hmmgene.annotators.eukaryote.evidence.nested import Parse
from hmmgene.annotators.eukaryote.evidence.scoring import Described
from hmmgene.annotators.eukaryote.evidence.weights import Columns, change
from hmmgene.compute.arrays import Floats
from hmmgene.compute.networks import NamedNetwork, logistic


class Stated(NamedTuple):
    """The inputs for the called exons, or for the calls."""

    probability: Floats  # by the finder's own calibration
    context: Columns
    evidence: Columns

    def corrected(self, network: NamedNetwork, trust: float) -> Floats:
        changes = trust * change(network, self.context, self.evidence)
        corrected = logistic(log_odds(self.probability) + changes)
        return np.where(changes == 0, self.probability, corrected)


def stated(parse: Parse, described: Described, calibration: Calibration) -> tuple[Stated, Stated]:
    """For the exons of all calls in turn, and for the calls. There must be at least one."""
    calls = parse.calls
    rows = np.concatenate([call.exons for call in calls])
    counts = np.array([len(call.exons) for call in calls])
    gene, firsts = np.repeat(np.arange(len(calls)), counts), np.cumsum(counts) - counts
    of_exons = np.concatenate(calibration.exon_probabilities(calls))
    of_genes = calibration.gene_probabilities(calls)

    def mean(values: np.ndarray) -> Floats:
        return np.bincount(gene, values) / counts

    own = {name: column[rows] for name, column in described.context.items()}
    own["stated"] = log_odds(of_exons)
    own["posterior"] = log_odds(np.concatenate([call.chances for call in calls]))
    evidence = {name: column[rows] for name, column in described.evidence.items()}
    sizes = (described.exons.three - described.exons.five)[rows]
    whole = {
        "gene.stated": log_odds(of_genes),
        "gene.posterior": log_odds(np.array([call.probability for call in calls])),
        "gene.mean_posterior": mean(own["posterior"]),
        "gene.least_posterior": np.minimum.reduceat(own["posterior"], firsts),
        "gene.mean_stated": mean(own["stated"]),
        "gene.least_stated": np.minimum.reduceat(own["stated"], firsts),
        "gene.mean_log_odds": mean(own["log_odds"]),
        "gene.exons": np.log(counts),
        "gene.length": np.log(np.bincount(gene, sizes)),
    }
    sites = np.maximum(2 * counts - 2, 1)
    support = {
        "gene.is_nested": parse.is_nested,
        "gene.seen": mean(evidence["acceptor.is_seen"] + evidence["donor.is_seen"])
        * counts
        / sites,
        "gene.depth": mean(evidence["depth"]),
        "gene.protein_share": mean(evidence["protein_share"]),
    }
    exons = Stated(
        of_exons,
        own | {name: column[gene] for name, column in whole.items()},
        evidence | {name: column[gene] for name, column in support.items()},
    )
    # A gene has one start and one stop, so those columns are summed.
    pooled = {
        name: mean(column) * (counts if name.startswith(("start.", "stop.")) else 1)
        for name, column in evidence.items()
    }
    return exons, Stated(of_genes, whole, pooled | support)
