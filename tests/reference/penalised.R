# Writes a made-up study, and R's predictions for its last 10 rows, into penalised/. Run from this folder:
# Rscript penalised.R. Needs glmnet, survival, nnet and MASS.
suppressMessages({library(glmnet); library(survival)})
dir.create("penalised", showWarnings = FALSE)
put <- function(name, table) write.csv(table, gzfile(file.path("penalised", paste0(name, ".csv.gz"))), row.names = FALSE)

set.seed(1)
n <- 70; p <- 90; train <- 1:60
x <- round((matrix(rnorm(n * p), n) + 0.5 * rnorm(n)) * rep(exp(rnorm(p)), each = n) + 5, 3)
signal <- drop(scale(x[, c(1, 3, 4, 8)]) %*% c(0.6, -0.7, 0.5, 0.6))
s <- data.frame(
  continuous = round(20 + 3 * (signal + rnorm(n)), 2), binary = as.numeric(signal + rlogis(n) > 0),
  multiclass = max.col(cbind(signal, scale(x[, 2]), 0) + matrix(rlogis(3 * n), n)) - 1,
  ordinal = findInterval(signal + rlogis(n), c(-1, 0, 1.2)),
  survival = ceiling(6 * rexp(n, exp(signal))), event = rbinom(n, 1, 0.7), weight = round(runif(n, 0.3, 2), 2))
put("study", data.frame(s, x))

families <- c(continuous = "gaussian", binary = "binomial", multiclass = "multinomial", survival = "cox")
found <- list()
keep <- function(kind, case, alpha, lambda, values) found[[length(found) + 1]] <<-
  data.frame(kind, case, alpha, lambda, value = signif(as.vector(t(drop(values))), 10))
for (kind in names(families)) for (alpha in c(1, 0.4, 0)) for (case in c("plain", "weighted")) {
  y <- if (kind == "survival") Surv(s$survival, s$event)[train] else s[train, kind]
  weighted <- case == "weighted"; lambda <- if (alpha) 0.06 else 0.5
  fit <- function(...) glmnet(x[train, ], y, families[[kind]], alpha = alpha, thresh = 1e-18, maxit = 1e8, ...,
    weights = if (weighted) s$weight[train] else rep(1, 60),
    penalty.factor = if (weighted) c(0, 0, rep(c(1, 3), 44)) else rep(1, p))
  keep(kind, case, alpha, lambda, predict(fit(lambda = lambda * c(8, 4, 2, 1)), x[-train, ], s = lambda,
    type = if (kind == "survival") "link" else "response"))
  if (alpha == 1) keep(kind, paste(case, "start"), alpha, 0, fit(nlambda = 5, lambda.min.ratio = 0.5)$lambda[1])
}

d <- data.frame(s, x[, 1:4]); new <- d[-train, ]; d <- d[train, ]
on <- function(left) as.formula(paste(left, "~ X1 + X2 + X3 + X4"))
plain <- function(kind, values) keep(kind, "regression", 0, 0, values)
plain("continuous", predict(lm(on("continuous"), d, weights = weight), new))
plain("binary", predict(glm(on("binary"), quasibinomial, d, weights = weight, epsilon = 1e-14), new, "response"))
plain("multiclass", predict(nnet::multinom(on("factor(multiclass)"), d, weights = weight, reltol = 1e-16, maxit = 1e4,
  trace = FALSE), new, "probs"))
plain("ordinal", predict(suppressWarnings(MASS::polr(on("factor(ordinal)"), d, weights = weight,
  control = list(reltol = 1e-16, maxit = 1e4))), new, "probs"))
plain("survival", predict(coxph(on("Surv(survival, event)"), d), new))
put("predictions", do.call(rbind, found))
