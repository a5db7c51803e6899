"""Train every stored eukaryote model from the data alone.

    python -m training.eukaryote DATA WORK

DATA has a folder for each species, with genome.fa.gz and reference.gff3.gz in `train` and perhaps
`train2`. WORK keeps each step's result, so that a run can be resumed; empty it to start afresh.
It also gets without_*.npz, general models that have seen nothing of some species. They calibrate
the general model, and benchmarks/eukaryote.py measures self-training with them.
"""

import argparse
import json
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from hmmgene.annotators.eukaryote.decoding.calibration import Calibration
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.learning.counting import Prior
from hmmgene.annotators.eukaryote.learning.examples import leading
from hmmgene.annotators.eukaryote.learning.fitting import Lesson, Schedule, fit_network
from hmmgene.annotators.eukaryote.learning.folds import split_off
from hmmgene.annotators.eukaryote.learning.outcomes import Outcomes
from hmmgene.annotators.eukaryote.learning.sample import Sample
from hmmgene.annotators.eukaryote.learning.self_training import model_from_sequence
from hmmgene.annotators.eukaryote.learning.supervised import adapted_network
from hmmgene.annotators.eukaryote.model import GENERAL, KIND, Model
from hmmgene.annotators.eukaryote.network.network import Network
from hmmgene.annotators.eukaryote.screen.screen import ScreenWeights
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.io.model_file import STORED_MODELS
from training.eukaryote_corpus import (
    CODE,
    CURATED,
    LEFT_OUT,
    MAMMALS,
    PREDICTED,
    SPECIES,
    Species,
    general_tables,
    read_species,
)
from training.eukaryote_network import species_lessons, starting_network
from training.eukaryote_screen import FILTER_BASES, screen_lessons, train_filter, train_screen

Result = TypeVar("Result")

ALL = "all"  # the fold that leaves nothing out
# Each run of training: its epochs and its weight decay. The last fold goes on from the first.
_RUNS = {"A": [(2, 0.1), (5, 0.1)], "B": [(4, 0.6)], ALL: [(7, 0.6)]}
_RATE, _LESSONS_IN_STEP, _RECODED_SHARE = 0.002, 2, 0.3
_BASES_FOR_SELF_TRAINING, _BASES_FOR_CALIBRATION = 2_500_000, 1_200_000


class Recipe:
    """Each method makes one thing from the others, or reads it from the work folder."""

    def __init__(self, data: Path, work: Path) -> None:
        self._data, self._work = data, work

    def _kept(self, name: str, make: Callable[[], Result]) -> Result:
        path = self._work / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
            print("made", name, flush=True)
        result: Result = pickle.loads(path.read_bytes())
        return result

    def species(self, name: str) -> Species:
        return self._kept(name, lambda: read_species(self._data, name))

    def members(self, fold: str) -> list[str]:
        return [name for name in SPECIES if name not in LEFT_OUT.get(fold, ())]

    def screen(self, fold: str) -> ScreenWeights:
        def make() -> ScreenWeights:
            filter = self._kept("filter", lambda: train_filter([*map(self.species, FILTER_BASES)]))
            parts = (screen_lessons(self.species(name), filter) for name in self.members(fold))
            return train_screen([lesson for part in parts for lesson in part], filter)

        return self._kept(f"screen{fold}", make)

    def lessons(self, fold: str, name: str) -> list[Lesson]:
        def make() -> list[Lesson]:
            species, prior = self.species(name), Prior.like(self.tables(fold))
            count = len(species.examples)
            # Predicted genes teach less. No mammal is scored on a fold, so there it saves time.
            count = count * 2 // 3 if name in PREDICTED else count
            count = count // 4 if name in MAMMALS and fold == "B" else count
            shortened = species._replace(examples=species.examples[:count])
            return species_lessons(shortened, self.screen(fold), prior)

        return self._kept(f"lessons_{fold}_{name}", make)

    def network(self, fold: str) -> Network:
        def make() -> Network:
            lessons = [own for name in self.members(fold) for own in self.lessons(fold, name)]
            network = self.network("A") if fold == ALL else starting_network(lessons)
            for epochs, decay in _RUNS[fold]:
                steps = epochs * len(lessons) // _LESSONS_IN_STEP
                schedule = Schedule(steps, _LESSONS_IN_STEP, _RATE, decay, _RECODED_SHARE)
                network = fit_network(network, lessons, schedule, threads=1)
            return network

        return self._kept(f"net{fold}", make)

    def uncalibrated(self, fold: str) -> Model:
        tables, screen, network = self.tables(fold), self.screen(fold), self.network(fold)
        return Model(CODE, tables, screen, network, Calibration(), origin={"method": GENERAL})

    def tables(self, fold: str) -> Tables:
        members = map(self.species, self.members(fold))
        return self._kept(f"tables{fold}", lambda: general_tables(list(members)))

    def left_out_outcomes(self, fold: str, name: str) -> Outcomes:
        """Of self-training on a species that the fold has not seen."""

        def make() -> Outcomes:
            species, outcomes = self.species(name), Outcomes()
            bare = [e.unlabelled() for e in leading(species.examples, _BASES_FOR_SELF_TRAINING)]
            start = self.uncalibrated(fold), GENERAL
            model, _ = model_from_sequence(Sample(name, bare, species.repeats), CODE, start, 1)
            for example in leading(species.examples[::-1], _BASES_FOR_CALIBRATION):
                outcomes.add(example, Finder(model))
            return outcomes

        return self._kept(f"outcomes_{name}", make)

    def general(self, fold: str) -> Model:
        """Calibrated as if on new species: by those that the other folds leave out."""
        others = [(other, name) for other in LEFT_OUT.keys() - {fold} for name in LEFT_OUT[other]]
        outcomes = Outcomes.joined([self.left_out_outcomes(*pair) for pair in sorted(others)])
        return replace(self.uncalibrated(fold), calibration=outcomes.calibration(Calibration()))

    def adapted(self, names: Sequence[str]) -> dict[str, Model]:
        """Species that share one network and one calibration, each with its own tables."""

        def make_network() -> Network:
            lessons = [lesson for name in names for lesson in self.lessons(ALL, name)]
            return adapted_network(self.network(ALL), lessons, threads=1)

        network = self._kept(f"net_{names[0]}", make_network)
        start, models, outcomes = replace(self.uncalibrated(ALL), network=network), {}, Outcomes()
        for species in map(self.species, names):
            origin = {"method": "supervised", "genes": sum(len(e.genes) for e in species.examples)}
            model = replace(start, tables=species.tables, repeats=species.repeats, origin=origin)
            pairs = list(zip(species.examples, species.tables_without, strict=True))
            for example, tables in split_off(pairs)[1]:
                outcomes.add(example, Finder(replace(model, tables=tables)))
            models[species.name] = model.blind_to_masking() if species.name in MAMMALS else model
        calibration = outcomes.calibration(Calibration())
        print(*names, json.dumps(outcomes.accuracy(calibration)), flush=True)
        return {name: replace(model, calibration=calibration) for name, model in models.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the stored eukaryote models.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    recipe = Recipe(arguments.data, arguments.work)
    for fold in LEFT_OUT:
        (arguments.work / f"without_{fold}.npz").write_bytes(recipe.general(fold).to_bytes())
    models = {GENERAL: recipe.general(ALL)}
    for names in [MAMMALS, *([name] for name in CURATED)]:
        models |= recipe.adapted(names)
    for name, model in models.items():
        (STORED_MODELS / KIND / f"{name}.npz").write_bytes(model.to_bytes())


if __name__ == "__main__":
    main()
