# Made-up predictions, and what survival, riskRegression and pROC make of them.
# Run from the repository's root: Rscript tests/reference/metrics.R
suppressMessages({library(survival); library(riskRegression); library(pROC); library(jsonlite)})
set.seed(6)
n <- 90
d <- data.frame(x = round(rnorm(n), 1), fold = rep(0:2, n / 3))
happens <- ceiling(8 * rexp(n, exp(d$x)))
leaves <- ceiling(runif(n, 0, 20))
d$time <- pmin(happens, leaves)
d$event <- as.integer(happens <= leaves)
d$case <- rbinom(n, 1, plogis(1.5 * d$x))
d$value <- round(1 + 0.7 * d$x + rnorm(n), 2)
d$class <- findInterval(d$x + rnorm(n), c(-0.8, 0.3))
folds <- split(d, d$fold)
by_fold <- function(f) mean(sapply(folds, f))

times <- seq(0, 10, length.out = 26)[-1]
risk <- function(d, times) 1 - exp(-outer(exp(0.8 * d$x), times / 9))
score <- function(d, times, ...) {
  Score(list(m = risk(d, times)), Surv(time, event) ~ 1, d, times = times, null.model = FALSE, ...)
}
briers <- score(d, times, metrics = "brier", se.fit = FALSE)$Brier$score$Brier
cox <- coxph(Surv(time, event) ~ x, d, ties = "breslow", robust = TRUE)
harrell <- concordance(Surv(time, event) ~ x, d, reverse = TRUE)
fixed <- coxph(Surv(time, event) ~ offset(x), d, ties = "breslow")

odds <- exp(outer(d$x, c(-1, 0.1, 1.3)))
p <- odds / rowSums(odds)
colnames(p) <- 0:2
hand_till <- function(rows) as.numeric(multiclass.roc(factor(d$class[rows]), p[rows, ], direction = ">")$auc)
binary <- roc(d$case, d$x, levels = 0:1, direction = "<")

expected <- list(
  survival = list(
    c_index = harrell$concordance, auc = score(d, 10, metrics = "auc")$AUC$score$AUC, brier = briers[25],
    integrated_brier = mean((c(0, briers[-25]) + briers) / 2), calibration_slope = unname(coef(cox)),
    deviance = -2 * fixed$loglik[1] / sum(d$event)
  ),
  ordinal = list(
    c_index = concordance(class ~ drop(p %*% 0:2), d)$concordance, auc = hand_till(1:n),
    brier = mean(rowSums((p - outer(d$class, 0:2, "=="))^2)), log_loss = -mean(log(p[cbind(1:n, d$class + 1)])),
    accuracy = mean(max.col(p, "first") == d$class + 1),
    balanced_accuracy = mean(tapply(max.col(p, "first") == d$class + 1, d$class, mean))
  ),
  binary = list(auc = as.numeric(binary$auc), calibration_slope = unname(coef(glm(case ~ x, binomial, d))[2])),
  continuous = list(
    calibration_slope = unname(coef(lm(value ~ x, d))[2]), calibration_intercept = unname(coef(lm(value ~ offset(x), d)))
  ),
  by_fold = list(
    survival = by_fold(function(d) concordance(Surv(time, event) ~ x, d, reverse = TRUE)$concordance),
    multiclass = mean(sapply(0:2, function(fold) hand_till(d$fold == fold)))
  ),
  se = list(
    c_index = sqrt(harrell$var), calibration_slope = sqrt(cox$var[1]), auc = sqrt(var(binary)),
    gain = with(roc.test(binary, roc(d$case, d$value, levels = 0:1, direction = "<")), unname(-diff(estimate) / statistic))
  ),
  risk_by_horizon = 1 - summary(survfit(Surv(time, event) ~ 1, d), times = 10)$surv,
  martingale = unname(residuals(fixed))
)
write_json(list(data = as.list(d), expected = expected), "tests/reference/metrics.json", auto_unbox = TRUE, digits = 10)
