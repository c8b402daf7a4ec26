# Features are selected on all samples, and only then is the model cross-validated. The data are pure noise.
# The error is waived, so the report shows the figure as written beside the honest one.
studyplan: 1

study:
  title: Incomplete cross-validation finds a signature in noise
  question: How good does a useless model look when its features are chosen before cross-validation?

design:
  outcome: {column: group, type: binary, reference: control}

data:
  samples: samples.csv
  matrix: {file: matrix.csv.gz, scale: log}

batches: {columns: []}

model:
  select: {method: welch, top: 50, fit_on: all}
  learner: ridge
validation: {scheme: kfold, folds: 10, repeats: 5}

waive:
  - rule: selection-outside-cv
    reason: An illustration of selection bias.

# What a paper would report. `studyplan audit plan.yaml` shows that only the leak gives it.
claims:
  - {of: samples, value: 60}
  - {of: validation.metrics.auc, value: 1.00}
