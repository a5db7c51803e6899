"""Whether prokaryote calls stay the same in another host or strain, and real recoded genomes."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hmmgene import find_genes
from hmmgene.features import coding_genes
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import Contigs, decode

HOSTS = ("ecoli", "bsubtilis", "paeruginosa", "saureus")
PLASMIDS = ("mobile/nc_012690", "mobile/nc_018994", "mobile/nc_009930", "prokaryote/ppcp1")
STRAINS_OF, STRAINS, SNPS = ("ecoli", "mtuberculosis", "saureus"), 6, 50
NEAR_SNP = 100  # bases around a gene that must be the same in all strains
PUBLISHED_CODES = {
    "unannotated/gracilibacteria_bacterium.fa.gz": 25,
    "unannotated/cattle_err2019356_scaffold_2078391.fa.gz": 25,
    "unannotated/mz130495.fa.gz": 15,
    "unannotated/srr1747055_scaffold_7.fa.gz": 4,
    "unannotated/phage2.fa.gz": 15,
    "refseq/mycoplasma_genitalium/genome.fa.gz": 4,
    "refseq/mycoplasma_pneumoniae/genome.fa.gz": 4,
}

Calls = set[tuple[int, int, int]]  # start, end and strand
Finder = Callable[[list[str]], Calls]  # the genes of the last contig


def _bases(folder: Path) -> str:
    return decode(Contigs.join(open_sequences(folder / "genome.fa.gz").batches())[0])


def _ours(contigs: list[str], model: Path) -> Calls:
    fasta = "".join(f">{len(contigs) - 1 - i}\n{bases}\n" for i, bases in enumerate(contigs))
    result = find_genes(fasta, mode="prokaryote", features="cds", model=str(model), threads=1)
    return {(g.start, g.end, g.strand) for g in coding_genes(result.features) if g.contig == "0"}


def _theirs(contigs: list[str]) -> Calls:
    import pyrodigal

    finder = pyrodigal.GeneFinder(meta=sum(map(len, contigs)) < 100_000)
    if not finder.meta:
        finder.train(*contigs)
    return {(gene.begin - 1, gene.end, gene.strand) for gene in finder.find_genes(contigs[-1])}


def _finders(model: Path) -> dict[str, Finder]:
    return {"hmmgene": partial(_ours, model=model), "Pyrodigal": _theirs}


def plasmid_rows(data: Path, models: dict[str, Path]) -> list[dict[str, Any]]:
    """Calls agree if every host gives both of their ends."""
    hosts, rows = [_bases(data / "prokaryote" / name) for name in HOSTS], []
    for name in PLASMIDS:
        plasmid = _bases(data / name)
        for program, find in _finders(models[name]).items():
            calls = [find([host, plasmid]) for host in hosts]
            agreeing = 100 * len(set.intersection(*calls)) / len(set.union(*calls))
            counts = {"Genes alone": len(find([plasmid])), "Fewest in a host": min(map(len, calls))}
            rows.append({"Plasmid": name, "Program": program, "Agree (%)": agreeing} | counts)
    return rows


def strain_rows(data: Path, models: dict[str, Path]) -> list[dict[str, Any]]:
    """Stop codons whose gene is called differently, though no strain has a SNP in or near it."""
    rows = []
    for name in STRAINS_OF:
        strains, snps = _strains(_bases(data / "prokaryote" / name))
        row: dict[str, Any] = {"Loci called differently in": name}
        for program, find in _finders(models[f"prokaryote/{name}"]).items():
            calls = [find([strain]) for strain in strains]
            differing: dict[int, bool] = {}
            for start, end, strand in set.union(*calls) - set.intersection(*calls):
                has_snp = ((start - NEAR_SNP <= snps) & (snps < end + NEAR_SNP)).any()
                stop = end if strand == 1 else -start
                differing[stop] = differing.get(stop, True) and not has_snp
            row[program] = sum(differing.values())
        rows.append(row)
    return rows


def _strains(genome: str) -> tuple[list[str], np.ndarray]:
    rng = np.random.default_rng(0)
    snps, strains = rng.integers(len(genome), size=(STRAINS, SNPS)), []
    for positions in snps:
        bases = bytearray(genome, "ascii")
        for position in positions:
            bases[position] = rng.choice([base for base in b"ACGT" if base != bases[position]])
        strains.append(bases.decode())
    return strains, snps.ravel()


def code_rows(data: Path, models: dict[str, Path]) -> list[dict[str, Any]]:
    """The phages are in no fold, as no model learns from them."""
    rows = []
    for file, published in PUBLISHED_CODES.items():
        name = file.removesuffix("/genome.fa.gz").removesuffix(".fa.gz")
        model = str(models.get(name, "general"))
        result = find_genes(data / file, mode="prokaryote", features="cds", model=model, threads=1)
        (chosen, _), *_ = Counter(
            g.genetic_code for g in coding_genes(result.features)
        ).most_common()
        rows.append({"Input": name, "Published": published, "Chosen": chosen})
    return rows
