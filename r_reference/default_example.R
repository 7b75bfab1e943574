# The chapter's example in our own R. The network's functions must be loaded first.

default_inputs <- function(path) {
  loans <- dplyr::select(
    read.csv(path), duration, credit_history, credit_amount, installment_commitment, residence_since, age,
    existing_credits, default
  )
  loans <- fastDummies::dummy_cols(loans)
  features <- dplyr::select(loans, -credit_history, -default)
  list(x = t(scale(features)), y = rbind(loans$default))
}

# Prints what the chapter's script prints. Like that script, it gives caret the truth in the predictions' place.
default_example <- function(path, iters = 10000) {
  inputs <- default_inputs(path)
  fit <- train_nn(inputs$x, inputs$y, iters, hidden_neurons = 10, learning_rate = 0.9)
  classes <- round(predict_nn(inputs$x, fit))
  print(caret::confusionMatrix(data = factor(inputs$y), reference = factor(classes)))
}
