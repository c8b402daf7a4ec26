# A made-up submission: a gene list that is off by one row, and a test set with copies and swapped labels.
# Audit it with: studyplan audit plan.yaml
studyplan: 1

study:
  title: A signature of drug response with errors of bookkeeping
  question: Do genes that mark resistant cell lines predict the response of patients?

design:
  outcome: {column: response, type: binary, reference: sensitive}

data:
  samples: samples.csv
  matrix: {file: matrix.csv.gz, scale: log}

batches: {columns: []}

test: welch

model:
  select: {method: welch, top: 20}
  learner: {method: dlda, confidence: 1}
validation:
  scheme: kfold
  folds: 5
  repeats: 1
  external: {name: patients, samples: test-samples.csv, matrix: test-matrix.csv.gz}

claims:
  - {of: samples, value: 40}
  - {of: tests.main, features: signature.txt, source: Table 1}
  - {of: validation.external.patients.auc, value: 0.97, source: Figure 2}
