"""Rebuild the stored CpG island models.

    python training/cpg.py DATA

DATA holds data/cpg/hg19_chr20/: GRCh37 chromosome 20 (Genome Reference Consortium) and the regions
that MethBase found hypomethylated in blood cells (Song et al. 2013, PLoS ONE 8:e81148). The mouse
model adds the repeats of data/eukaryote/mouse/train/, which is 42 Mb of NCBI37 chromosome 17.
"""

import argparse
from pathlib import Path

from hmmgene.annotators.cpg.model import FORMAT, HUMAN, MOUSE, load_model
from hmmgene.annotators.cpg.steps import find_steps
from hmmgene.annotators.cpg.training import train
from hmmgene.io.model_file import STORED_MODELS
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import CpgOptions
from hmmgene.sequence.dna import Contigs

FOLDER = STORED_MODELS / FORMAT.kind


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the stored CpG island models.")
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data / "data"
    chromosome = data / "cpg" / "hg19_chr20"
    genome = open_sequences(chromosome / "genome.fa.gz")
    trained = train([genome], chromosome / "unmethylated.bed", CpgOptions(), threads=1)
    (FOLDER / f"{HUMAN}.npz").write_bytes(trained.model_bytes)
    print(trained.report)

    contigs = Contigs.join(open_sequences(data / "eukaryote/mouse/train/genome.fa.gz").batches())
    mouse = load_model(HUMAN).with_repeats_of(find_steps(contigs, threads=1))
    mouse = mouse.replace(provenance={**mouse.provenance, "mouse_bases": len(contigs.bases)})
    (FOLDER / f"{MOUSE}.npz").write_bytes(mouse.to_bytes())


if __name__ == "__main__":
    main()
