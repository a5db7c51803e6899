"""Running and training any HMM of DNA that a model file describes."""
