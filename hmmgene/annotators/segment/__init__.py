"""Running and training any HMM that a model file describes, on DNA or on a measured track."""
