# A confounded comparison: no batch holds both normal tissue and biopsies.
# The error is waived at the end, to show how a report carries it. Remove `waive`, and the run stops.
studyplan: 1

study:
  title: Bladder biopsies against normal tissue, confounded with batch
  question: Which genes differ between biopsies and normal bladder tissue?

design:
  type: cross-sectional
  outcome: {column: tissue, type: binary, reference: Normal}

data:
  samples: samples.csv
  matrix: {file: matrix.csv.gz, scale: log}
  include: {tissue: [Normal, Biopsy]}

# With `adjust: true`, the default, no effect could be estimated at all.
batches: {columns: [batch], adjust: false}

test: limma

waive:
  - rule: batch-confounded
    reason: An illustration. The differences found may come from the tissue or from the batches.
