# A sample sheet, or a folder of FASTA files. config/README.md lists every key and column.
samples: config/samples.tsv

# Any optional column of the sheet can be given here, as the default for all samples.
# tasks: genes, cpg
# mode: metagenome  # by default, each sample's own sequence decides
# outputs: gff3, proteins

# Models to train once, as for many genomes of one species. The column or key `model` names one.
# models:
#   my_species:
#     fasta: genomes/type_strain.fna
#     annotation: genomes/type_strain.gff3
# model: my_species
