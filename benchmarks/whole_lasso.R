# Reads the `all` example and fits the first outer folds of a run's predictions.csv.
# Prints the processor seconds of the fitting, and the mean AUC in those folds of that run and of this script.
suppressMessages({library(data.table); library(glmnet)})
arguments <- commandArgs(TRUE)
sheet <- fread(arguments[1], colClasses = "character")[lineage == "B" & mol_biol %in% c("NEG", "BCR/ABL")]
x <- t(as.matrix(fread(cmd = paste("gzip -dc", shQuote(arguments[2])), header = TRUE), rownames = 1))[sheet$sample, ]
y <- sheet$mol_biol != "NEG"
folds <- head(split(fread(arguments[3], colClasses = c(sample = "character")), by = c("repeat", "fold")), as.integer(arguments[4]))
auc <- function(scores, cases) mean(sign(outer(scores[cases], scores[!cases], "-")) + 1) / 2
set.seed(1)
time <- system.time(aucs <- sapply(folds, function(fold) {
  out <- match(fold$sample, sheet$sample)
  fit <- cv.glmnet(x[-out, ], y[-out], family = "binomial")
  c(auc(fold$predicted, y[out]), auc(predict(fit, x[out, ], s = "lambda.min")[, 1], y[out]))
}))
cat(time[["user.self"]] + time[["sys.self"]], rowMeans(aucs))
