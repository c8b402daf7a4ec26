# Step-down maxT of Welch's t with multtest. Prints the processor seconds.
suppressMessages(library(multtest))
arguments <- commandArgs(TRUE); folder <- arguments[1]; permutations <- as.integer(arguments[2])
y <- scan(file.path(folder, "groups.txt"), quiet = TRUE)
x <- matrix(readBin(file.path(folder, "matrix.bin"), "double", file.size(file.path(folder, "matrix.bin")) / 8), ncol = length(y))
time <- system.time(invisible(capture.output(found <- mt.maxT(x, y, test = "t", B = permutations))))
writeLines(format(found$adjp[order(found$index)], digits = 15), file.path(folder, "adjusted.txt"))
cat(time[["user.self"]] + time[["sys.self"]])
