"""The Snakemake workflow: reading samples, planning jobs and running them."""
