# The course's network in our own R: the same function names, arguments and arithmetic, so that its results are
# identical() to the original's, plus the two corrections as arguments.
# Features are in rows and examples in columns.

get_layer_size <- function(x, y, hidden_neurons) {
  list(n_x = nrow(x), n_h = hidden_neurons, n_y = nrow(y))
}

random_params <- function(x, layer_size) {
  # The draws fill each unit's row in turn.
  small_weights <- function(units, inputs) 0.01 * t(array(runif(units * inputs), c(inputs, units)))
  with(layer_size, list(
    w1 = small_weights(n_h, n_x), b1 = matrix(0, n_h, 1),
    w2 = small_weights(n_y, n_h), b2 = matrix(0, n_y, 1)
  ))
}

sigmoid_activation <- function(x) 1 / (exp(-x) + 1)

forward_prop <- function(x, params, layer_size) {
  # A bias vector is recycled down each example's column.
  hidden_sums <- params$w1 %*% x + drop(params$b1)
  hidden <- sigmoid_activation(hidden_sums)
  output_sums <- params$w2 %*% hidden + drop(params$b2)
  list(z1 = hidden_sums, a1 = hidden, z2 = output_sums, a2 = sigmoid_activation(output_sums))
}

get_cost <- function(x, y, cache) {
  likelihoods <- log(cache$a2) * y + log(1 - cache$a2) * (1 - y)
  -sum(likelihoods / ncol(x))
}

backward_prop <- function(x, y, cache, params, layer_size, corrected_derivative = FALSE, corrected_bias = FALSE) {
  share <- 1 / ncol(x)
  # As the course has it, every unit of a layer gets the total over the whole layer.
  bias_gradient <- function(errors) {
    matrix(share * (if (corrected_bias) rowSums(errors) else sum(errors)), nrow(errors), 1)
  }
  # As the course has it, the slope is that of tanh.
  slope <- if (corrected_derivative) cache$a1 * (1 - cache$a1) else 1 - cache$a1^2

  output_errors <- cache$a2 - y
  hidden_errors <- (t(params$w2) %*% output_errors) * slope
  list(
    dw1 = share * (hidden_errors %*% t(x)), db1 = bias_gradient(hidden_errors),
    dw2 = share * (output_errors %*% t(cache$a1)), db2 = bias_gradient(output_errors)
  )
}

update_params <- function(grads, params, learning_rate) {
  descend <- function(name) params[[name]] - learning_rate * grads[[paste0("d", name)]]
  sapply(c("w1", "b1", "w2", "b2"), descend, simplify = FALSE)
}

train_nn <- function(x, y, iters, hidden_neurons, learning_rate, corrected_derivative = FALSE, corrected_bias = FALSE) {
  sizes <- get_layer_size(x, y, hidden_neurons)
  params <- random_params(x, sizes)
  costs <- numeric(iters)
  for (step in seq_len(iters)) {
    cache <- forward_prop(x, params, sizes)
    costs[step] <- get_cost(x, y, cache)
    grads <- backward_prop(x, y, cache, params, sizes, corrected_derivative, corrected_bias)
    params <- update_params(grads, params, learning_rate)
    if (step %% 1000 == 0) cat(sprintf("Iteration %d  | Cost:  %s \n", step, format(costs[step])))
  }
  list(updated_params = params, layer_size = sizes, cost_hist = costs)
}

predict_nn <- function(x, trained_model) {
  forward_prop(x, trained_model$updated_params, trained_model$layer_size)$a2
}
