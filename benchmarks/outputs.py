"""What each output costs, beside Biopython's writers, and what a library call adds to a search."""

import io
import time
from collections.abc import Callable, Iterator
from functools import partial

import pyrodigal
from Bio import SeqIO

import hmmgene
from benchmarks.harness import Settings, print_table, unpacked
from hmmgene.running.outputs import OUTPUTS, text_formats

GENOME = "data/refseq/streptococcus_agalactiae/genome.fa.gz"
TINY_CONTIG = 300
SHORT_CALL = 500
CALLS = 300


def speed(settings: Settings) -> None:
    path = unpacked(settings.data / GENOME, settings.work / "genome.fa")
    bases = str(SeqIO.read(path, "fasta").seq)
    starts = range(0, len(bases), TINY_CONTIG)
    fragments = {f"k141_{start}": bases[start : start + TINY_CONTIG] for start in starts}
    samples = {
        "genome": hmmgene.find_genes(path, mode="prokaryote", threads=1),
        f"contigs of {TINY_CONTIG} bases": hmmgene.find_genes(
            fragments, mode="metagenome", threads=1
        ),
    }
    print_table("Outputs: CPU microseconds for each gene", _formats(samples, settings))
    print_table(f"A warm call on {SHORT_CALL} bases", _short_calls(bases, settings))


def _cpu_seconds(work: Callable[[], object], settings: Settings) -> float:
    """The least of several runs, after one that warms the caches."""
    seconds = []
    for _ in range(settings.repeats + 1):
        begun = time.process_time()
        work()
        seconds.append(time.process_time() - begun)
    return min(seconds[1:])


def _formats(
    samples: dict[str, hmmgene.GeneResults], settings: Settings
) -> Iterator[dict[str, object]]:
    """Each of ours includes the summary's counts, which `joined` shows nearly alone."""

    def row(name: str, write: Callable[[hmmgene.GeneResults], object]) -> dict[str, object]:
        return {"output": name} | {
            label: 1e6 * _cpu_seconds(partial(write, genes), settings) / len(genes)
            for label, genes in samples.items()
        }

    for output in text_formats(OUTPUTS, None):
        yield row(output, partial(hmmgene.GeneResults.format, output=output))
    for format in ("genbank", "embl"):
        yield row(f"{format} through Biopython, CDS only", partial(_write_records, format=format))


def _write_records(genes: hmmgene.GeneResults, format: str) -> None:
    SeqIO.write(genes.to_seqrecords(), io.StringIO(), format)


def _short_calls(bases: str, settings: Settings) -> Iterator[dict[str, object]]:
    contigs = [bases[SHORT_CALL * number :][:SHORT_CALL] for number in range(CALLS)]
    finders = {
        "hmmgene.find_genes": hmmgene.find_genes,
        "hmmgene.GeneFinder": hmmgene.GeneFinder("general").find_genes,
        "Pyrodigal, meta": pyrodigal.GeneFinder(meta=True).find_genes,
    }
    for name, find in finders.items():
        seconds = _cpu_seconds(lambda find=find: list(map(find, contigs)), settings)
        yield {"call": name, "CPU microseconds": round(1e6 * seconds / CALLS)}
