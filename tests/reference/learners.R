# Writes learners.json: made-up data, and what R's learners predict for its last 30 rows. Run it in this folder.
suppressMessages({library(class); library(e1071); library(rpart); library(earth); library(ranger); library(survival)
  library(jsonlite)})
set.seed(1)
n <- 150; x <- round(matrix(rnorm(n * 6), n) %*% diag(c(1, 2, 0.5, 1, 3, 1)) + 5, 4); colnames(x) <- paste0("f", 1:6)
train <- 1:120; z <- scale(x, colMeans(x[train, ]), apply(x[train, ], 2, sd))
signal <- 2 * pmax(z[, 1], 0) - z[, 2] + 0.5 * z[, 3]
value <- round(signal + rnorm(n, sd = 0.3), 4)
two <- as.integer(value > 0.8); three <- findInterval(value, c(0, 1.5))
time <- ceiling(40 * rexp(n, exp(signal - 1))); event <- runif(n) < 0.75
old <- data.frame(x[train, ]); new <- data.frame(x[-train, ])
out <- list(x = x, continuous = value, binary = two, multiclass = three, time = time, event = event)

votes <- knn(z[train, ], z[-train, ], factor(two[train]), k = 7, prob = TRUE)
out$knn <- ifelse(votes == "1", attr(votes, "prob"), 1 - attr(votes, "prob"))
for (kernel in c("linear", "radial")) {
  fit <- svm(x[train, ], factor(two[train]), kernel = kernel, cost = 2, tolerance = 1e-7)
  decisions <- attr(predict(fit, x[-train, ], decision.values = TRUE), "decision.values")
  out$svc[[kernel]] <- drop(decisions) * if (colnames(decisions) == "1/0") 1 else -1
  out$svr[[kernel]] <- predict(svm(x[train, ], value[train], kernel = kernel, cost = 2, tolerance = 1e-7), x[-train, ])
}
whole <- rpart(value[train] ~ ., old, cp = 0, minbucket = 5, minsplit = 10, xval = 0)
out$rpart <- sapply(c(0.1, 0.02, 0.005), function(cp) predict(prune(whole, cp), new))
out$earth <- drop(predict(earth(x[train, ], value[train], nk = 5, minspan = 1, endspan = 9, Adjust.endspan = 1), x[-train, ]))
grow <- function(y, ...) predict(ranger(x = old, y = y, num.trees = 3000, mtry = 2, seed = 1, ...), new)
out$ranger <- list(continuous = grow(value[train], min.node.size = 1)$predictions,
                   multiclass = grow(factor(three[train]), min.node.size = 1, probability = TRUE)$predictions[, c("0", "1", "2")],
                   survival = rowSums(grow(Surv(time, event)[train], min.node.size = 3)$chf))
weights <- 1 + seq_len(n) %% 3
out$breslow <- predict(coxph(Surv(time, event) ~ offset(z[, 1]), weights = weights, ties = "breslow"), type = "expected")
out$platt <- coef(glm(ifelse(two == 1, (sum(two) + 1) / (sum(two) + 2), 1 / (sum(1 - two) + 2)) ~ signal, quasibinomial))
out$signal <- signal
write_json(rapply(out, unname, how = "replace"), "learners.json", digits = 7)
