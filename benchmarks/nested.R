# Nested cross-validation with cv.glmnet on given folds and penalties. Prints the processor seconds.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE); folder <- arguments[1]; alpha <- as.numeric(arguments[2]); thresh <- as.numeric(arguments[3])
read <- function(name) as.matrix(read.csv(file.path(folder, name), header = FALSE))
y <- read("outcome.csv")[, 1]; inner <- read("inner.csv"); grids <- read("grids.csv")
x <- matrix(readBin(file.path(folder, "matrix.bin"), "double", file.size(file.path(folder, "matrix.bin")) / 8), length(y))
predicted <- numeric(length(y))
time <- system.time(for (k in seq_len(nrow(inner))) {
  train <- inner[k, ] > 0
  fit <- cv.glmnet(x[train, ], y[train], family = "binomial", alpha = alpha, lambda = grids[k, ], thresh = thresh, foldid = inner[k, train])
  predicted[!train] <- predict(fit, x[!train, ], s = "lambda.min", type = "response")
})
writeLines(format(predicted, digits = 15), file.path(folder, "predicted.txt"))
cat(time[["user.self"]] + time[["sys.self"]])
