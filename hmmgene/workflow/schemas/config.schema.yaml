$schema: https://json-schema.org/draft/2020-12/schema
# Every optional column of the sample sheet is also a key, and sets that column's default.
type: object
required: [samples]
properties:
  samples:
    description: the path of a sample sheet or of a folder, or a mapping from names to paths
    type: [string, object]
    minLength: 1
  results:
    description: the path of the folder for the results, without braces or angle brackets
    type: string
    pattern: "^[^{}<>]+$"
    default: results
  models:
    description: a mapping from names to the models to train
    type: object
    default: {}
    propertyNames:
      description: a mapping whose names are text, made of letters, digits, _ and -
      type: string
      pattern: "^[\\w-]{1,100}$"
    additionalProperties:
      description: a mapping with the key fasta, and any options of `hmmgene train`
      type: object
      required: [fasta]
      properties:
        fasta:
          description: a path or a list of paths
          type: [string, array]
          minItems: 1
          items: {description: a path, type: string}
        annotation:
          description: a path
          type: [string, "null"]
  batch_above:
    description: a whole number of samples
    type: integer
    minimum: 0
    default: 10
  batch_minutes:
    description: a number of minutes above 0
    type: number
    exclusiveMinimum: 0
    default: 5
  scatter_megabases:
    description: a number of megabases above 0, or auto
    oneOf: [{type: number, exclusiveMinimum: 0}, {const: auto}]
    default: auto
  cluster_threads:
    description: a whole number above 0
    type: integer
    minimum: 1
    default: 4
  pathvars:
    description: Snakemake's mapping of path variables
    type: object
