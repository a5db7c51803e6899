# Snakemake and hmmgene together, from a checkout: micromamba create -f envs/hmmgene.yaml
name: hmmgene
channels:
  - conda-forge
dependencies:
  - python=3.11
  - biopython
  - matplotlib-base
  - numpy
  - pip
  - pip:
      - ..
