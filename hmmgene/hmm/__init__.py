"""Hidden Markov models, on the engines that the annotators use."""

from hmmgene.hmm.binomial import BetaBinomial, Binomial
from hmmgene.hmm.checks import ImpossibleSequenceError, ModelError, ObservationError
from hmmgene.hmm.discrete import Categorical, DnaContext
from hmmgene.hmm.emission import Emission, LogLikelihoods, Update
from hmmgene.hmm.files import load, save
from hmmgene.hmm.gaussian import Gaussian, TiedGaussian
from hmmgene.hmm.gaussian_mixture import GaussianMixture, TiedGaussianMixture
from hmmgene.hmm.independent import Independent
from hmmgene.hmm.learning import History
from hmmgene.hmm.markov import MarkovChain
from hmmgene.hmm.mixture import HMMMixture
from hmmgene.hmm.model import HMM, OnlineFilter
from hmmgene.hmm.multinomial import Multinomial
from hmmgene.hmm.negative_binomial import NegativeBinomial
from hmmgene.hmm.poisson import Poisson
from hmmgene.hmm.selection import Selection, choose_states
from hmmgene.hmm.semi_markov import HSMM, gamma_durations
from hmmgene.hmm.spaced import Spaced

__all__ = [
    "HMM",
    "HSMM",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "DnaContext",
    "Emission",
    "Gaussian",
    "GaussianMixture",
    "HMMMixture",
    "History",
    "ImpossibleSequenceError",
    "Independent",
    "LogLikelihoods",
    "MarkovChain",
    "ModelError",
    "Multinomial",
    "NegativeBinomial",
    "ObservationError",
    "OnlineFilter",
    "Poisson",
    "Selection",
    "Spaced",
    "TiedGaussian",
    "TiedGaussianMixture",
    "Update",
    "choose_states",
    "gamma_durations",
    "load",
    "save",
]
