# What a job needs with --software-deployment-method conda. hmmgene itself is not installed
# here: each job runs the copy that holds these rules.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - biopython
  - filelock
  - numba=0.68
  - platformdirs
  - pip
  - pip:
      - igv-notebook>=0.6.2,<0.7
      - pysam>=0.22
      - xopen[zstd]>=2.1
      - zlib-ng>=0.4.1
