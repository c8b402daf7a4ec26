# Times one test for differential.py, and writes its effects and p-values. Arguments: folder, method, samples.
arguments <- commandArgs(TRUE); folder <- arguments[1]; method <- arguments[2]; samples <- as.integer(arguments[3])
suppressMessages(library(if (method == "deseq2") "DESeq2" else "edgeR", character.only = TRUE))
file <- file.path(folder, "matrix.bin")
x <- matrix(readBin(file, "double", file.size(file) / 8), ncol = samples)
sheet <- data.frame(batch = factor(seq_len(samples) %% 3), group = factor(seq_len(samples) > samples / 2))
design <- model.matrix(~ batch + group, sheet)

moderated <- function(y) with(eBayes(lmFit(y, design)), c(coefficients[, 4], p.value[, 4]))
seconds <- system.time(found <- switch(method,
  limma = moderated(x),
  voom = moderated(voom(calcNormFactors(DGEList(x)), design)),
  edger = with(glmQLFTest(glmQLFit(estimateDisp(calcNormFactors(DGEList(x)), design), design))$table, c(logFC, PValue)),
  deseq2 = {
    fit <- DESeq(suppressMessages(DESeqDataSetFromMatrix(x, sheet, ~ batch + group)), quiet = TRUE)
    with(results(fit, independentFiltering = FALSE), c(log2FoldChange, pvalue))
  }
))
writeBin(unname(found), file.path(folder, "found.bin"))
cat(seconds[["user.self"]] + seconds[["sys.self"]])
