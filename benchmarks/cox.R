# One coxph.fit for each feature. Prints the processor seconds of the best of five rounds.
suppressMessages(library(survival))
folder <- commandArgs(TRUE)[1]
outcome <- read.csv(file.path(folder, "outcome.csv"), header = FALSE); y <- Surv(outcome[[1]], outcome[[2]])
x <- matrix(readBin(file.path(folder, "matrix.bin"), "double", file.size(file.path(folder, "matrix.bin")) / 8), nrow(y))
control <- coxph.control()
one <- function(j) {
  fit <- coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
  fit$coefficients / sqrt(fit$var)
}
seconds <- min(replicate(5, sum(system.time(z <<- sapply(seq_len(ncol(x)), one))[1:2])))
writeLines(format(z, digits = 15), file.path(folder, "z.txt"))
cat(seconds)
