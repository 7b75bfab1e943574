# Makes xgboost_VERSION.rds. Run it in this folder, under each old version of xgboost.
library(xgboost)
set.seed(1)
d <- airquality
x <- as.matrix(d[c("Ozone", "Solar.R", "Wind")])
grow <- function(rows, objective, params = list(), nrounds = 3, ...) {
  xgb.train(c(list(objective = objective, nthread = 1, max_depth = 2), params), rows, nrounds, verbose = 0, ...)
}
fits <- list(
  regression = xgboost(x, d$Temp, nrounds = 3, max_depth = 2, nthread = 1, verbose = 0),
  two_classes = grow(
    xgb.DMatrix(x[1:100, ], label = d$Temp[1:100] > 80), "binary:logistic", list(base_score = 0.3), 50,
    watchlist = list(v = xgb.DMatrix(x[101:153, ], label = d$Day[101:153] > 15)), early_stopping_rounds = 3
  ),
  three_classes = grow(
    xgb.DMatrix(x, label = d$Month %% 3), "multi:softprob", list(num_class = 3, num_parallel_tree = 2, subsample = 0.7)
  ),
  counts = grow(xgb.DMatrix(x, label = d$Day), "count:poisson")
)
made <- lapply(fits, function(fit) {
  answers <- predict(fit, x[1:12, ], reshape = TRUE)
  fit$callbacks <- fit$call <- fit$evaluation_log <- NULL  # they hold the package's code
  list(fit = fit, answers = answers)
})
if (requireNamespace("caret")) {
  grid <- data.frame(
    nrounds = 3, max_depth = 2, eta = 0.3, gamma = 0, colsample_bytree = 1, min_child_weight = 1, subsample = 1
  )
  fit <- caret::train(x, factor(d$Temp > 80, labels = c("cool", "hot")), "xgbTree",
    tuneGrid = grid, trControl = caret::trainControl("none"), nthread = 1
  )
  answers <- predict(fit, x[1:12, ], type = "prob")$hot
  fit$modelInfo <- fit$control <- fit$call <- fit$finalModel$callbacks <- fit$finalModel$call <- NULL
  made$caret <- list(fit = fit, answers = answers)
}
made$new <- d[1:12, c("Wind", "Ozone", "Solar.R")]
version <- packageVersion("xgboost")
saveRDS(made, sprintf("xgboost_%s.%s.rds", version$major, version$minor), compress = "xz")
