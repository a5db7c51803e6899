"""The columns of `summary.tsv` and of the report: where each comes from, and what it means."""

from typing import Literal, NamedTuple


class Column(NamedTuple):
    key: str
    title: str
    meaning: str
    digits: int | None  # None for text
    source: str = ""  # a path into the summaries; `any` stands for the sample's first task
    scale: int = 1
    spread: float = 0  # the least deviation of the logarithm; 0 if no value is an outlier
    # table: in the page's table. details: on the page, for the chosen sample.
    shown: Literal["table", "details", "file"] = "table"


def _detail(key: str, title: str, meaning: str, digits: int | None, source: str) -> Column:
    return Column(key, title, meaning, digits, source, shown="details")


_F1 = "F1 against the reference, in percent"

# New columns go last, for programs that read summary.tsv by position.
COLUMNS = (
    Column("sample", "Sample", "The sample's name.", None),
    Column("status", "Status", "Whether it failed, has an outlying value, or has a warning.", None),
    _detail("tasks", "Tasks", "The tasks that finished.", None, ""),
    Column("contigs", "Contigs", "Sequences in the input.", 0, "any.counts.contigs", spread=0.7),
    Column("bases", "Bases", "Their summed length.", 0, "any.counts.bases", spread=0.05),
    _detail("n50", "N50", "Half of the bases lie in contigs at least this long.",
            0, "any.statistics.n50"),
    Column("gc_percent", "GC %", "G and C among the known bases.",
           1, "any.statistics.gc_percent", spread=0.02),
    Column("mode", "Mode", "What the sample was annotated as.", None, "genes.mode"),
    _detail("gene_model", "Gene model", "The model that found the genes.", None, "genes.model"),
    Column("genetic_code", "Code", "NCBI's number of the genetic code of most genes.",
           None, "genes.genetic_code"),
    Column("genes", "Genes", "Protein-coding genes. Isoforms count once, pieces of a gene each.",
           0, "genes.counts.genes", spread=0.05),
    _detail("partial_genes", "Partial genes", "Genes that run off a contig or into a gap.",
            0, "genes.counts.partial_genes"),
    Column("coding_percent", "Coding %", "The genes' coding length, as a share of all bases.",
           1, "genes.statistics.feature_density", 100, 0.02),
    Column("gene_length", "Gene length", "The mean length of a coding sequence, in bases.",
           0, "genes.statistics.mean_length", spread=0.04, shown="details"),
    Column("gene_probability", "Confidence", "The mean probability of the genes.",
           3, "genes.statistics.mean_probability", spread=0.01),
    _detail("gene_recall", "Gene recall", "The percentage of the reference's genes found.",
            2, "evaluation.genes.gene.recall"),
    _detail("gene_precision", "Gene precision", "The percentage of calls that it has too.",
            2, "evaluation.genes.gene.precision"),
    Column("gene_f1", "Gene F1", f"{_F1}: the harmonic mean of recall and precision.",
           2, "evaluation.genes.gene.f1", spread=0.01),
    _detail("exact_f1", "F1 with starts", f"{_F1}, where the start must be right too.",
            2, "evaluation.genes.exact.f1"),
    Column("exon_f1", "Exon F1", f"{_F1}, over coding exons.",
           2, "evaluation.genes.exon.f1", spread=0.02),
    _detail("cpg_model", "Island model", "The model or rule that found the islands.",
            None, "cpg.model"),
    Column("islands", "Islands", "CpG islands.", 0, "cpg.counts.islands", spread=0.1),
    Column("island_percent", "In islands %", "The share of all bases that lie in islands.",
           2, "cpg.statistics.feature_density", 100, 0.1),
    Column("island_length", "Island length", "The mean length of an island, in bases.",
           0, "cpg.statistics.mean_length", spread=0.1, shown="details"),
    Column("island_f1", "Island F1", f"{_F1}, over the bases of islands.",
           2, "evaluation.cpg.base.f1", spread=0.05),
    Column("segments", "Segments", "Stretches in one state of the segment model.",
           0, "segment.counts.segments", spread=0.1),
    Column("segment_f1", "Segment F1", f"{_F1}, over the bases of segments.",
           2, "evaluation.segment.base.f1", spread=0.05),
    Column("outliers", "Outlying values", "", None, shown="file"),
    Column("warnings", "Warnings", "", None, shown="file"),
    Column("error", "Error", "", None, shown="file"),
    Column("trna", "tRNA", "Transfer RNA genes.", 0, "genes.counts.trna"),
    Column("rrna", "rRNA", "Ribosomal RNA genes: 5S, 16S and 23S.", 0, "genes.counts.rrna"),
    _detail("tmrna", "tmRNA", "Transfer-messenger RNA genes.", 0, "genes.counts.tmrna"),
    _detail("crispr_arrays", "CRISPR arrays", "Arrays of CRISPR repeats and spacers.",
            0, "genes.counts.crispr_arrays"),
    _detail("mimag_rnas", "MIMAG RNAs", "Whether it has the RNA genes of a high-quality draft: "
            "5S, 16S, 23S, and tRNAs for 18 amino acids.", None, "genes.mimag.has_rnas"),
    Column("broken_genes", "Broken genes", "Genes with a frameshift or a stop codon inside.",
           0, "genes.counts.broken_genes"),
    _detail("frameshifts", "Frameshifts", "Changes of frame within broken genes.",
            0, "genes.counts.frameshifts"),
    _detail("needs_polishing", "Needs polishing", "Whether frameshifts are so common that the "
            "assembly probably has insertions and deletions.", None, "genes.needs_polishing"),
    Column("contamination_percent", "Foreign %", "The share of bases in contigs of the other "
           "domain: prokaryote in a eukaryote, and eukaryote in anything else.",
           2, "contigs.foreign_percent"),
    _detail("contaminant_contigs", "Foreign contigs", "The number of those contigs.",
            0, "contigs.foreign"),
    _detail("organelle_contigs", "Organelle contigs", "Mitochondrial and plastid contigs.",
            0, "contigs.organelle"),
    _detail("transcripts", "Transcripts", "Transcripts of spliced genes, isoforms included.",
            0, "genes.counts.transcripts"),
    _detail("genes_with_isoforms", "With isoforms", "Genes with more than one transcript.",
            0, "genes.counts.genes_with_isoforms"),
    _detail("genes_with_utrs", "With UTRs", "Genes with an untranslated region.",
            0, "genes.counts.genes_with_utrs"),
    Column("supported_percent", "Supported %", "The share of genes that the RNA or protein "
           "evidence supports.", 1, "genes.statistics.supported_share", 100),
    Column("hints_used_percent", "Hints used %", "The share of the evidence's introns that are "
           "in a gene.", 1, "genes.statistics.used_hints_share", 100, shown="details"),
)  # fmt: skip
