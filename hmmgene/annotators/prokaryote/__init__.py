"""The gene finder for bacteria, archaea, their viruses and metagenomes."""
