# Top-50 selection and ridge in each given outer training set, with t by BLAS. Prints the processor seconds.
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
read <- function(name) as.matrix(read.csv(file.path(folder, name), header = FALSE))
outcomes <- read("outcomes.csv"); folds <- read("inner.csv"); grids <- read("grids.csv")
x <- matrix(readBin(file.path(folder, "matrix.bin"), "double", file.size(file.path(folder, "matrix.bin")) / 8), ncol(folds))
x <- scale(x, scale = FALSE); squares <- x^2
top <- function(y, rows) {
  w <- cbind(rows & y == 0, rows & y == 1) * 1; n <- rep(colSums(w), each = ncol(x))
  means <- crossprod(x, w) / n
  errors <- (crossprod(squares, w) - n * means^2) / (n - 1) / n
  order(-abs(means[, 2] - means[, 1]) / sqrt(rowSums(errors)))[1:50]
}
ridge <- function(y, rows, held_out, lambda) {
  chosen <- top(y, rows)
  predict(glmnet(x[rows, chosen], y[rows], family = "binomial", alpha = 0, lambda = lambda), x[held_out, chosen, drop = FALSE])
}
time <- system.time(auc <- sapply(seq_len(nrow(folds)), function(k) {
  y <- outcomes[k, ]; inner <- folds[k, ]; train <- inner > 0; loss <- 0
  for (j in 1:10) {
    linear <- ridge(y, train & inner != j, inner == j, grids[k, ])
    loss <- loss + colSums(log1p(exp((1 - 2 * y[inner == j]) * linear)))
  }
  scores <- ridge(y, train, !train, grids[k, ])[, which.min(loss)]
  mean(outer(scores[y[!train] == 1], scores[y[!train] == 0], ">"))
}))
writeLines(format(auc, digits = 15), file.path(folder, "auc.txt"))
cat(time[["user.self"]] + time[["sys.self"]])
