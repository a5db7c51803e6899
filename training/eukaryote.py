"""Train the stored eukaryote models.

    python training/eukaryote.py DATA [SPECIES...]

DATA has a folder for each species, with train/genome.fa.gz and train/reference.gff3.gz. Each
model takes its prior from the stored models of the other species.
"""

import argparse
import json
from pathlib import Path

from hmmgene.annotators.eukaryote.model import KIND
from hmmgene.annotators.eukaryote.training import train
from hmmgene.compute.threads import available_threads
from hmmgene.io.model_file import STORED_MODELS
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import GeneOptions

SPECIES = ["pombe", "arabidopsis", "drosophila", "elegans", "cerevisiae", "human"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the stored eukaryote models.")
    parser.add_argument("data", type=Path)
    parser.add_argument("species", nargs="*", default=SPECIES)
    arguments = parser.parse_args()
    (STORED_MODELS / KIND).mkdir(exist_ok=True)
    for species in arguments.species:
        folder = arguments.data / species / "train"
        genome, genes = open_sequences(folder / "genome.fa.gz"), folder / "reference.gff3.gz"
        options = GeneOptions(mode="eukaryote")
        model, report = train([genome], genes, options, available_threads(), without=[species])
        (STORED_MODELS / KIND / f"{species}.npz").write_bytes(model)
        print(species, json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
