# Writes initial.json: what base R says of a small made-up study. Run it in this folder.
set.seed(4)
n <- 18
batch <- factor(rep(c("a", "b", "c"), each = 6))
age <- round(runif(n, 20, 70))
x <- round(matrix(rnorm(n * 24, 8), n) + outer(as.integer(batch), rnorm(24)) + outer(age / 30, rnorm(24)), 2)
pca <- prcomp(x)
scores <- pca$x[, 1:5]
tests <- function(term) {
  fits <- apply(scores, 2, function(pc) summary(lm(pc ~ term)))
  list(
    explained = sapply(fits, function(fit) max(fit$adj.r.squared, 0)),
    p = sapply(fits, function(fit) pf(fit$fstatistic[1], fit$fstatistic[2], fit$fstatistic[3], lower.tail = FALSE))
  )
}
rle <- sweep(x, 2, apply(x, 2, median))
values <- c(
  list(x = t(x), age = age, shares = (pca$sdev^2 / sum(pca$sdev^2))[1:5], scores = t(scores)),
  list(rle = apply(rle, 1, quantile, c(0.05, 0.25, 0.5, 0.75, 0.95))),
  batch = tests(batch), age = tests(age),
  list(age_beside_batch = apply(scores, 2, function(pc) anova(lm(pc ~ batch + age))["age", "Pr(>F)"]))
)
lines <- sapply(values, function(v) paste(signif(v, 10), collapse = ", "))
writeLines(c("{", paste0(' "', names(values), '": [', lines, "]", collapse = ",\n"), "}"), "initial.json")
