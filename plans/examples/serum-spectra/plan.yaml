# A made-up submission: serum spectra seem to detect cancer, but the groups were measured on different days.
# Audit it with: studyplan audit plan.yaml
studyplan: 1

study:
  title: Serum spectra that detect the day of measurement
  question: Do mass spectra of serum tell cancer from controls?

design:
  type: case-control
  outcome: {column: group, type: binary, reference: control}

data:
  samples: samples.csv
  matrix: {file: matrix.csv.gz, scale: log}

batches: {columns: [], run_order: acquired}

model:
  select: {method: welch, top: 20}
  learner: dlda
validation: {scheme: kfold, folds: 5, repeats: 1}

claims:
  - {of: samples, value: 60}
  - {of: validation.metrics.sensitivity, value: 100%, source: Abstract}
  - {of: validation.metrics.specificity, value: 100%, source: Abstract}
