# A sound study with a test and a model. Run it with: studyplan run plan.yaml
studyplan: 1

study:
  title: BCR/ABL in adult B-cell leukaemia
  question: Which genes mark the BCR/ABL fusion, and can expression predict it?
  intent: exploratory
  seed: 1

design:
  type: cohort
  outcome: {column: mol_biol, type: binary, reference: NEG}
  covariates: [age, sex]

data:
  samples: samples.csv
  matrix: {file: matrix.csv.gz, scale: log}
  include: {lineage: B, mol_biol: [NEG, BCR/ABL]}

filters:
  - {method: mean, top: 8000}

test: limma
multiplicity: {method: bh, level: 0.05}

model:
  learner: lasso
validation: {scheme: kfold, folds: 10, repeats: 5}
