# Permutations of nested 10 x 10 top-50 selection and ridge, with t by BLAS. Prints the processor seconds.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE); folder <- arguments[1]; permutations <- as.integer(arguments[2])
outcome <- scan(file.path(folder, "outcome.csv"), quiet = TRUE)
x <- matrix(readBin(file.path(folder, "matrix.bin"), "double", file.size(file.path(folder, "matrix.bin")) / 8), length(outcome))
x <- scale(x, scale = FALSE); squares <- x^2
deal <- function(y) { folds <- integer(length(y)); folds[order(y, runif(length(y)))] <- rep_len(1:10, length(y)); folds }
top <- function(y, rows) {
  w <- cbind(rows & y == 0, rows & y == 1) * 1; n <- rep(colSums(w), each = ncol(x))
  means <- crossprod(x, w) / n
  errors <- (crossprod(squares, w) - n * means^2) / (n - 1) / n
  order(-abs(means[, 2] - means[, 1]) / sqrt(rowSums(errors)))[1:50]
}
set.seed(1)
time <- system.time(for (permutation in seq_len(permutations)) {
  y <- sample(outcome); outer <- deal(y); predicted <- numeric(length(y))
  for (k in 1:10) {
    train <- outer != k; chosen <- top(y, train)
    fit <- glmnet(x[train, chosen], y[train], family = "binomial", alpha = 0)
    inner <- integer(length(y)); inner[train] <- deal(y[train]); loss <- 0
    for (j in 1:10) {
      rows <- train & inner != j; own <- top(y, rows)
      path <- glmnet(x[rows, own], y[rows], family = "binomial", alpha = 0, lambda = fit$lambda)
      linear <- predict(path, x[inner == j, own, drop = FALSE])
      loss <- loss + colSums(log1p(exp((1 - 2 * y[inner == j]) * linear)))
    }
    predicted[!train] <- predict(fit, x[!train, chosen], s = fit$lambda[which.min(loss)])
  }
})
cat(time[["user.self"]] + time[["sys.self"]])
