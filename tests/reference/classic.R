# Writes made-up studies, and what R's classical tests and corrections make of them, into classic/.
# Run from this folder: Rscript classic.R. Needs multcomp, multtest and qvalue.
suppressMessages({library(multcomp); library(multtest); library(qvalue)})
options(warn = -1)
dir.create("classic", showWarnings = FALSE)
put <- function(name, table) {
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 10) else column)
  write.csv(table, gzfile(file.path("classic", paste0(name, ".csv.gz"))), row.names = FALSE)
}

# 60 subjects in three conditions. Features 1-10 are plain, 11-20 have gaps, and 21-30 have gaps and ties.
set.seed(1)
n <- 180; p <- 30
s <- data.frame(subject = rep(0:59, each = 3), group = 0:2, age = round(rnorm(n, 60, 9)), dose = round(rnorm(n), 5))
x <- round(matrix(rnorm(n * p), n) + outer(s$group, rep(c(0, 0.2, 0.5, -0.9, 0), 6)) + outer(s$dose, rep(c(0, 0.3), 15)), 5)
x[, 11:30][runif(20 * n) < 0.1] <- NA
x[, 21:30] <- round(x[, 21:30] * 2) / 2
put("study", data.frame(s, x))

rows <- list()
# Each test gives rows of effect, low, high, statistic and p-value, for the first `size` samples.
each <- function(case, size, test, values = x) for (j in 1:p) {
  d <- data.frame(s, v = values[, j], g = factor(s$group))[1:size, ]
  found <- matrix(test(d), ncol = 5, dimnames = list(NULL, c("effect", "low", "high", "statistic", "p_value")))
  rows[[length(rows) + 1]] <<- data.frame(case, size, row = seq_len(nrow(found)), feature = j, found)
}
of <- function(d, level) d$v[d$group == level]
plain <- function(r) c(r$estimate, r$conf.int, r$statistic, r$p.value)
ranked <- function(...) {
  r <- wilcox.test(..., conf.int = TRUE, tol.root = 1e-9)
  c(r$estimate, r$conf.int, NA, r$p.value)
}
two <- function(d) droplevels(d[d$group < 2, ])
for (size in c(29, 180)) {
  whole <- size + size %% 3 %/% 2
  each("paired-t", whole, function(d) plain(t.test(of(d, 1), of(d, 0), paired = TRUE)))
  each("signed-rank", whole, function(d) ranked(of(d, 1), of(d, 0), paired = TRUE))
  each("one-sample-t", size, function(d) plain(t.test(of(d, 1), mu = 0.3)) - c(0.3, 0.3, 0.3, 0, 0))
  each("wilcoxon", size, function(d) ranked(of(d, 2), of(d, 0)))
  each("kruskal", size, function(d) with(kruskal.test(v ~ g, d), c(statistic / (sum(!is.na(d$v)) - 1), NA, NA, statistic, p.value)))
  for (nuisance in c("1", "age")) {
    fit <- function(d) aov(reformulate(c(nuisance, "g"), "v"), d)
    each(paste("anova", nuisance), size, function(d) {
      a <- tail(anova(fit(d)), 2)
      limit <- function(tail) {
        gap <- function(ncp) pf(a$F[1], a$Df[1], a$Df[2], ncp) - tail
        ncp <- if (gap(0) < 0) 0 else uniroot(gap, c(0, 2000), tol = 1e-9)$root
        ncp / (ncp + sum(a$Df) + 1)
      }
      c(a$Sum[1] / sum(a$Sum), limit(0.975), limit(0.025), a$F[1], a$Pr[1])
    })
    each(paste("dunnett", nuisance), size, function(d) {
      h <- glht(fit(d), mcp(g = "Dunnett"))
      cbind(confint(h)$confint, summary(h)$test$tstat, summary(h)$test$pvalues)
    })
  }
  each("tukey 1", size, function(d) { r <- TukeyHSD(aov(v ~ g, d))$g; cbind(r[, 1:3], NA, r[, 4]) })
  each("equivalence 1", size, function(d) {
    one_sided <- function(mu, side) t.test(of(d, 1), of(d, 0), mu = mu, alternative = side)$p.value
    c(NA, t.test(of(d, 1), of(d, 0))$conf.int, NA, max(one_sided(0.8, "less"), one_sided(-0.8, "greater")))
  })
  each("equivalence age", size, function(d) {
    m <- lm(v ~ g + age, d); b <- coef(summary(m))["g1", ]
    c(b[1], confint(m)["g1", ], NA, max(pt((c(1, -1) * b[1] - 0.8) / b[2], m$df.residual)))
  })
  flags <- (x > 0.3) + 0; kinds <- flags + (x > 1)
  each("fisher 2", size, function(d) with(fisher.test(two(d)$v, two(d)$g), c(log(c(estimate, conf.int)), NA, p.value)), flags)
  each("chi-square 2", size, function(d) with(chisq.test(two(d)$v, two(d)$g), c(NA, NA, NA, statistic, p.value)), flags)
  each("fisher 3", size, function(d) c(NA, NA, NA, NA, fisher.test(d$v, d$g, workspace = 2e7)$p.value), kinds)
  each("chi-square 3", size, function(d) with(chisq.test(d$v, d$g), c(sqrt(statistic / sum(observed) / (nrow(observed) - 1)), NA, NA, statistic, p.value)), kinds)
}
for (size in c(9, 29, 180))
  each("spearman", size, function(d) with(cor.test(d$v, d$dose, method = "spearman"), c(estimate, NA, NA, NA, p.value)))
put("tests", do.call(rbind, rows))

# Every permutation of the first six subjects, so that nothing is random.
complete <- function(case, keep, ...) {
  capture.output(r <- mt.maxT(t(x[keep, 1:10]), s$group[keep], B = 0, ...))
  data.frame(case, r[order(r$index), c("rawp", "adjp")])
}
pairs <- which(s$subject < 6 & s$group < 2)
put("maxt", rbind(complete("welch", pairs[-2], test = "t"), complete("student", pairs[-2], test = "t.equalvar"),
                  complete("wilcoxon", pairs[-2], test = "wilcoxon"), complete("paired-t", pairs, test = "pairt"),
                  complete("anova", 1:9, test = "f"), complete("kruskal", 1:9, test = "f", nonpara = "y")))

p_value <- signif(2 * pnorm(-abs(rnorm(600, rep(c(0, 0, 2.5), 200)))), 6)
q <- qvalue(p_value)
put("adjusted", data.frame(p_value, by = p.adjust(p_value, "BY"), hochberg = p.adjust(p_value, "hochberg"),
                           qvalue = q$qvalues, `local-fdr` = q$lfdr, null_share = q$pi0, check.names = FALSE))
