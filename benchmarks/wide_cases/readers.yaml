csv: {command: check, format: csv}
csv-gaps: {command: check, format: csv, matrix: gaps}
csv-gzip: {command: check, format: csv.gz}
csv-commas: {command: check, format: commas.csv}
csv-rows: {command: check, format: rows.csv}
csv-rows-commas: {command: check, format: rows-commas.csv}
geo: {command: check, format: geo.txt}
gct: {command: check, format: gct}
featurecounts: {command: check, format: featurecounts.txt, matrix: counts}
maxquant: {command: check, format: maxquant.txt, matrix: intensity}
diann: {command: check, format: diann.tsv, matrix: intensity}
long: {command: check, format: long.csv, data: {matrix: {long: {sample: sample, feature: feature, value: value}}}}
htseq: {command: check, format: htseq, matrix: counts}
parquet: {command: check}
parquet-rows: {command: check, format: rows.parquet}
anndata: {command: check, format: h5ad}
rds: {command: check, format: rds}
workbook: {command: check, format: xlsx}
annotation: {command: check, data: {matrix: {annotation: "{folder}/annotation.csv"}}}
