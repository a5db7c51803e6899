"""From calls among the candidates to the genes and tracks that a user gets."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from hmmgene.annotators.coverage import summed_track
from hmmgene.annotators.eukaryote.decoding.calibration import Calibration
from hmmgene.annotators.eukaryote.decoding.calls import Call
from hmmgene.annotators.eukaryote.decoding.lattice import Exons
from hmmgene.compute.arrays import Floats
from hmmgene.features import Attributes, Exon, SplicedGene, Track, Transcript
from hmmgene.options import GeneOptions
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import genetic_code

# Without --threshold, a gene needs this mean probability of its exons. A long gene is seldom
# right in every exon, so a threshold on the whole would drop many that are mostly right.
LEAST_MEAN_PROBABILITY = 0.4
REPEAT = "repeat"  # the attribute of a gene that lies in repeats: the share of its coding bases
_LEAST_REPEAT_SHARE = 0.5
_SHORTEST_PARTIAL = 30  # bases
_TRACKS = {"coding.forward": False, "coding.reverse": True}


def called_genes(
    contigs: Contigs,
    exons: Exons,
    calls: Sequence[Call],
    calibration: Calibration,
    code: int,
    options: GeneOptions,
) -> list[SplicedGene]:
    """The calls that are likely enough and long enough, named in order."""
    of_exons, of_genes = (
        calibration.exon_probabilities(calls),
        calibration.gene_probabilities(calls),
    )
    genes = (
        SplicedGene(
            (build_transcript(contigs, exons, call, own, whole, code, options),),
            repeat_attributes(exons, call),
        )
        for call, own, whole in zip(calls, of_exons, of_genes.tolist(), strict=True)
    )
    return numbered(gene for gene in genes if is_wanted(gene.transcripts[0], options))


def build_transcript(
    contigs: Contigs,
    exons: Exons,
    call: Call,
    exon_probabilities: Floats,
    probability: float,
    code: int,
    options: GeneOptions,
) -> Transcript:
    """It has no id until its gene is `numbered`."""
    starts, ends, reverse, phases = (column[call.exons].tolist() for column in exons[:4])
    bases = np.concatenate([contigs.bases[span] for span in map(slice, starts, ends)])
    bases = dna.reverse_complement(bases)[phases[-1] :] if reverse[0] else bases[phases[0] :]
    bases = bases[: len(bases) // 3 * 3]
    protein = genetic_code(code).translate(bases)
    contig = int(contigs.offsets.searchsorted(starts[0], side="right")) - 1
    offset, chances = int(contigs.offsets[contig]), exon_probabilities.tolist()
    return Transcript(
        id="",
        contig=contigs.names[contig],
        strand=-1 if reverse[0] else 1,
        exons=tuple(
            Exon(start - offset, end - offset, phase, chance)
            for start, end, phase, chance in zip(starts, ends, phases, chances, strict=True)
        ),
        probability=min(probability, *chances),
        partial_left=call.partial_left,
        partial_right=call.partial_right,
        genetic_code=code,
        nucleotides=dna.decode(bases),
        protein=protein if options.stop_symbol else protein.removesuffix("*"),
    )


def mean_probability(transcript: Transcript) -> float:
    return sum(exon.probability for exon in transcript.exons) / len(transcript.exons)


def is_wanted(transcript: Transcript, options: GeneOptions) -> bool:
    """By `min_length` and `threshold`."""
    is_partial = transcript.partial_left or transcript.partial_right
    if len(transcript.nucleotides) < (_SHORTEST_PARTIAL if is_partial else options.min_length):
        return False
    if options.threshold is not None:
        return transcript.probability >= options.threshold
    return mean_probability(transcript) >= LEAST_MEAN_PROBABILITY


def repeat_attributes(exons: Exons, call: Call) -> Attributes:
    sizes = exons.end[call.exons] - exons.start[call.exons]
    share = float((exons.repeat_share[call.exons] * sizes).sum() / sizes.sum())
    return {REPEAT: round(share, 2)} if share >= _LEAST_REPEAT_SHARE else {}


def numbered(genes: Iterable[SplicedGene]) -> list[SplicedGene]:
    """Gives the genes their ids, which count up within each contig."""
    genes, numbers = list(genes), Counter[str]()
    for gene in genes:
        numbers[gene.contig] += 1
        for transcript in gene.transcripts:
            transcript.id = f"{gene.contig}_{numbers[gene.contig]}"
    return genes


def coding_tracks(contigs: Contigs, exons: Exons | None, posterior: Floats) -> dict[str, Track]:
    """For each strand, the posterior that a base is coding. Without `exons` they are empty."""
    if exons is None:
        nothing = contigs.offsets[:0]
        return dict.fromkeys(_TRACKS, Track(nothing, nothing, np.zeros(0, np.float32)))
    strands = {name: exons.reverse == reverse for name, reverse in _TRACKS.items()}
    return {
        name: summed_track(contigs.offsets, exons.start[own], exons.end[own], posterior[own])
        for name, own in strands.items()
    }
