# A ranger forest of 500 trees on one thread. Prints processor seconds, the best of three, and the out-of-bag error.
suppressMessages(library(ranger))
folder <- commandArgs(TRUE)[1]; binary <- commandArgs(TRUE)[2] == "binary"
y <- scan(file.path(folder, "outcome.csv"), quiet = TRUE)
x <- matrix(readBin(file.path(folder, "matrix.bin"), "double", file.size(file.path(folder, "matrix.bin")) / 8), length(y))
colnames(x) <- paste0("f", seq_len(ncol(x)))
grow <- function() ranger(x = x, y = if (binary) factor(y) else y, num.trees = 500, min.node.size = 1, probability = binary,
                          importance = "impurity", num.threads = 1, seed = 1, verbose = FALSE)
seconds <- min(replicate(3, sum(system.time(fit <<- grow())[1:2])))
cat(seconds, fit$prediction.error)
