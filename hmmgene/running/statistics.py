"""The counts and histograms of the JSON summary, added up batch by batch."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from hmmgene.features import Feature, Gene, Region, Transcript, coding_genes, of_kind
from hmmgene.sequence.dna import UNKNOWN, C, Contigs, G

# Fixed edges let a report add up samples. The last bin also holds all larger values.
_PROBABILITY_EDGES = [step / 20 for step in range(21)]
_LENGTH_EDGES = [0, *(round(25 * 2 ** (step / 3)) for step in range(37))]
_EDGES: dict[str, Sequence[float]] = {
    "length": _LENGTH_EDGES,
    "probability": _PROBABILITY_EDGES,
    "start_probability": _PROBABILITY_EDGES,
    "exon_probability": _PROBABILITY_EDGES,
    "intron_length": _LENGTH_EDGES,
    "exons_per_gene": range(1, 32),
    "gc_percent": range(0, 102, 2),
    "observed_expected": [step / 20 for step in range(41)],
}
_COMMONEST = 30
_BASES_AT_ONCE = 1 << 18


class Statistics:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.sums: defaultdict[str, float] = defaultdict(float)
        self.bins: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.contig_lengths: Counter[int] = Counter()

    @classmethod
    def of(cls, features: Sequence[Feature]) -> "Statistics":
        self = cls()
        coding = coding_genes(features)
        candidates = sum(feature.type == "ORF" for feature in features)
        if coding or candidates:
            self._coding(coding)
        if candidates:
            self.counts["candidates"] = candidates
        if genes := of_kind(Gene, coding):
            self._genes(genes)
        if transcripts := of_kind(Transcript, coding):
            self._transcripts(transcripts)
        if regions := [each for each in of_kind(Region, features) if each.type != "repeat_region"]:
            self._regions(regions)
        return self

    def add(self, other: "Statistics") -> None:
        self.counts.update(other.counts)
        self.contig_lengths.update(other.contig_lengths)
        for name, total in other.sums.items():
            self.sums[name] += total
            self.bins[name].update(other.bins[name])
        for name, tally in other.tallies.items():
            self.tallies[name].update(tally)

    def report(self, noun: str) -> dict[str, Any]:
        """`noun` is the key for the number of features: genes, islands or segments."""
        counts = dict(self.counts)
        gc_bases, found = counts.pop("gc_bases"), self.bins["length"].total()
        counts |= {noun: found, "feature_bases": int(self.sums["length"])}
        if noun == "genes":
            counts.setdefault("partial_genes", 0)
        measured = [name for name in _EDGES if self.bins[name]]
        figures = {
            "gc_percent": 100 * gc_bases / max(counts["bases"] - counts["unknown_bases"], 1),
            "n50": self._n50(),
            "feature_density": counts["feature_bases"] / counts["bases"],
        } | {f"mean_{name}": self.sums[name] / self.bins[name].total() for name in measured}
        return {
            "counts": counts,
            "statistics": {name: round(value, 4) for name, value in figures.items()},
            "histograms": {name: self._histogram(name) for name in measured},
            "tallies": {name: dict(t.most_common(_COMMONEST)) for name, t in self.tallies.items()},
        }

    def _histogram(self, name: str) -> dict[str, list[float]]:
        edges = list(_EDGES[name])
        return {"edges": edges, "counts": [self.bins[name][i] for i in range(len(edges) - 1)]}

    def _n50(self) -> int:
        lengths, counts = np.array(sorted(self.contig_lengths.items(), reverse=True)).T
        return int(lengths[np.searchsorted(np.cumsum(lengths * counts), self.counts["bases"] / 2)])

    def _measure(self, name: str, values: Sequence[Any]) -> None:
        numbers = np.array(values, np.float64)
        self.sums[name] = float(numbers.sum())
        bins = np.bincount(np.searchsorted(_EDGES[name][1:-1], numbers, "right"))
        self.bins[name] = Counter(dict(enumerate(bins.tolist())))

    def count_bases(self, contigs: Contigs) -> None:
        gc = unknown = 0
        for start in range(0, len(contigs.bases), _BASES_AT_ONCE):
            bases = contigs.bases[start : start + _BASES_AT_ONCE]
            gc += int(np.count_nonzero(bases - np.uint8(C) <= G - C))
            unknown += int(np.count_nonzero(bases == UNKNOWN))
        self.contig_lengths.update(contigs.lengths.tolist())
        size = len(contigs.bases)
        self.counts.update(contigs=len(contigs), bases=size, unknown_bases=unknown, gc_bases=gc)

    def _coding(self, genes: Sequence[Gene | Transcript]) -> None:
        self.counts["partial_genes"] = sum(g.partial_left or g.partial_right for g in genes)
        self._measure("length", [len(gene.nucleotides) for gene in genes])
        self._measure("probability", [gene.probability for gene in genes])
        self.tallies["genetic_codes"].update([str(gene.genetic_code) for gene in genes])

    def _genes(self, genes: Sequence[Gene]) -> None:
        started = [gene for gene in genes if gene.start_codon]
        self._measure("start_probability", [gene.start_probability for gene in started])
        self.tallies["start_codons"].update([gene.start_codon or "Edge" for gene in genes])
        self.tallies["rbs_motifs"].update([gene.rbs_motif or "none" for gene in started])

    def _transcripts(self, genes: Sequence[Transcript]) -> None:
        exons = [exon for gene in genes for exon in gene.exons]
        self.counts["exons"] = len(exons)
        self._measure("exon_probability", [exon.probability for exon in exons])
        self._measure("exons_per_gene", [len(gene.exons) for gene in genes])
        pairs = (pair for gene in genes for pair in zip(gene.exons, gene.exons[1:], strict=False))
        self._measure("intron_length", [right.start - left.end for left, right in pairs])

    def _regions(self, regions: Sequence[Region]) -> None:
        self._measure("length", [region.end - region.start for region in regions])
        self._measure("probability", [region.probability for region in regions])
        for name in _EDGES:
            if name in regions[0].attributes:
                self._measure(name, [region.attributes[name] for region in regions])
        for region in regions:
            if region.name:
                self.tallies["state_bases"][region.name] += region.end - region.start
