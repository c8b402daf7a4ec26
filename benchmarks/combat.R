# Corrects the bladder example with sva::ComBat and writes the result. Prints the least processor seconds of five runs.
suppressMessages(library(sva))
folder <- commandArgs(TRUE)[1]
design <- read.csv(file.path(folder, "design.csv"), header = FALSE, col.names = c("batch", "tissue"))
file <- file.path(folder, "matrix.bin")
x <- matrix(readBin(file, "double", file.size(file) / 8), ncol = nrow(design))
mod <- model.matrix(~factor(tissue), design)
seconds <- Inf
for (run in 1:5) {
  time <- system.time(corrected <- suppressMessages(ComBat(x, design$batch, mod)))
  seconds <- min(seconds, time[["user.self"]] + time[["sys.self"]])
}
writeBin(as.vector(corrected), file.path(folder, "corrected.bin"))
cat(seconds)
