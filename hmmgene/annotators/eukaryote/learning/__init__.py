"""Making a model, from an annotation or from the genome alone."""
