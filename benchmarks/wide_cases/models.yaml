# A holdout makes two fits, each with its inner loop; the default validation makes 51.
lasso: {model: {learner: lasso}, validation: {scheme: holdout}}
ridge: {model: {learner: ridge}, validation: {scheme: holdout}}
elastic-net: {model: {learner: elastic-net}, validation: {scheme: holdout}}
adaptive-lasso: {model: {learner: adaptive-lasso}, validation: {scheme: holdout}}
componentwise-boosting: {model: {learner: componentwise-boosting}, validation: {scheme: holdout}}
dlda: {model: {learner: dlda}, validation: {scheme: holdout}}
shrunken-centroids: {model: {learner: shrunken-centroids}, validation: {scheme: holdout}}
knn: {model: {learner: knn}, validation: {scheme: holdout}}
svm: {model: {learner: svm}, validation: {scheme: holdout}}
cart: {model: {learner: cart}, validation: {scheme: holdout}}
random-forest: {model: {learner: random-forest}, validation: {scheme: holdout}}
gradient-boosting: {model: {learner: gradient-boosting}, validation: {scheme: holdout}}
mars: {model: {learner: mars}, validation: {scheme: holdout}}
neural-network: {model: {learner: neural-network}, validation: {scheme: holdout}}
group-lasso: {data: {matrix: {annotation: '{folder}/annotation.csv'}}, model: {learner: {method: group-lasso, by: pathway}}, validation: {scheme: holdout}}
regression: {model: {select: {method: student, top: 3}, learner: regression}, validation: {scheme: holdout}}
lasso-survival: {outcome: survival, model: {learner: lasso}, validation: {scheme: holdout}}
lasso-multiclass: {outcome: multiclass, model: {learner: lasso}, validation: {scheme: holdout}}
lasso-continuous: {outcome: continuous, model: {learner: lasso}, validation: {scheme: holdout}}
random-forest-survival: {outcome: survival, model: {learner: random-forest}, validation: {scheme: holdout}}
lasso-clinical: {model: {learner: lasso, clinical: [age, sex]}, validation: {scheme: holdout}}
lasso-gaps: {matrix: gaps, model: {learner: lasso}, validation: {scheme: holdout}}
rfe: {model: {select: rfe, learner: dlda}, validation: {scheme: holdout}}
sffs: {model: {select: sffs, learner: dlda}, validation: {scheme: holdout}}
pca: {model: {reduce: pca, learner: ridge}, validation: {scheme: holdout}}
pls: {model: {reduce: pls, learner: ridge}, validation: {scheme: holdout}}
supervised-pca: {model: {reduce: supervised-pca, learner: ridge}, validation: {scheme: holdout}}
weights: {outcome: multiclass, model: {balance: weights, learner: dlda}, validation: {scheme: holdout}}
downsample: {outcome: multiclass, model: {balance: downsample, learner: dlda}, validation: {scheme: holdout}}
smote: {outcome: multiclass, model: {balance: smote, learner: dlda}, validation: {scheme: holdout}}
kfold: {model: {select: {method: welch, top: 50}, learner: ridge}}
kfold-survival: {outcome: survival, model: {select: {method: cox, top: 50}, learner: {method: ridge, lambda: 1}}}
kfold-continuous: {outcome: continuous, model: {select: {method: linear, top: 50}, learner: {method: ridge, lambda: 1}}}
bootstrap: {model: {select: {method: welch, top: 50}, learner: {method: ridge, lambda: 1}}, validation: bootstrap}
subsample: {model: {select: {method: welch, top: 50}, learner: {method: ridge, lambda: 1}}, validation: subsample}
loo: {model: {select: {method: welch, top: 50}, learner: {method: ridge, lambda: 1}}, validation: loo}
leave-batch-out: {batches: {columns: [plate]}, model: {select: {method: welch, top: 50}, learner: {method: ridge, lambda: 1}}, validation: leave-batch-out}
permutations: {model: {select: {method: welch, top: 50}, learner: ridge}, validation: {repeats: 1, permutations: 20}}
list: {model: {select: {method: list, file: "{folder}/panel.txt", source: independent}, learner: ridge}, validation: {scheme: holdout}}
leave-cohort-out: {cohorts: {column: site}, model: {select: {method: welch, top: 50}, learner: {method: ridge, lambda: 1}}, validation: leave-cohort-out}
# The run adds the default validation to a plan that has none.
none: {model: {learner: lasso}, validation: none, waive: [{rule: no-validation, reason: It is a benchmark.}]}
