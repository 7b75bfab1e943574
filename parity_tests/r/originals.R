# The R behind port.r, for the tests that pair the two. Text sorts as it does in an English locale.
icuSetCollate(locale = "en_US")

draws <- function(calls) lapply(calls, function(call) as.numeric(do.call(call$name, call$arguments)))

splits <- function(y, p, k) {
  if (is.character(y)) y <- factor(y)
  rows <- caret::createDataPartition(y, p = p)[[1]]
  folds <- unname(caret::createFolds(y, k))
  list(rows = rows, folds = folds, following = runif(1))
}
