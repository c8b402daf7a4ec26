# Writes exploration.json: made-up data, and what R finds in them. Run from this folder.
library(cluster)
set.seed(11)

# More features than samples, in three overlapping groups.
wide <- round(matrix(rnorm(30 * 80), 30) + 0.45 * matrix(rnorm(3 * 80), 3)[rep(1:3, c(14, 10, 6)), ], 2)
# Three correlated factors behind twelve features.
pattern <- diag(3)[rep(1:3, c(5, 4, 3)), ] * runif(12, 0.6, 0.9) + rnorm(36, sd = 0.1)
factors <- matrix(rnorm(100 * 3), 100) %*% chol(0.3 + 0.7 * diag(3))
tall <- round(factors %*% t(pattern) + matrix(rnorm(100 * 12, sd = 0.6), 100), 3)

geometry <- function(x) {
  d <- dist(x)
  pcs <- prcomp(x)
  cuts <- function(linkage) cutree(hclust(d, linkage), 2:6)
  linkages <- c(ward = "ward.D2", average = "average", complete = "complete", single = "single")
  list(
    values = x, scores = pcs$x[, 1:3], loadings = pcs$rotation[, 1:3], shares = pcs$sdev^2 / sum(pcs$sdev^2),
    mds = cmdscale(d),
    heights = lapply(linkages, function(each) hclust(d, each)$height),
    cuts = lapply(linkages, function(each) t(cuts(each))),
    medoids = lapply(2:6, function(k) pam(d, k)$id.med),
    pam_silhouettes = silhouette(pam(d, 4)$clustering, d)[, 3],
    single_silhouettes = silhouette(cuts("single")[, 3], d)[, 3],
    within = sapply(2:4, function(k) kmeans(x, k, nstart = 500, iter.max = 100)$tot.withinss)
  )
}

plain <- factanal(tall, 3, rotation = "none", control = list(opt = list(factr = 10)))
turned <- varimax(loadings(plain), eps = 1e-14)$loadings
result <- list(
  wide = geometry(wide), tall = geometry(tall),
  uniquenesses = unname(plain$uniquenesses),
  rotated = list(none = unclass(loadings(plain)), varimax = unclass(turned), promax = unclass(promax(turned)$loadings)),
  factor_scores = scale(tall) %*% solve(cor(tall), unclass(turned)),
  parallel = psych::fa.parallel(tall, fa = "pc", n.iter = 500, quant = 0.95, plot = FALSE)$ncomp
)
writeLines(jsonlite::toJSON(result, digits = I(9), auto_unbox = TRUE), "exploration.json")
