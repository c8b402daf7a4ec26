# Reference values for pooling, segmentation and the graphical lasso. Run from the project's folder.
library(metafor); library(DNAcopy); library(glasso)
save <- function(x, name) write.csv(x, gzfile(sprintf("tests/reference/across/%s.csv.gz", name)), row.names = FALSE)
set.seed(1)

rows <- lapply(1:25, function(feature) {
  se <- runif(5, 0.1, 0.6)
  effect <- rnorm(5, 0.3, sqrt(se^2 + (feature %% 3 * 0.3)^2))
  if (feature %% 4 == 0) effect[2] <- NA
  known <- !is.na(effect)
  fixed <- rma(effect[known], sei = se[known], method = "EE")
  random <- rma(effect[known], sei = se[known], test = "adhoc", control = list(threshold = 1e-10, stepadj = 0.5, maxiter = 1000))
  data.frame(
    effect = t(effect), se = t(se), fixed = fixed$b[1], fixed_se = fixed$se, q = fixed$QE, q_p_value = fixed$QEp,
    i_squared = fixed$I2 / 100, tau_squared = random$tau2, random = random$b[1], random_se = random$se
  )
})
save(do.call(rbind, rows), "pooling")

levels <- rep(c(0, 0.8, 0, -0.7, 0, 1.5, 0), c(90, 40, 120, 60, 80, 6, 104))
profiles <- round(levels + matrix(rnorm(500 * 6, 0, 0.25), 500), 3)
found <- segment(CNA(profiles, rep(1, 500), 1:500), verbose = 0)$output
save(data.frame(value = profiles, mean = matrix(rep(found$seg.mean, found$num.mark), 500)), "segments")

values <- round(matrix(rnorm(20 * 30), 20) %*% (diag(30) + 0.6 * (abs(outer(1:30, 1:30, "-")) == 1)), 3)
save(values, "network-values")
save(-cov2cor(glasso(cor(values), 0.25, penalize.diagonal = FALSE, thr = 1e-10)$wi) + diag(30), "network")
