# Writes counts/*.csv.gz: made-up studies, and what limma 3.54, edgeR 3.40 and DESeq2 1.38 find in them.
# Run from this folder: Rscript counts.R
suppressMessages({library(limma); library(edgeR); library(DESeq2)})
set.seed(5)
put <- function(name, table) write.csv(table, gzfile(file.path("counts", paste0(name, ".csv.gz"))), row.names = FALSE)

sheet <- function(group, ...) data.frame(sample = sprintf("s%02d", seq_along(group)), group = factor(group, unique(group)), ...)
reads <- function(s, features, dispersion = function(mean) 0.05 + 2 / mean) {
  level <- exp(rnorm(features, 4, 2)); n <- nrow(s)
  logs <- outer(rnorm(features) * (runif(features) < 0.2), s$group == "case") + rep(rnorm(n, 0, 0.3), each = features)
  if (!is.null(s$unit)) logs <- logs + matrix(rnorm(features * n, 0, 0.3), features)[, as.integer(factor(s$unit))]
  x <- matrix(rnbinom(features * n, mu = level * exp(logs), size = 1 / (dispersion(level) * exp(rnorm(features, 0, 0.8)))), features)
  x[1, ] <- 0; x[2, ] <- ifelse(s$group == "case", 0, 40 + seq_len(n)); x[3:8, ] <- rpois(6 * n, 50); x[cbind(3:8, 1:6 %% n + 1)] <- 5000
  x
}
# Every 4th feature and the first ten are enough to compare.
rows <- function(method, effect, statistic, p_value, se = NA) {
  table <- data.frame(method, feature = seq_along(effect) - 1, effect, se, statistic, p_value)
  table[3:6] <- signif(table[3:6], 8)
  table[table$feature < 10 | table$feature %% 4 == 0, ]
}
moderated <- function(method, f) rows(method, f$coefficients[, 2], f$t[, 2], f$p.value[, 2], f$stdev.unscaled[, 2] * sqrt(f$s2.post))
quasi <- function(method, d, design, ...) with(glmQLFTest(glmQLFit(d, design, ...), coef = 2)$table, rows(method, logFC, F, PValue))
wald <- function(method, d, ...) with(results(d, name = resultsNames(d)[2], independentFiltering = FALSE, ...), rows(method, log2FoldChange, stat, pvalue, lfcSE))
deseq <- function(x, s, formula, ...) suppressMessages(DESeq(DESeqDataSetFromMatrix(round(x), s, formula), quiet = TRUE, ...))
keep <- function(name, s, x, ...) {
  colnames(x) <- s$sample
  put(paste0(name, "-samples"), s); put(paste0(name, "-matrix"), x); put(paste0(name, "-expected"), rbind(...))
}
count_study <- function(name, s, formula, x = reads(s, 600)) {
  design <- model.matrix(formula, s); d <- estimateDisp(calcNormFactors(DGEList(x)), design)
  v <- lmFit(voom(d, design), design); w <- deseq(x, s, formula)
  cat(name, attr(dispersionFunction(w), "fitType"), attr(dispersionFunction(w), "dispPriorVar"), "\n")
  keep(name, s, x,
    moderated("voom", eBayes(v)), moderated("voom robust min_effect", treat(v, lfc = 0.5, robust = TRUE)),
    quasi("edger", d, design), quasi("edger robust", d, design, robust = TRUE),
    wald("deseq2", w), wald("deseq2 min_effect", w, lfcThreshold = 0.5),
    wald("deseq2 withhold", deseq(x, s, formula, minReplicatesForReplace = Inf)),
    wald("deseq2 keep", deseq(x, s, formula, minReplicatesForReplace = Inf), cooksCutoff = FALSE))
}
two <- function(each) rep(c("control", "case"), each = each)

count_study("two", sheet(two(2)), ~group)
count_study("three", sheet(two(3)), ~group)
count_study("paired", sheet(two(5), unit = factor(rep(letters[1:5], 2))), ~ group + unit)
count_study("large", sheet(c(two(8), rep("other", 4))), ~group)
s <- sheet(two(6), age = round(rnorm(12), 1), batch = factor(rep(c("a", "b", "a", "b"), c(4, 2, 2, 4))))
x <- reads(s, 600)
count_study("fractional", s, ~ group + age + batch, round(x * runif(length(x), 0.9, 1), 2))
s <- sheet(two(4))
count_study("rising", s, ~group, reads(s, 600, function(mean) 0.02 * mean^0.35))

s <- sheet(two(7), unit = factor(rep(letters[1:6], c(2, 2, 3, 1, 2, 4)))); design <- model.matrix(~group, s)
x <- reads(s, 400)[-1, ]; d <- calcNormFactors(DGEList(x))
rho <- duplicateCorrelation(voom(d, design), design, block = s$unit)$consensus
v <- voom(d, design, block = s$unit, correlation = rho)
rho <- duplicateCorrelation(v, design, block = s$unit)$consensus
keep("repeated", s, x, moderated("voom", eBayes(lmFit(v, design, block = s$unit, correlation = rho))))

s$age <- round(rnorm(14), 1); design <- model.matrix(~ group + age, s)
level <- runif(400, 4, 12); sd <- sqrt(6 / rchisq(400, 6)) * 3 / level * rep(c(6, 1), c(10, 390))
x <- round(level + sd * (matrix(rnorm(400 * 14), 400) + matrix(rnorm(400 * 6), 400)[, s$unit] + outer(rnorm(400), s$group == "case")), 3)
for (name in c("logs", "gaps")) {
  if (name == "gaps") x[runif(length(x)) < 0.1] <- NA
  f <- lmFit(x, design); rho <- duplicateCorrelation(x, design, block = s$unit)$consensus
  keep(name, s, x,
    moderated("limma trend", eBayes(f, trend = TRUE)), moderated("limma robust", eBayes(f, robust = TRUE)),
    moderated("limma trend robust", eBayes(f, trend = TRUE, robust = TRUE)), moderated("limma min_effect", treat(f, lfc = 0.5)),
    moderated("limma clusters", eBayes(lmFit(x, design, block = s$unit, correlation = rho))))
}
