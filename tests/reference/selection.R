# Selectors, reducers and the test of proportional hazards. Run in this folder.
suppressMessages({library(survival); library(pls); library(limma)})
set.seed(1)
n <- 36; p <- 45
x <- matrix(round(rnorm(n * p, 8, rep(runif(p, 0.5, 2), each = n)), 1), n)
two <- rep(0:1, n / 2); three <- rep(0:2, n / 3)
dose <- round(x[, 1] - x[, 2] + rnorm(n), 2)
time <- ceiling(rexp(n, exp((x[, 3] - 8) / 2)) * 6); event <- rbinom(n, 1, 0.8)
gappy <- x; gappy[cbind(sample(n, 60, TRUE), sample(p, 60, TRUE))] <- NA
train <- 1:30
each <- function(test, values = x) apply(values[train, ], 2, test)
y2 <- two[train]; y3 <- factor(three[train]); y <- dose[train]; s <- Surv(time, event)[train]
cox <- function(v) summary(coxph(s ~ v, ties = "breslow"))$sctest[["pvalue"]]
p_values <- list(
  welch = each(function(v) t.test(v ~ y2)$p.value),
  student = each(function(v) t.test(v ~ y2, var.equal = TRUE)$p.value),
  anova = each(function(v) anova(lm(v ~ y3))[1, 5]),
  anova_gappy = each(function(v) anova(lm(v ~ y3))[1, 5], gappy),
  welch_pairs = each(function(v) 3 * min(pairwise.t.test(v, y3, "none", pool.sd = FALSE)$p.value, na.rm = TRUE)),
  linear = each(function(v) cor.test(v, y)$p.value),
  wilcoxon = each(function(v) wilcox.test(v ~ y2, exact = FALSE, correct = FALSE)$p.value),
  kruskal = each(function(v) kruskal.test(v, y3)$p.value),
  spearman = each(function(v) cor.test(v, y, method = "spearman", exact = FALSE)$p.value),
  logistic = each(function(v) coef(summary(glm(y2 ~ v, binomial)))[2, 4]),
  limma = eBayes(lmFit(t(x[train, ]), cbind(1, y2)))$p.value[, 2],
  cox = each(cox), cox_gappy = each(cox, gappy)
)
pls_scores <- function(response, columns) {
  values <- x[train, columns]
  predict(plsr(response ~ values, ncomp = 3, method = "kernelpls"), x[-train, columns], type = "scores")
}
pca_scores <- function(columns) predict(prcomp(x[train, columns]), x[-train, columns])[, 1:3]
scores <- list(
  pca_wide = pca_scores(1:p), pca_narrow = pca_scores(1:10), supervised = pca_scores(order(p_values$cox)[1:8]),
  pls_wide = pls_scores(y, 1:p), pls_narrow = pls_scores(y, 1:10), pls_classes = pls_scores(model.matrix(~ y3 - 1), 1:p),
  pls_survival = pls_scores(residuals(coxph(s ~ 1, ties = "breslow")), 1:p)
)
zph <- cox.zph(coxph(Surv(time, event) ~ x[, 3], ties = "breslow"))$table[1, "p"]
found <- list(x = x, gappy = gappy, two = two, three = three, dose = dose, time = time, event = event,
              p_values = p_values, scores = lapply(scores, unname), zph = zph)
writeLines(jsonlite::toJSON(found, digits = 10, na = "null"), "selection.json")
