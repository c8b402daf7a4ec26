# Writes a made-up study, and what R makes of it, into core/. Run from this folder: Rscript core.R
# Needs limma, glmnet and pROC.
suppressMessages({library(limma); library(glmnet)})
dir.create("core", showWarnings = FALSE)
put <- function(name, table) {
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 11) else column)
  write.csv(table, gzfile(file.path("core", paste0(name, ".csv.gz"))), row.names = FALSE)
}

set.seed(1)
n <- 48; p <- 120
s <- data.frame(sample = sprintf("s%02d", 1:n), group = c("control", "case"), pair = rep(sprintf("p%02d", 1:24), each = 2),
                stage = sample(rep(c("I", "II", "III"), 16)), age = round(rnorm(n, 60, 9)), sex = sample(c("F", "M"), n, TRUE),
                plate = sample(1:4, n, TRUE), fold = rep(1:4, each = 12))
s$age[c(5, 18)] <- NA
x <- matrix(rnorm(n * p), p) * sqrt(4 / rchisq(p, 4)) + 8 + outer(rnorm(p), rnorm(n)) + outer(rnorm(p, 0, 0.3), s$plate)
x[1:10, s$group == "case"] <- x[1:10, s$group == "case"] + 1.3
x <- round(x, 3); dimnames(x) <- list(sprintf("f%03d", 1:p), s$sample)
s$dose <- round(colSums(x[11:14, ]) + rnorm(n, 0, 2), 2)
gappy <- x; gappy[41:p, ][runif(80 * n) < 0.15] <- NA
gappy[p, s$plate == 2] <- NA; gappy[p - 1, -(1:2)] <- NA
put("samples", s); put("matrix", data.frame(feature = rownames(x), x)); put("gappy", data.frame(feature = rownames(x), gappy))

group <- factor(s$group, c("control", "case")); ok <- !is.na(s$age)
result <- function(case, effect, low, statistic, p_value)
  data.frame(case, feature = rownames(x), effect, low, statistic, p_value, p_adjusted = p.adjust(p_value, "BH"))
each <- function(case, values, test) {
  r <- apply(values, 1, function(v) tryCatch(test(v), error = function(e) rep(NA, 4)))
  result(case, r[1, ], r[2, ], r[3, ], r[4, ])
}
two <- function(a, b, equal) function(v) with(t.test(v[a], v[b], var.equal = equal), c(-diff(estimate), conf.int[1], statistic, p.value))
regression <- function(formula) function(v) {
  fit <- lm(formula, cbind(s[-2], group, v)); r <- summary(fit)$coefficients[2, ]
  c(r[1], suppressWarnings(confint(fit))[2, 1], r[3:4])
}
moderated <- function(case, values, design, coefficient = 2) {
  fit <- eBayes(suppressWarnings(lmFit(values, design))); top <- topTable(fit, coefficient, Inf, sort.by = "none", confint = TRUE)
  result(case, top$logFC, top$CI.L, top$t, top$P.Value)
}
case <- group == "case"
equal <- matrix(rep(scale(rnorm(n)), each = p), p) + outer(1:p / 50, case)
put("equal", data.frame(feature = rownames(x), `colnames<-`(round(equal, 6), s$sample)))
put("tests", rbind(
  each("welch", gappy, two(case, !case, FALSE)),
  each("student", gappy, two(case, !case, TRUE)),
  each("student-two-of-three", x, two(s$stage == "III", s$stage == "II", TRUE)),
  each("linear-adjusted", gappy, regression(v ~ group + age + sex + factor(plate))),
  each("linear-slope", x, regression(v ~ dose + sex)),
  each("linear-paired", x, function(v) with(t.test(v[case], v[!case], paired = TRUE), c(estimate, conf.int[1], statistic, p.value))),
  moderated("limma-gaps", gappy, model.matrix(~group)),
  moderated("limma-adjusted", gappy[, ok], model.matrix(~ group + age + sex + factor(plate), cbind(s[-2], group)[ok, ])),
  moderated("limma-paired", x, model.matrix(~ group + pair, s[-2])),
  moderated("limma-two-of-three", x, model.matrix(~ factor(s$stage, c("II", "III", "I")))),
  moderated("limma-equal-variances", round(equal, 6), model.matrix(~group))))

welch <- apply(x, 1, function(v) t.test(v ~ group)$p.value)
put("adjusted", data.frame(bh = p.adjust(welch, "BH"), holm = p.adjust(welch, "holm"), bonferroni = p.adjust(welch, "bonferroni"), none = welch))

held_out <- function(case, y, alpha, lambda, select = function(x, y) 1:p, values = x) {
  predicted <- numeric(n)
  for (k in 1:4) {
    train <- s$fold != k; rows <- select(values[, train], y[train])
    filled <- ifelse(is.na(values), rowMeans(values[, train], na.rm = TRUE), values)[rows, ]
    fit <- glmnet(t(filled[, train]), y[train], if (is.factor(y)) "binomial" else "gaussian", alpha = alpha,
                  lambda = lambda * c(8, 4, 2, 1), thresh = 1e-16, maxit = 1e8)
    predicted[!train] <- predict(fit, t(filled[, !train]), s = lambda, type = "response")
  }
  data.frame(case, predicted)
}
by_t <- function(x, y, equal = FALSE) apply(x, 1, function(v) t.test(v ~ y, var.equal = equal)$p.value)
# Nested: the inner folds and the penalties are given, so that both sides search the same grid on the same splits.
inner <- function(measure, rule) {
  fit <- cv.glmnet(t(x), group, family = "binomial", lambda = grid, foldid = s$fold, type.measure = measure, thresh = 1e-12)
  fit[[rule]]
}
grid <- c(0.3, 0.25, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01)
put("tuned", data.frame(rule = c("best", "one-se"), lambda = c(inner("deviance", "lambda.min"), inner("deviance", "lambda.1se"))))
put("path", data.frame(lambda = glmnet(t(x), group, "binomial", alpha = 0.5)$lambda[1:20]))
predictions <- rbind(
  held_out("lasso", group, 1, 0.03), held_out("ridge", group, 0, 0.2), held_out("elastic-net", group, 0.3, 0.05),
  held_out("gaussian-lasso", s$dose, 1, 0.3), held_out("gaussian-ridge", s$dose, 0, 2), held_out("gaussian-elastic-net", s$dose, 0.5, 0.4),
  held_out("welch-top", group, 0, 0.1, function(x, y) order(by_t(x, y))[1:12]),
  held_out("student-below", group, 0, 0.1, function(x, y) which(by_t(x, y, TRUE) < 0.2)),
  held_out("slope-top", s$dose, 0, 1, function(x, y) order(-abs(cor(t(x), y)))[1:12]),
  held_out("selected-on-all", group, 0, 0.1, function(...) order(welch)[1:12]),
  held_out("variance", group, 0, 0.1, function(x, y) order(-apply(x, 1, var))[1:30]),
  held_out("mean", group, 0, 0.1, function(x, y) order(-rowMeans(x))[1:30]),
  held_out("fold-change", group, 0, 0.1, function(x, y) which(abs(rowMeans(x[, y == "case"]) - rowMeans(x[, y != "case"])) >= log2(1.5))),
  held_out("gaps", group, 0, 0.1, function(x, y) which(rowMeans(is.na(x)) <= 0.2), gappy))
put("predictions", predictions)

risk <- predictions$predicted[predictions$case == "ridge"]; y <- as.numeric(case); called <- risk >= 0.4
value <- predictions$predicted[predictions$case == "gaussian-ridge"]
put("metrics", data.frame(
  auc = mean(sapply(1:4, function(k) pROC::auc(y[s$fold == k], risk[s$fold == k], levels = 0:1, direction = "<"))),
  brier = mean((risk - y)^2), log_loss = -mean(dbinom(y, 1, risk, log = TRUE)), accuracy = mean(called == y),
  balanced_accuracy = (mean(called[case]) + mean(!called[!case])) / 2, sensitivity = mean(called[case]), specificity = mean(!called[!case]),
  ppv = mean(case[called]), npv = mean(!case[!called]), calibration_slope = coef(glm(y ~ qlogis(risk), binomial))[[2]],
  calibration_intercept = coef(glm(y ~ offset(qlogis(risk)), binomial))[[1]],
  mse = mean((value - s$dose)^2), mae = mean(abs(value - s$dose)), r2 = 1 - sum((value - s$dose)^2) / sum((s$dose - mean(s$dose))^2)))
