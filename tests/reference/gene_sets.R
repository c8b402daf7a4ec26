# Writes gene_sets/: made-up data, and what phyper, limma's camera and the papers' formulas give. Run it in this folder.
library(limma)
set.seed(1)
n <- 24; p <- 240; ids <- sprintf("g%03d", 1:p)
s <- data.frame(sample = sprintf("s%02d", 1:n), group = rep(c("control", "case"), n / 2), age = round(rnorm(n, 50, 9)),
                plate = rep(c("a", "b", "c"), each = n / 3))
case <- s$group == "case"
x <- matrix(rnorm(p * n), p, n, dimnames = list(ids, s$sample)) * exp(rnorm(p, 0, 0.3)) + rnorm(p, 8) +
  outer(rnorm(p, 0, 0.05), s$age - 50) + outer(rnorm(p), s$plate == "b")
x[1:20, case] <- x[1:20, case] + 1.8
x[21:35, case] <- x[21:35, case] - 1.5
x[41:60, ] <- x[41:60, ] + rep(rnorm(n), each = 20)
x <- round(x, 3)
sets <- c(list(up = c(1:14, 100:105), down = c(21:30, 110:119), both = 15:26, together = 41:60),
          setNames(lapply(1:8, function(i) sample(p, 5 * i)), paste0("random", 1:8)))

design <- model.matrix(~ age + plate + case, s)
hits <- which(p.adjust(eBayes(lmFit(x, design))$p.value[, 5], "BH") <= 0.05)
t <- apply(x, 1, function(y) coef(summary(lm(y ~ design - 1)))[5, 3])
score <- function(set) {
  o <- order(-t); inside <- o %in% set
  walk <- cumsum(abs(t[o]) * inside) / sum(abs(t[set])) - cumsum(!inside) / sum(!inside)
  walk[which.max(abs(walk))]
}
rss <- function(set, d) sum(resid(lm(t(x[set, ]) ~ d - 1))^2)
ranks <- apply(x, 2, rank)
sing <- t(sapply(sets, function(set) (colMeans(ranks[set, ]) - (length(set) + 1) / 2) / (p - length(set)) - 0.5))
sing <- eBayes(lmFit(sing, design))
estimated <- camera(x, sets, design, inter.gene.cor = NA, sort = FALSE)
expected <- data.frame(
  set = names(sets),
  ora = sapply(sets, function(set) phyper(sum(set %in% hits) - 1, length(hits), p - length(hits), length(set), FALSE)),
  camera = camera(x, sets, design, sort = FALSE)$PValue, camera_fdr = camera(x, sets, design, sort = FALSE)$FDR,
  estimated = estimated$PValue, correlation = estimated$Correlation, gsea = sapply(sets, score),
  explained = sapply(sets, function(set) 100 * (1 - rss(set, design) / rss(set, design[, -5]))),
  singscore = sing$coefficients[, 5], singscore_p = sing$p.value[, 5])

dir.create("gene_sets", showWarnings = FALSE)
write.csv(s, "gene_sets/samples.csv", row.names = FALSE)
write.csv(x, gzfile("gene_sets/matrix.csv.gz"))
write.csv(expected, "gene_sets/expected.csv", row.names = FALSE)
writeLines(paste(names(sets), "made up", sapply(sets, function(set) paste(ids[set], collapse = "\t")), sep = "\t"),
           "gene_sets/sets.gmt")
