# Annotate the samples that config/config.yaml names: snakemake --cores 8

from importlib.resources import files


configfile: "config/config.yaml"


# The rules ship with the package, so they always match the code that they call.
module hmmgene:
    snakefile:
        str(files("hmmgene.workflow") / "rules" / "Snakefile")
    config:
        config


use rule * from hmmgene
