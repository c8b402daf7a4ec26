# Each test, plain and in the designs that cost it most.
anova: {test: anova, outcome: multiclass}
anova-gaps: {test: anova, outcome: multiclass, matrix: gaps}
anova-tukey: {test: {method: anova, comparisons: tukey}, outcome: multiclass, matrix: gaps}
anova-dunnett: {test: {method: anova, comparisons: dunnett}, outcome: multiclass, matrix: gaps}
auto: {test: auto}
chi-square: {test: chi-square, matrix: categories}
cox: {test: cox, outcome: survival}
cox-adjusted: {test: cox, outcome: survival, design: {covariates: [age, sex]}, batches: {columns: [plate]}}
deseq2: {test: deseq2, matrix: counts}
deseq2-adjusted: {test: deseq2, matrix: counts, design: {covariates: [age, sex]}, batches: {columns: [plate]}}
deseq2-pairs: {test: deseq2, matrix: counts, design: {subject: pair}}
edger: {test: edger, matrix: counts}
edger-adjusted: {test: edger, matrix: counts, design: {covariates: [age, sex]}, batches: {columns: [plate]}}
edger-pairs: {test: edger, matrix: counts, design: {subject: pair}}
equivalence: {test: {method: equivalence, margin: 0.5}}
fisher: {test: fisher, matrix: categories}
kruskal: {test: kruskal, outcome: multiclass}
limma: {test: limma}
limma-gaps: {test: limma, matrix: gaps, design: {covariates: [age, sex]}, batches: {columns: [plate]}}
limma-pairs: {test: limma, matrix: gaps, design: {subject: pair}}
limma-animals: {test: limma, matrix: gaps, design: {subject: animal}}
limma-contrasts: {test: {method: limma, contrasts: all, trend: true, robust: true}, outcome: multiclass}
limma-imputed: {test: limma, design: {covariates: [age, weight], missing: impute}}
linear: {test: linear, outcome: continuous}
logistic: {test: logistic}
logistic-adjusted: {test: logistic, design: {covariates: [age, sex]}, batches: {columns: [plate]}}
logistic-pairs: {test: logistic, design: {subject: pair}}
mixed: {test: mixed, design: {subject: animal}}
mixed-gaps: {test: mixed, matrix: gaps, design: {subject: animal, covariates: [age, sex]}, batches: {columns: [plate]}}
one-sample-t: {test: {method: one-sample-t, mean: 8}}
paired-t: {test: paired-t, design: {subject: pair}}
permutation: {test: permutation}
sam: {test: sam}
signed-rank: {test: signed-rank, design: {subject: pair}}
spearman: {test: spearman, outcome: continuous}
student: {test: student}
voom: {test: voom, matrix: counts}
voom-pairs: {test: voom, matrix: counts, design: {subject: pair}}
voom-animals: {test: voom, matrix: counts, design: {subject: animal}}
welch: {test: welch}
wilcoxon: {test: wilcoxon}

# Multiplicity
bh: {test: welch, multiplicity: bh}
bonferroni: {test: welch, multiplicity: bonferroni}
by: {test: welch, multiplicity: by}
hochberg: {test: welch, multiplicity: hochberg}
holm: {test: welch, multiplicity: holm}
local-fdr: {test: welch, multiplicity: local-fdr}
none: {test: welch, multiplicity: none, waive: [{rule: multiplicity-missing, reason: A screen}]}
qvalue: {test: welch, multiplicity: qvalue}
westfall-young: {test: welch, multiplicity: westfall-young}

# Gene sets, regions and cohorts
camera: {test: limma, gene_sets: {method: camera, file: "{folder}/sets.gmt"}}
global-test: {test: limma, gene_sets: {method: global-test, file: "{folder}/sets.gmt"}}
gsea: {test: limma, gene_sets: {method: gsea, file: "{folder}/sets.gmt"}}
ora: {test: limma, gene_sets: {method: ora, file: "{folder}/sets.gmt"}}
singscore: {test: limma, gene_sets: {method: singscore, file: "{folder}/sets.gmt"}}
topgo-elim: {test: limma, gene_sets: {method: topgo-elim, file: "{folder}/sets.gmt", ontology: "{folder}/ontology.obo"}}
regions: {test: limma, regions: {}, data: {matrix: {annotation: "{folder}/annotation.csv"}}}
cohorts: {test: limma, cohorts: site}
