# Transcripts and proteins of the same made-up subjects: what each assay adds to a model, and what the two share.
studyplan: 1

study:
  title: Response by transcripts and proteins
  question: Does a small protein panel add to what the transcripts predict?
  intent: exploratory

design:
  type: cohort
  outcome: {column: response, type: binary, reference: "no"}

data:
  samples: samples.csv
  assays:
    rna:
      file: rna.csv.gz
      scale: log
      batches: {columns: []}
    protein:
      file: protein.csv.gz
      scale: intensity
      preprocess: [log2]
      batches: {columns: [gel]}

explore: [joint-factors]

test: limma
multiplicity: {method: bh, level: 0.05}

model:
  learner: lasso
  tuning: {folds: 5}
validation: {scheme: kfold, folds: 5, repeats: 2}

waive:
  - {rule: assay-incomplete, reason: "Four specimens were too small for proteins, whatever their response."}
