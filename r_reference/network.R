# The course's network in our own R: the same function names, arguments and arithmetic, so that its results are
# identical() to the original's, plus the two corrections as arguments.
# Features are in rows and examples in columns. The variables have the usual names of this notation (z, a, dz, dw),
# since a parity check matches a translation's variables with these by name.

get_layer_size <- function(x, y, hidden_neurons) {
  n_x <- nrow(x)
  n_y <- nrow(y)
  list(n_x = n_x, n_h = hidden_neurons, n_y = n_y)
}

random_params <- function(x, layer_size) {
  # The draws fill each unit's row in turn.
  small_weights <- function(units, inputs) 0.01 * t(array(runif(units * inputs), c(inputs, units)))
  w1 <- small_weights(layer_size$n_h, layer_size$n_x)
  w2 <- small_weights(layer_size$n_y, layer_size$n_h)
  list(w1 = w1, b1 = matrix(0, nrow(w1), 1), w2 = w2, b2 = matrix(0, nrow(w2), 1))
}

sigmoid_activation <- function(x) 1 / (exp(-x) + 1)

forward_prop <- function(x, params, layer_size) {
  # A bias vector is recycled down each example's column.
  z1 <- params$w1 %*% x + drop(params$b1)
  a1 <- sigmoid_activation(z1)
  z2 <- params$w2 %*% a1 + drop(params$b2)
  a2 <- sigmoid_activation(z2)
  list(z1 = z1, a1 = a1, z2 = z2, a2 = a2)
}

get_cost <- function(x, y, cache) {
  m <- ncol(x)
  logprobs <- log(cache$a2) * y + log(1 - cache$a2) * (1 - y)
  cost <- -sum(logprobs / m)
  cost
}

backward_prop <- function(x, y, cache, params, layer_size, corrected_derivative = FALSE, corrected_bias = FALSE) {
  m <- ncol(x)
  share <- 1 / m
  a1 <- cache$a1
  # As the course has it, every unit of a layer gets the total over the whole layer.
  bias_gradient <- function(errors) {
    matrix(share * (if (corrected_bias) rowSums(errors) else sum(errors)), nrow(errors), 1)
  }
  dz2 <- cache$a2 - y
  dw2 <- share * (dz2 %*% t(a1))
  db2 <- bias_gradient(dz2)
  # As the course has it, the slope is that of tanh.
  dz1 <- (t(params$w2) %*% dz2) * (if (corrected_derivative) a1 * (1 - a1) else 1 - a1^2)
  dw1 <- share * (dz1 %*% t(x))
  db1 <- bias_gradient(dz1)
  list(dw1 = dw1, db1 = db1, dw2 = dw2, db2 = db2)
}

update_params <- function(grads, params, learning_rate) {
  w1 <- params$w1 - learning_rate * grads$dw1
  b1 <- params$b1 - learning_rate * grads$db1
  w2 <- params$w2 - learning_rate * grads$dw2
  b2 <- params$b2 - learning_rate * grads$db2
  list(w1 = w1, b1 = b1, w2 = w2, b2 = b2)
}

train_nn <- function(x, y, iters, hidden_neurons, learning_rate, corrected_derivative = FALSE, corrected_bias = FALSE) {
  layer_size <- get_layer_size(x, y, hidden_neurons)
  params <- random_params(x, layer_size)
  cost_history <- numeric(iters)
  for (i in seq_len(iters)) {
    cache <- forward_prop(x, params, layer_size)
    cost <- get_cost(x, y, cache)
    cost_history[i] <- cost
    grads <- backward_prop(x, y, cache, params, layer_size, corrected_derivative, corrected_bias)
    updated_params <- update_params(grads, params, learning_rate)
    params <- updated_params
    if (i %% 1000 == 0) cat(sprintf("Iteration %d  | Cost:  %s \n", i, format(cost)))
  }
  list(updated_params = params, layer_size = layer_size, cost_hist = cost_history)
}

predict_nn <- function(x, trained_model) {
  pred <- forward_prop(x, trained_model$updated_params, trained_model$layer_size)$a2
  pred
}
