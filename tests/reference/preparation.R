# Makes preparation/*.csv.gz from made-up data. Run in this folder, with limma 3.54, edgeR 3.40, DESeq2 1.38 and impute.
suppressMessages({library(limma); library(edgeR); library(DESeq2); library(impute)})
dir.create("preparation", showWarnings = FALSE)
keep <- function(name, x) write.table(signif(x, 9), gzfile(paste0("preparation/", name, ".csv.gz")), sep = ",",
                                      row.names = FALSE, col.names = FALSE)
set.seed(1)

# Log values with ties, gaps and a bias that depends on intensity.
level <- rnorm(200, 8, 2)
logs <- round(sapply(1:8, function(i) level + rnorm(200, i / 5, 0.5) + (i - 4) * (level - 8)^2 / 60), 2)
logs[, 3:8][sample(1200, 70)] <- NA
keep("logs", logs)
keep("quantile", normalizeQuantiles(logs))
keep("loess", normalizeCyclicLoess(logs, method = "fast"))
keep("median", sweep(logs, 2, apply(logs, 2, median, na.rm = TRUE)))
keep("winsorize", t(apply(logs, 1, function(x) {q <- quantile(x, c(0.05, 0.95), na.rm = TRUE); pmin(pmax(x, q[1]), q[2])})))
keep("iqr", apply(logs, 1, IQR, na.rm = TRUE))
keep("anova", apply(logs, 1, function(x) anova(lm(x ~ factor(rep(1:3, length = 8))))[1, 5]))
# Distances between values of two decimals tie, and the order of ties is arbitrary.
untied <- round(logs + runif(1600, 0, 0.01), 5)
keep("untied", untied)
keep("knn", impute.knn(untied)$data)

raw <- round(sapply(1:3, function(i) rnorm(400, 100 * i, 20 * i) + rexp(400, 1 / (100 * i))), 1)
keep("raw", raw)
keep("background", backgroundCorrect.matrix(raw, method = "normexp", normexp.method = "mle", verbose = FALSE))

# Counts with zeros, unequal depths, and a tenth of the features raised in half of the samples.
means <- outer(exp(rnorm(1500, 4, 2)), c(1, 0.5, 2, 1.3, 0.8, 3))
means[1:150, 4:6] <- means[1:150, 4:6] * 5
counts <- matrix(rnbinom(9000, mu = means, size = 1 / (0.08 + 2 / rowMeans(means))), 1500)
keep("counts", counts)
y <- calcNormFactors(DGEList(counts))
keep("depths", cbind(y$samples$lib.size * y$samples$norm.factors, estimateSizeFactorsForMatrix(counts)))
some <- seq(1, 1500, 15)
keep("log-cpm", cpm(counts, log = TRUE)[some, ])
keep("tmm-log-cpm", cpm(y, log = TRUE)[some, ])
keep("vst", vst(counts)[some, ])
keep("vst-few", varianceStabilizingTransformation(counts[1:400, ])[some[some <= 400], ])
