# Writes the .rds files that tests/data/test_formats.py reads. Run it in this folder.
counts <- matrix(c(1L, 4L, 2L, NA, 3L, 6L), 2, dimnames = list(c("a", "b"), c("s1", "s2", "s3")))
samples <- data.frame(
  group = factor(c("x", "y", NA)), day = as.Date(c("2024-03-01", "2024-03-02", NA)), row.names = colnames(counts)
)
saveRDS(counts, "rds_matrix.rds")
saveRDS(samples, "rds_frame.rds")
saveRDS(list(abundance = counts / 2, counts = counts, countsFromAbundance = "no"), "rds_list.rds")
