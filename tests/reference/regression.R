# Made-up data, and what glm, clogit, coxph and lmerTest find in them. Run from this folder: Rscript regression.R
suppressMessages({library(survival); library(lmerTest)})
set.seed(11)
n <- 96; p <- 12
set <- rep(1:18, c(rep(4, 10), rep(7, 8)))
patient <- rep(1:32, rep(c(2, 3, 4, 3), 8))
s <- data.frame(
  sample = sprintf("s%02d", 1:n), set = paste0("m", set), patient = paste0("p", patient),
  group = ifelse(ave(runif(n), set, FUN = rank) <= 1 + set %% 3, "case", "control"),
  arm = ifelse(patient %% 3 == 0, "case", "control"), age = round(rnorm(n, 60, 9)),
  plate = sample(c("a", "b", "c"), n, TRUE), strain = sample(c("WT", "KO"), n, TRUE),
  time = ceiling(rexp(n, 0.15)), event = rbinom(n, 1, 0.7))
x <- sapply(1:p, function(j) round(8 + rnorm(n) + (j %% 4) / 2 * rnorm(32)[patient] + 0.5 * (s$group == "case") - s$time / 20, 3))
x[, 7:p][runif(n * (p - 6)) < 0.12] <- NA
dimnames(x) <- list(s$sample, sprintf("f%02d", 1:p))
write.csv(s, "regression/samples.csv", row.names = FALSE, quote = FALSE)
write.csv(data.frame(feature = colnames(x), t(x)), "regression/matrix.csv", row.names = FALSE, quote = FALSE)

s$y <- s$group == "case"; s$arm <- relevel(factor(s$arm), "control"); s$ko <- as.numeric(s$strain == "KO")
tight <- glm.control(1e-14, 100); exact <- coxph.control(eps = 1e-11, iter.max = 100)
glm_row <- function(f, d, term = "x") c(coef(summary(glm(f, binomial, d, control = tight)))[term, c(1, 2, 4)], 0)
cox_row <- function(fit, term = "x") c(coef(summary(fit))[term, c(1, 3, 5)], 0)
by_patient <- function(d) aggregate(cbind(x, age, y = arm == "case") ~ patient, d, mean, na.rm = TRUE, na.action = na.pass)
cases <- list(
  logistic = function(d) glm_row(y ~ x + age + plate, d),
  `logistic-interaction` = function(d) glm_row(y ~ x * ko + age, d, "x:ko"),
  `logistic-clusters` = function(d) glm_row(y ~ x + age, by_patient(d)),
  conditional = function(d) cox_row(clogit(y ~ x + age + strata(set), d, control = exact)),
  cox = function(d) cox_row(coxph(Surv(time, event) ~ x + age + plate, d, control = exact)),
  `cox-strata` = function(d) cox_row(coxph(Surv(time, event) ~ x + age + strata(set), d, control = exact)),
  `cox-interaction` = function(d) cox_row(coxph(Surv(time, event) ~ x * ko + age, d, control = exact), "x:ko"),
  `linear-interaction` = function(d) c(coef(summary(lm(x ~ y * ko + age, d)))["yTRUE:ko", c(1, 2, 4)], 0),
  mixed = function(d) {
    fit <- suppressMessages(lmer(x ~ arm + age + plate + (1 | patient), d, control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10))))
    c(coef(summary(fit))["armcase", c(1, 2, 5)], isSingular(fit))
  })
rows <- do.call(rbind, lapply(names(cases), function(name) {
  found <- t(sapply(1:p, function(j) cases[[name]](cbind(s, x = x[, j]))))
  data.frame(case = name, feature = colnames(x), effect = found[, 1], se = found[, 2], p_value = found[, 3], singular = found[, 4])
}))
write.csv(format(rows, digits = 10, trim = TRUE, justify = "none"), "regression/expected.csv", row.names = FALSE, quote = FALSE)
