# Selectors that run a test. Nothing is tuned, so each runs on five training sets and on all samples.
anova: {model: {select: {method: anova, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, outcome: multiclass}
auto: {model: {select: {method: auto, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
chi-square: {model: {select: {method: chi-square, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, matrix: categories}
cox: {model: {select: {method: cox, top: 50}, learner: {method: ridge, lambda: 0.1}}, validation: {folds: 5, repeats: 1}, outcome: survival}
deseq2: {model: {select: {method: deseq2, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, matrix: counts}
edger: {model: {select: {method: edger, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, matrix: counts}
fisher: {model: {select: {method: fisher, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, matrix: categories}
kruskal: {model: {select: {method: kruskal, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, outcome: multiclass}
limma: {model: {select: {method: limma, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
linear: {model: {select: {method: linear, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
logistic: {model: {select: {method: logistic, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
mixed: {model: {select: {method: mixed, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, design: {subject: animal}}
paired-t: {model: {select: {method: paired-t, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, design: {subject: pair}}
permutation: {model: {select: {method: permutation, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
sam: {model: {select: {method: sam, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
signed-rank: {model: {select: {method: signed-rank, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, design: {subject: pair}}
spearman: {model: {select: {method: spearman, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
test-hits: {model: {select: {method: test-hits}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, test: limma}
voom: {model: {select: {method: voom, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}, matrix: counts}
wilcoxon: {model: {select: {method: wilcoxon, top: 50}, learner: {method: dlda, confidence: 1}}, validation: {folds: 5, repeats: 1}}
