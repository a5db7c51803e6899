"""Hidden Markov models, on the engines that the annotators use."""

from hmmgene.hmm.checks import ImpossibleSequenceError, ModelError, ObservationError
from hmmgene.hmm.discrete import Categorical, DnaContext
from hmmgene.hmm.emission import Emission, LogLikelihoods, Update
from hmmgene.hmm.files import load, save
from hmmgene.hmm.gaussian import Gaussian, GaussianMixture
from hmmgene.hmm.learning import History
from hmmgene.hmm.markov import MarkovChain
from hmmgene.hmm.mixture import HMMMixture
from hmmgene.hmm.model import HMM, OnlineFilter
from hmmgene.hmm.poisson import Poisson
from hmmgene.hmm.selection import Selection, choose_states
from hmmgene.hmm.semi_markov import HSMM, gamma_durations

__all__ = [
    "HMM",
    "HSMM",
    "Categorical",
    "DnaContext",
    "Emission",
    "Gaussian",
    "GaussianMixture",
    "HMMMixture",
    "History",
    "ImpossibleSequenceError",
    "LogLikelihoods",
    "MarkovChain",
    "ModelError",
    "ObservationError",
    "OnlineFilter",
    "Poisson",
    "Selection",
    "Update",
    "choose_states",
    "gamma_durations",
    "load",
    "save",
]
