"""Rebuild the stored human CpG island model.

    python training/cpg.py DATA

DATA holds data/cpg/hg19_chr20/: GRCh37 chromosome 20 (Genome Reference Consortium) and the regions
that MethBase found hypomethylated in blood cells (Song et al. 2013, PLoS ONE 8:e81148).
"""

import argparse
from pathlib import Path

from hmmgene.annotators.cpg.model import FORMAT, STORED
from hmmgene.annotators.cpg.training import train
from hmmgene.compute.threads import available_threads
from hmmgene.io.model_file import STORED_MODELS
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import CpgOptions


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the stored human CpG island model.")
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "data" / "cpg" / "hg19_chr20"
    genome = open_sequences(folder / "genome.fa.gz")
    trained = train([genome], folder / "unmethylated.bed", CpgOptions(), available_threads())
    (STORED_MODELS / FORMAT.kind / f"{STORED}.npz").write_bytes(trained.model_bytes)
    print(trained.report)


if __name__ == "__main__":
    main()
