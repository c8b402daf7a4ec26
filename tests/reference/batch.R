# Makes the files of batch/ from made-up data. Run from this folder; last run with sva 3.46, edgeR 3.40 and limma 3.54.
suppressMessages({library(sva); library(limma)})
set.seed(1)
put <- function(x, name, digits = 7) write.csv(signif(x, digits), gzfile(sprintf("batch/%s.csv.gz", name)))
quietly <- function(call) { capture.output(result <- suppressMessages(call)); result }

batch <- rep(c("a", "b", "c"), c(6, 8, 10))
group <- c(rep(0:1, c(4, 2)), rep(0:1, 4), rep(0:1, c(3, 7)))
n <- length(batch); ids <- sprintf("s%02d", 1:n); dose <- round(rnorm(n, group), 2)
write.csv(data.frame(sample = ids, batch, group = c("control", "case")[group + 1], dose), "batch/samples.csv",
          row.names = FALSE, quote = FALSE)
by_batch <- function(p, draw) matrix(draw(3 * p), p)[, factor(batch)]
simulated <- function(p) {
  x <- rnorm(p, 8) + by_batch(p, function(k) rnorm(k, 0.3, 0.7)) + outer(rnorm(p, 0, 1.5) * (1:p <= p / 8), group) +
    matrix(rnorm(p * n), p) * by_batch(p, function(k) runif(k, 0.3, 1))
  matrix(round(x, 3), p, dimnames = list(sprintf("f%03d", 1:p), ids))
}
mod <- model.matrix(~group)

x <- simulated(40)
x[39, ] <- 0; x[40, batch == "b"] <- 5
put(x, "logs")
put(quietly(ComBat(x, batch)), "combat")
put(quietly(ComBat(x, batch, mod)), "combat-protected")
put(quietly(ComBat(x, batch, model.matrix(~dose))), "combat-dose")
put(quietly(ComBat(x, batch, mod, par.prior = FALSE)), "combat-nonparametric")
put(removeBatchEffect(x, batch, design = mod), "center-protected")
gappy <- x[1:38, ]; gappy[sample(length(gappy), 40)] <- NA
put(gappy, "gappy")
put(quietly(ComBat(gappy, batch, mod)), "combat-gappy")
put(quietly(ComBat(gappy, batch, par.prior = FALSE)), "combat-gappy-nonparametric")

p <- 120
means <- exp(rnorm(p, 4, 1.8) + by_batch(p, function(k) rnorm(k, 0, 0.5)) + outer(1:p <= 15, group) +
  rep(rnorm(n, 0, 0.3), each = p))
counts <- matrix(rnbinom(p * n, mu = means, size = rep(c(a = 20, b = 8, c = 4)[batch], each = p)), p,
                 dimnames = list(sprintf("f%03d", 1:p), ids))
counts[p, batch == "a"] <- 0
put(counts, "counts", 12)
put(quietly(ComBat_seq(counts, batch)), "combat-seq", 12)
put(quietly(ComBat_seq(counts, batch, group)), "combat-seq-protected", 12)

x <- simulated(300)
put(x, "hidden")
found <- quietly(sva(x, mod, mod[, 1, drop = FALSE]))
put(found$sv, "sva-variables")
put(fsva(x, mod, found, x)$db[1:20, ], "sva-cleaned")
fit <- eBayes(lmFit(x, cbind(mod, found$sv)))
put(cbind(effect = fit$coefficients[, 2], statistic = fit$t[, 2]), "sva-limma")
