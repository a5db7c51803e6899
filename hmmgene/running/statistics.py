"""The counts and histograms of the JSON summary, added up batch by batch."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from hmmgene.features import (
    Annotation,
    BrokenGene,
    ContigKind,
    Feature,
    Gene,
    Region,
    RnaGene,
    SplicedGene,
    Transcript,
    coding_genes,
    of_kind,
)
from hmmgene.running.verdicts import mimag_rnas
from hmmgene.sequence.base_counts import base_counts
from hmmgene.sequence.dna import UNKNOWN, C, Contigs, G

# Fixed edges let a report add up samples. The last bin also holds all larger values.
_PROBABILITY_EDGES = [step / 20 for step in range(21)]
_LENGTH_EDGES = [0, *(round(25 * 2 ** (step / 3)) for step in range(37))]  # up to 102,400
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
_LEAST_COVERAGE = 1  # reads, on average, for a gene without introns to count as supported
_LEAST_PROTEIN_SHARE = 0.5  # of the coding sequence, for an aligned protein to count as support


class Statistics:
    """Of any number of batches. Lengths and probabilities of genes are those of proteins' genes."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.sums: defaultdict[str, float] = defaultdict(float)
        self.bins: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.contig_lengths: Counter[int] = Counter()
        self.contig_kinds: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.mimag_rnas: set[str] = set()

    def add(self, other: "Statistics") -> None:
        self.counts.update(other.counts)
        self.contig_lengths.update(other.contig_lengths)
        self.mimag_rnas |= other.mimag_rnas
        for name, total in other.sums.items():
            self.sums[name] += total
            self.bins[name].update(other.bins[name])
        for name, tally in other.tallies.items():
            self.tallies[name].update(tally)
        for kind, sizes in other.contig_kinds.items():
            self.contig_kinds[kind].update(sizes)

    def report(self, noun: str) -> dict[str, Any]:
        """`noun` is the key for the number of features: genes, islands or segments."""
        counts = dict(self.counts)
        found = self.bins["length"].total()
        counts |= {noun: found, "feature_bases": int(self.sums["length"])}
        figures = {"n50": self._n50(), "feature_density": counts["feature_bases"] / counts["bases"]}
        if "gc_bases" in counts:  # a measured track has no bases
            known_bases = max(counts["bases"] - counts["unknown_bases"], 1)
            figures = {"gc_percent": 100 * counts.pop("gc_bases") / known_bases} | figures
        measured = [name for name in _EDGES if self.bins[name]]
        figures |= {f"mean_{name}": self.sums[name] / self.bins[name].total() for name in measured}
        if "supported_genes" in counts:
            figures["supported_share"] = counts["supported_genes"] / found
        if counts.get("intron_hints"):
            figures["used_hints_share"] = counts["used_intron_hints"] / counts["intron_hints"]
        tallies = {name: tally for name, tally in self.tallies.items() if tally}
        return {
            "counts": counts,
            "statistics": {name: round(value, 4) for name, value in figures.items()},
            "histograms": {name: self._histogram(name) for name in measured},
            "tallies": {name: dict(t.most_common(_COMMONEST)) for name, t in tallies.items()},
        }

    def count_contigs(self, contigs: Contigs) -> None:
        self.contig_lengths.update(contigs.lengths.tolist())
        self.counts.update(contigs=len(contigs), bases=int(contigs.offsets[-1]), unknown_bases=0)
        if contigs.has_bases:
            bases = base_counts(contigs).sum(axis=0).tolist()
            self.counts.update(unknown_bases=bases[UNKNOWN], gc_bases=bases[C] + bases[G])

    def count_kinds(self, contigs: Contigs, kinds: Sequence[ContigKind]) -> None:
        names = np.array([each.kind for each in kinds], object)
        for kind in set(names):
            lengths = contigs.lengths[names == kind]
            self.contig_kinds[kind].update(contigs=len(lengths), bases=int(lengths.sum()))

    def note_mimag_rnas(self, annotation: Annotation, kinds: Sequence[ContigKind]) -> None:
        """An organelle's RNA genes say nothing about how complete a prokaryote's genome is."""
        contigs = zip(annotation.contigs.names, kinds, strict=True)
        others = {name for name, each in contigs if each.kind in ("organelle", "eukaryote")}
        genes = of_kind(RnaGene, annotation.features)
        self.mimag_rnas |= mimag_rnas(gene for gene in genes if gene.contig not in others)

    def count_genes(self, features: Sequence[Feature]) -> None:
        """The features that `hmmgene genes` finds, whose only regions are CRISPR arrays."""
        coding = coding_genes(features)
        self.counts["partial_genes"] = sum([g.partial_left or g.partial_right for g in coding])
        self._measure("length", [len(gene.nucleotides) for gene in coding])
        self._measure("probability", [gene.probability for gene in coding])
        self.tallies["genetic_codes"].update([str(gene.genetic_code) for gene in coding])
        types = Counter([feature.type for feature in features])
        self._count_if_any(candidates=types["ORF"], crispr_arrays=types["repeat_region"])
        self._count_unspliced(of_kind(Gene, coding))
        self._count_broken(of_kind(BrokenGene, features))
        self._count_rna(of_kind(RnaGene, features))
        if spliced := of_kind(SplicedGene, features):
            self._count_spliced(spliced)

    def count_regions(self, regions: Sequence[Region]) -> None:
        """Islands or segments."""
        lengths = [region.end - region.start for region in regions]
        self._measure("length", lengths)
        self._measure("probability", [region.probability for region in regions])
        for name in _EDGES.keys() & (regions[0].attributes if regions else ()):
            self._measure(name, [region.attributes[name] for region in regions])
        state_bases = self.tallies["state_bases"]
        for region, length in zip(regions, lengths, strict=True):
            if region.name:
                state_bases[region.name] += length

    def _count_unspliced(self, genes: Sequence[Gene]) -> None:
        started = [gene for gene in genes if gene.start_codon]
        self._measure("start_probability", [gene.start_probability for gene in started])
        self.tallies["start_codons"].update([gene.start_codon or "Edge" for gene in genes])
        self.tallies["rbs_motifs"].update([gene.rbs_motif or "none" for gene in started])
        self._count_if_any(recoded_genes=len([gene for gene in genes if gene.recodings]))

    def _count_broken(self, genes: Sequence[BrokenGene]) -> None:
        breaks = [each for gene in genes for each in gene.breaks]
        kinds = Counter("programmed" if each.programmed else each.kind for each in breaks)
        self._count_if_any(
            broken_genes=sum(not gene.is_programmed for gene in genes),
            frameshifts=kinds["frameshift"],
            internal_stops=kinds["stop"],
            programmed_frameshifts=kinds["programmed"],
        )

    def _count_rna(self, genes: Sequence[RnaGene]) -> None:
        self.counts.update(gene.type.lower() for gene in genes)
        self.tallies["rna_products"].update(gene.product for gene in genes)

    def _count_spliced(self, genes: Sequence[SplicedGene]) -> None:
        """Exons, introns and support are those of each gene's likeliest transcript."""
        likeliest = [gene.transcripts[0] for gene in genes]
        exons = [exon for transcript in likeliest for exon in transcript.exons]
        introns = [b.start - a.end for each in likeliest for a, b in pairwise(each.exons)]
        self._measure("exon_probability", [exon.probability for exon in exons])
        self._measure("exons_per_gene", [len(transcript.exons) for transcript in likeliest])
        self._measure("intron_length", introns)
        self.counts.update(
            exons=len(exons),
            introns=len(introns),
            transcripts=sum(len(gene.transcripts) for gene in genes),
            genes_with_isoforms=sum(len(gene.transcripts) > 1 for gene in genes),
            genes_with_utrs=sum(bool(each.left_utr or each.right_utr) for each in likeliest),
        )
        if supports := [each.support for each in likeliest if each.support]:
            self.counts.update(
                supported_genes=sum(map(_is_supported, likeliest)),
                supported_introns=sum(support.introns or 0 for support in supports),
            )

    def _count_if_any(self, **counts: int) -> None:
        self.counts.update({name: number for name, number in counts.items() if number})

    def _measure(self, name: str, values: Sequence[Any]) -> None:
        numbers = np.array(values, np.float64)
        self.sums[name] = float(numbers.sum())
        bins = np.bincount(np.searchsorted(_EDGES[name][1:-1], numbers, "right"))
        self.bins[name] = Counter(dict(enumerate(bins.tolist())))

    def _histogram(self, name: str) -> dict[str, list[float]]:
        edges = list(_EDGES[name])
        return {"edges": edges, "counts": [self.bins[name][i] for i in range(len(edges) - 1)]}

    def _n50(self) -> int:
        lengths, counts = np.array(sorted(self.contig_lengths.items(), reverse=True)).T
        return int(lengths[np.searchsorted(np.cumsum(lengths * counts), self.counts["bases"] / 2)])


def _is_supported(transcript: Transcript) -> bool:
    """By a protein, or else by junctions at all of its introns or, if it has none, by reads."""
    if transcript.support is None:
        return False
    introns, coverage, protein = (value or 0 for value in transcript.support)
    if protein >= _LEAST_PROTEIN_SHARE:
        return True
    intron_count = len(transcript.exons) - 1
    return introns == intron_count if intron_count else coverage >= _LEAST_COVERAGE
