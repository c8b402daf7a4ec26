# A check runs every rule that applies, so each case is a design that brings in more of them. Only a run has the rest.
plain: {command: check, test: limma, model: {learner: lasso}}
undeclared-batches: {command: check, test: limma, batches: null}
batches: {command: check, test: limma, batches: {columns: [plate, site], run_order: injection}, design: {covariates: [age, sex]}}
corrected: {command: check, test: limma, batches: {columns: [plate]}, preprocess: {method: combat, protect_outcome: true}}
pairs: {command: check, test: limma, design: {subject: pair}, batches: {columns: [plate]}, model: {learner: lasso}}
repeated: {command: check, test: limma, design: {subject: animal, covariates: [age]}, batches: {columns: [plate]}}
gaps: {command: check, matrix: gaps, test: limma, batches: {columns: [plate]}}
counts: {command: check, matrix: counts, test: voom, batches: {columns: [plate]}}
controls: {command: check, matrix: intensity, preprocess: log2, test: limma, batches: {columns: [plate], run_order: injection}, data: {controls: {column: role, qc: qc, blank: blank}}}
survival: {command: check, outcome: survival, test: cox, batches: {columns: [plate], run_order: injection}}
gene-sets: {command: check, test: limma, gene_sets: {method: ora, file: "{folder}/sets.gmt"}}
results: {test: limma, design: {subject: animal}, batches: {columns: [plate]}}
