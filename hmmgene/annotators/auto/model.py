"""The stored model that tells prokaryote contigs from eukaryote ones, and its file."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.auto.sketch import GC_CLASS_EDGES, PEPTIDES
from hmmgene.annotators.auto.traits import Tables, Windows, contig_traits, trait_names
from hmmgene.compute.arrays import Weights
from hmmgene.compute.networks import NamedNetwork
from hmmgene.io.model_file import ModelFile, ModelFormat
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON

_LEAST_KILOBASES = 0.2  # of known bases; the network never saw fewer


class KindModel(NamedTuple):
    tables: Tables
    network: NamedNetwork

    def eukaryote_log_odds(self, windows: Windows) -> Weights:
        """For each contig, the log-likelihood ratio of eukaryote to prokaryote."""
        traits = contig_traits(windows, self.tables)
        has_bases = traits["log_length"] > np.log(_LEAST_KILOBASES)
        return self.network(traits) * has_bases

    def to_bytes(self) -> bytes:
        file = ModelFile(FORMAT.kind, FORMAT.version, {}, self.tables._asdict())
        return file.with_networks({"kinds": self.network}).to_bytes()


def _build(file: ModelFile) -> KindModel:
    shape = len(GC_CLASS_EDGES) + 1, UNKNOWN_CODON + 1
    codon_scores = file.array("codon_scores", np.float32, shape)
    peptide_scores = file.array("peptide_scores", np.float32, [PEPTIDES])
    return KindModel(Tables(codon_scores, peptide_scores), file.network("kinds", trait_names()))


FORMAT = ModelFormat("auto", 1, _build)


def stored_model() -> KindModel:
    return FORMAT.load("kinds")
