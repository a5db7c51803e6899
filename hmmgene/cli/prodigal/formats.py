"""One contig's genes in each of Prodigal's layouts. Nothing is escaped, as its readers expect."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from hmmgene._version import __version__
from hmmgene.cli.prodigal.binding_sites import NO_SITE, BindingSite, binding_sites
from hmmgene.features import Annotation, Gene
from hmmgene.io.sequences.samples import Sequences
from hmmgene.io.writers.layout import STRANDS, by_contig, partial_flags
from hmmgene.sequence.dna import Bases, C, Contigs, G

_CANDIDATE_COLUMNS = (
    "Beg\tEnd\tStd\tTotal\tCodPot\tStrtSc\tCodon\tRBSMot\tSpacer\tRBSScr\tUpsScr\tTypeScr\tGCCont"
)
_LEAST_PROBABILITY = 1e-30  # keeps a logarithm finite
_PROTEIN_WIDTH, _NUCLEOTIDE_WIDTH = 60, 70  # letters on a line, as Prodigal has them


class Run(NamedTuple):
    """What the comment lines say of the whole input."""

    gc_content: float | None  # of the genome; None for a metagenome
    code: int  # for contigs without genes

    @classmethod
    def of(cls, sequences: Sequences, is_meta: bool, code: int) -> Self:
        if is_meta:
            return cls(None, code)
        batches = ((_share(_is_gc(c.bases)), len(c.bases)) for c in sequences.batches())
        shares, sizes = zip(*batches, strict=True)
        return cls(float(np.average(shares, weights=sizes)), code)


class ContigCalls(NamedTuple):
    """All that the layouts show of one contig."""

    number: int  # in the input, from 1
    name: str
    sequence_data: str
    model_data: str
    genes: list[tuple[Gene, BindingSite]]
    candidates: list[tuple[Gene, BindingSite]]  # the genes, and those below the threshold
    is_gc: NDArray[np.bool_]  # for each base


def contig_calls(
    contigs: Contigs, annotation: Annotation, first_number: int, run: Run
) -> list[ContigCalls]:
    """`annotation` is of the same contigs, under any names that tell them apart."""
    calls = []
    for index, (_, length, _, features) in enumerate(by_contig(annotation)):
        found = cast(list[Gene], features)
        candidates = list(zip(found, binding_sites(contigs[index], found), strict=True))
        genes = [(gene, site) for gene, site in candidates if gene.called]
        number = first_number + index
        header = f"{contigs.names[index]} {contigs.descriptions[index]}".rstrip()
        sequence_data = f'seqnum={number};seqlen={length};seqhdr="{header}"'
        is_gc = _is_gc(contigs[index])
        gc_content = _share(is_gc) if run.gc_content is None else run.gc_content
        run_type = "Metagenomic" if run.gc_content is None else "Single"
        code = found[0].genetic_code if found else run.code
        model_data = (
            f"version=hmmgene.v{__version__};run_type={run_type};"
            f'model="Ab initio";gc_cont={100 * gc_content:.2f};transl_table={code};uses_sd=1'
        )
        name = contigs.names[index] or f"Prodigal_Seq_{number}"
        calls.append(ContigCalls(number, name, sequence_data, model_data, genes, candidates, is_gc))
    return calls


def gbk(contig: ContigCalls) -> str:
    """A feature table in the style of GenBank, without the sequence."""
    rows = [
        f"DEFINITION  {contig.sequence_data};{contig.model_data}\n",
        f"{'FEATURES':21}Location/Qualifiers\n",
    ]
    for gene, facts in _described(contig):
        span = f"{'<' * gene.partial_left}{gene.start + 1}..{'>' * gene.partial_right}{gene.end}"
        location = span if gene.strand > 0 else f"complement({span})"
        rows.append(f'{"     CDS":21}{location}\n{"":21}/note="{facts};{_scores(gene)}"\n')
    return "".join(rows) + "//\n"


def gff(contig: ContigCalls) -> str:
    """Only CDS rows, because CheckM and GTDB-Tk count every row as coding."""
    rows = (
        f"{contig.name}\thmmgene_v{__version__}\tCDS\t{gene.start + 1}\t{gene.end}\t"
        f"{gene.coding_score + gene.start_score:.1f}\t{STRANDS[gene.strand]}\t0\t"
        f"{facts};{_scores(gene)}\n"
        for gene, facts in _described(contig)
    )
    return "##gff-version  3\n" * (contig.number == 1) + _comments(contig) + "".join(rows)


def sco(contig: ContigCalls) -> str:
    """Simple coordinates, which Prokka reads."""
    rows = (
        f">{number}_{gene.start + 1}_{gene.end}_{STRANDS[gene.strand]}\n"
        for number, (gene, _) in enumerate(contig.genes, 1)
    )
    return _comments(contig) + "".join(rows)


COORDINATES = {"gbk": gbk, "gff": gff, "sco": sco}


def proteins(contig: ContigCalls) -> str:
    """FASTA, with the gene's place and facts in each header."""
    return "".join(
        header + _wrapped(gene.protein, _PROTEIN_WIDTH) for gene, header in _headers(contig)
    )


def nucleotides(contig: ContigCalls) -> str:
    """FASTA, with the same headers as the proteins."""
    return "".join(
        header + _wrapped(gene.nucleotides, _NUCLEOTIDE_WIDTH) for gene, header in _headers(contig)
    )


def candidates(contig: ContigCalls) -> str:
    """A block for each stop codon, with a row for each start."""
    starts = (sorted(_start_rows(gene, site, contig.is_gc)) for gene, site in contig.candidates)
    blocks = ("".join(row for _, row in rows) for rows in starts)
    return "\n".join([_comments(contig, "Run"), _CANDIDATE_COLUMNS + "\n", *blocks, ""])


def _start_rows(
    gene: Gene, site: BindingSite, is_gc: NDArray[np.bool_]
) -> Iterator[tuple[tuple[int, int], str]]:
    """Another start scores as the chosen one does, plus the log of the ratio of their odds."""

    def row(start: int, end: int, score: float, codon: str, site: BindingSite) -> str:
        return (
            f"{start + 1}\t{end}\t{STRANDS[gene.strand]}\t{gene.coding_score + score:.2f}\t"
            f"{gene.coding_score:.2f}\t{score:.2f}\t{codon}\t{site.motif}\t{site.spacer}\t"
            f"0.00\t{score:.2f}\t0.00\t{_share(is_gc[start:end]):.3f}\n"
        )

    span = gene.start, gene.end
    yield span, row(*span, gene.start_score, gene.start_codon or "Edge", site)
    chosen = max(gene.start_probability, _LEAST_PROBABILITY)
    for other in gene.alternative_starts:
        span = (other.position, gene.end) if gene.strand > 0 else (gene.start, other.position)
        score = gene.start_score + math.log(max(other.probability, _LEAST_PROBABILITY) / chosen)
        yield span, row(*span, score, other.codon or "Edge", NO_SITE)


def _comments(contig: ContigCalls, title: str = "Model") -> str:
    return f"# Sequence Data: {contig.sequence_data}\n# {title} Data: {contig.model_data}\n"


def _described(contig: ContigCalls) -> Iterator[tuple[Gene, str]]:
    for number, (gene, (motif, spacer)) in enumerate(contig.genes, 1):
        facts = (
            f"ID={contig.number}_{number};partial={partial_flags(gene)};"
            f"start_type={gene.start_codon or 'Edge'};rbs_motif={motif};rbs_spacer={spacer};"
            f"gc_cont={_share(contig.is_gc[gene.start : gene.end]):.3f}"
        )
        yield gene, facts


def _headers(contig: ContigCalls) -> Iterator[tuple[Gene, str]]:
    for number, (gene, facts) in enumerate(_described(contig), 1):
        place = f"{gene.start + 1} # {gene.end} # {gene.strand}"
        yield gene, f">{contig.name}_{number} # {place} # {facts}\n"


def _scores(gene: Gene) -> str:
    """The start's score is not divided into parts, so `uscore` holds all of it."""
    coding, start = gene.coding_score, gene.start_score
    return (
        f"conf={100 * gene.probability:.2f};score={coding + start:.2f};cscore={coding:.2f};"
        f"sscore={start:.2f};rscore=0.00;uscore={start:.2f};tscore=0.00;"
    )


def _is_gc(bases: Bases) -> NDArray[np.bool_]:
    return (bases == C) | (bases == G)


def _share(flags: NDArray[np.bool_]) -> float:
    return int(np.count_nonzero(flags)) / len(flags)


def _wrapped(letters: str, width: int) -> str:
    return "\n".join([letters[at : at + width] for at in range(0, len(letters), width)]) + "\n"
