# Time to relapse in made-up data: a Cox test of each gene, and a model that has to beat age and stage.
studyplan: 1

study:
  title: Relapse beyond age and stage
  question: Which genes go with early relapse, and do they add to what age and stage predict?

design:
  type: cohort
  outcome: {type: survival, time: months, event: relapse, horizon: 60}
  covariates: [age, stage]
  categorical: {stage: [I, II, III]}

data:
  samples: samples.csv
  matrix: {file: matrix.csv.gz, scale: log}

batches: {columns: []}

test: cox
multiplicity: {method: bh, level: 0.05}

model:
  clinical: [age, stage]
  learner: lasso
validation: {scheme: kfold, folds: 5, repeats: 3}
