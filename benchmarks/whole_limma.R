# Reads a sheet and a matrix, fits limma and writes its table.
suppressMessages({library(data.table); library(limma)})
arguments <- commandArgs(TRUE)
sheet <- fread(arguments[1])
x <- as.matrix(fread(arguments[2], showProgress = FALSE), rownames = 1)
fit <- eBayes(lmFit(x, model.matrix(~ I(group == "case"), sheet)))
fwrite(topTable(fit, 2, Inf, sort.by = "none", confint = TRUE), arguments[3], row.names = TRUE)
