# The course's network in our own R: the same function names, arguments and arithmetic, so that its results are
# identical() to the original's, plus the two corrections as arguments.
# Features are in rows and examples in columns. The variables have the course's names, and each step has a line of its
# own, since a parity check matches a translation's variables with these and shows the line.

get_layer_size <- function(x, y, hidden_neurons) {
  n_x <- nrow(x)
  n_h <- hidden_neurons
  n_y <- nrow(y)
  size <- list(n_x = n_x, n_h = n_h, n_y = n_y)
  size
}

random_params <- function(x, layer_size) {
  n_x <- layer_size$n_x
  n_h <- layer_size$n_h
  n_y <- layer_size$n_y
  # The draws fill each unit's row in turn.
  w1 <- 0.01 * t(array(runif(n_h * n_x), c(n_x, n_h)))
  b1 <- matrix(0, n_h, 1)
  w2 <- 0.01 * t(array(runif(n_y * n_h), c(n_h, n_y)))
  b2 <- matrix(0, n_y, 1)
  params <- list(w1 = w1, b1 = b1, w2 = w2, b2 = b2)
  params
}

sigmoid_activation <- function(x) 1 / (exp(-x) + 1)

forward_prop <- function(x, params, layer_size) {
  w1 <- params$w1
  b1 <- params$b1
  w2 <- params$w2
  b2 <- params$b2
  # A bias vector is recycled down each example's column.
  z1 <- w1 %*% x + drop(b1)
  a1 <- sigmoid_activation(z1)
  z2 <- w2 %*% a1 + drop(b2)
  a2 <- sigmoid_activation(z2)
  cache <- list(z1 = z1, a1 = a1, z2 = z2, a2 = a2)
  cache
}

get_cost <- function(x, y, cache) {
  m <- ncol(x)
  a2 <- cache$a2
  logprobs <- log(a2) * y + log(1 - a2) * (1 - y)
  cost <- -sum(logprobs / m)
  cost
}

backward_prop <- function(x, y, cache, params, layer_size, corrected_derivative = FALSE, corrected_bias = FALSE) {
  m <- ncol(x)
  a1 <- cache$a1
  a2 <- cache$a2
  w2 <- params$w2
  dz2 <- a2 - y
  dw2 <- 1 / m * (dz2 %*% t(a1))
  # As the course has it, every unit of a layer gets the sum over the whole layer.
  db2 <- matrix(1 / m * (if (corrected_bias) rowSums(dz2) else sum(dz2)), nrow(dz2), 1)
  # As the course has it, the slope is that of tanh.
  dz1 <- (t(w2) %*% dz2) * (if (corrected_derivative) a1 * (1 - a1) else 1 - a1^2)
  dw1 <- 1 / m * (dz1 %*% t(x))
  db1 <- matrix(1 / m * (if (corrected_bias) rowSums(dz1) else sum(dz1)), nrow(dz1), 1)
  grads <- list(dw1 = dw1, db1 = db1, dw2 = dw2, db2 = db2)
  grads
}

update_params <- function(grads, params, learning_rate) {
  w1 <- params$w1 - learning_rate * grads$dw1
  b1 <- params$b1 - learning_rate * grads$db1
  w2 <- params$w2 - learning_rate * grads$dw2
  b2 <- params$b2 - learning_rate * grads$db2
  updated_params <- list(w1 = w1, b1 = b1, w2 = w2, b2 = b2)
  updated_params
}

train_nn <- function(x, y, iters, hidden_neurons, learning_rate, corrected_derivative = FALSE, corrected_bias = FALSE) {
  layer_size <- get_layer_size(x, y, hidden_neurons)
  initial_params <- random_params(x, layer_size)
  cost_history <- numeric(iters)
  for (i in seq_len(iters)) {
    fwd_prop <- forward_prop(x, initial_params, layer_size)
    cost <- get_cost(x, y, fwd_prop)
    back_prop <- backward_prop(x, y, fwd_prop, initial_params, layer_size, corrected_derivative, corrected_bias)
    updated_params <- update_params(back_prop, initial_params, learning_rate)
    initial_params <- updated_params
    cost_history[i] <- cost
    if (i %% 1000 == 0) cat(sprintf("Iteration %d  | Cost:  %s \n", i, format(cost)))
  }
  model <- list(updated_params = updated_params, layer_size = layer_size, cost_hist = cost_history)
  model
}

predict_nn <- function(x, trained_model) {
  fwd_prop <- forward_prop(x, trained_model$updated_params, trained_model$layer_size)
  pred <- fwd_prop$a2
  pred
}
