biclusters: {explore: [biclusters]}
factor-analysis: {explore: [factor-analysis]}
hierarchical: {explore: [hierarchical]}
# Two assays of the whole size, so twice the values of the other cases.
joint-factors: {explore: [joint-factors], batches: null, data: {matrix: null, assays: {first: {file: "{folder}/log.parquet", scale: log, batches: {columns: []}}, second: {file: "{folder}/log.parquet", scale: log, batches: {columns: []}}}}}
kmeans: {explore: [kmeans]}
mds: {explore: [mds]}
mds-metric: {explore: [{method: mds, scaling: metric}]}
network: {explore: [network]}
pam: {explore: [pam]}
pca: {explore: [pca]}
som: {explore: [som]}
tsne: {explore: [tsne]}
umap: {explore: [umap]}
