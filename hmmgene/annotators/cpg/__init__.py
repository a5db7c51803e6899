"""CpG islands: a semi-Markov model that steps from one CpG to the next."""
