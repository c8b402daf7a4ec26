bare: {}
limma: {test: limma}
gaps: {matrix: gaps, test: limma, batches: {columns: [plate, site]}, design: {covariates: [age, sex]}}
counts: {matrix: counts, batches: {columns: [plate]}}
controls: {matrix: intensity, batches: {columns: [plate], run_order: injection}, data: {controls: {column: role, qc: qc, blank: blank}}}
