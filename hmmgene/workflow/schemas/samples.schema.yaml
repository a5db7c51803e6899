$schema: https://json-schema.org/draft/2020-12/schema
# One row of the sample sheet. The other columns are the commands' options, checked as flags are.
type: object
required: [sample, fasta]
properties:
  sample:
    description: a name in UTF-8, without tabs or line breaks
    type: string
    not: {pattern: "[\\x00-\\x1f\\x7f\\ufffd\\ud800-\\udfff]"}
  fasta:
    description: a path in UTF-8
    type: string
    not: {pattern: "[\\x00\\ufffd]"}
