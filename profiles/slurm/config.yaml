# pip install snakemake-executor-plugin-slurm
# snakemake --profile profiles/slurm
#
# Each job asks for its own threads, memory and time, so only the site's names are left to set.
executor: slurm
jobs: 100
local-cores: 1
latency-wait: 60
keep-going: true
rerun-incomplete: true
slurm-logdir: logs/slurm

# Without these, the plugin guesses the account and uses the cluster's default partition.
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
