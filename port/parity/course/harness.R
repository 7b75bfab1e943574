# Runs a script's course functions for a parity check. `job` holds x, y, the settings, `tick`, and `fresh`, which
# makes a new copy of the script's definitions, so that no run inherits another's state.

# Call one of the script's functions, with the corrections if it takes them.
call_with <- function(job, f, ...) {
  taken <- job$corrections[names(job$corrections) %in% names(formals(f))]
  do.call(f, c(list(...), taken))
}

with_arithmetic <- function(job, work) {
  before <- options(matprod = if (job$exact) "internal" else "default")
  on.exit(options(before))
  withCallingHandlers(work, error = explain)
}

# Raise an error again, with the script's function that it arose in and the call that failed.
explain <- function(error) {
  for (frame in rev(seq_len(sys.nframe()))) {
    f <- sys.function(frame)
    if (isTRUE(attr(environment(f), "script"))) {
      name <- Filter(function(name) identical(environment(f)[[name]], f), ls(environment(f)))
      call <- conditionCall(error)
      at <- if (is.call(call) && is.name(call[[1]])) paste0(", at `", deparse(call, nlines = 1), "`")
      stop(conditionMessage(error), " (in ", c(name, "update_params")[1], at, ")", call. = FALSE)
    }
  }
}

set_seed <- function(job) set.seed(job$seed, "Mersenne-Twister", "Inversion", "Rejection")

# Fresh definitions that report progress, and stop on Ctrl-C.
watched <- function(job) {
  code <- job$fresh()
  update <- code$update_params
  done <- 0
  code$update_params <- function(...) {
    done <<- done + 1
    if (done %% job$tick_every == 0 && !job$tick(job$tick_every)) stop("interrupted")
    update(...)
  }
  code
}

# The script's own train_nn, and its predictions.
train <- function(job, iters) with_arithmetic(job, {
  code <- watched(job)
  set_seed(job)
  sizes <- list(iters = iters, hidden_neurons = job$hidden_neurons, learning_rate = job$learning_rate)
  # By name, as the chapter calls it, unless the names have been changed.
  if (!all(names(sizes) %in% names(formals(code$train_nn)))) sizes <- unname(sizes)
  model <- do.call(call_with, c(list(job, code$train_nn, job$x, job$y), sizes))
  list(model = model, predictions = code$predict_nn(job$x, model))
})

begin <- function(job) with_arithmetic(job, {
  state <- new.env()
  state$code <- watched(job)
  state$layer_size <- state$code$get_layer_size(job$x, job$y, job$hidden_neurons)
  set_seed(job)
  state$params <- state$code$random_params(job$x, state$layer_size)
  list(state = state, layer_size = state$layer_size, params = state$params)
})

step <- function(job, state, x = job$x, y = job$y) {
  cache <- state$code$forward_prop(x, state$params, state$layer_size)
  cost <- state$code$get_cost(x, y, cache)
  grads <- call_with(job, state$code$backward_prop, x, y, cache, state$params, state$layer_size)
  list(cache = cache, cost = cost, grads = grads, updated = state$code$update_params(grads, state$params, job$learning_rate))
}

# The script's functions in a loop known to be right. Keeps only the costs.
advance <- function(job, state, iters) with_arithmetic(job, {
  costs <- numeric(iters)
  for (i in seq_len(iters)) {
    outputs <- step(job, state)
    costs[i] <- outputs$cost
    state$params <- outputs$updated
  }
  list(cost_hist = costs, updated_params = state$params)
})

# The same loop, keeping each output named in `keys`, all in one vector so that it crosses to Python at once.
trace_steps <- function(job, state, iters, keys) with_arithmetic(job, {
  parts <- do.call(c, lapply(seq_len(iters), function(i) {
    outputs <- step(job, state)
    state$params <- outputs$updated
    c(outputs$cache[keys$cache], list(outputs$cost), outputs$grads[keys$grads], outputs$updated[keys$updated])
  }))
  list(values = as.double(unlist(parts, use.names = FALSE)), sizes = lengths(parts), rows = vapply(parts, NROW, 0))
})

# One step on other examples, which leaves the state where it was.
probe <- function(job, state, x, y) with_arithmetic(job, step(job, state, x, y))

apply_function <- function(job, state, name, arguments) with_arithmetic(job, do.call(state$code[[name]], arguments))

arithmetic_sample <- function(a) with_arithmetic(list(exact = TRUE), {
  list(product = a %*% t(a), sum = sum(a), exp = exp(a), log = log(abs(a)))
})

versions <- function() {
  list(r = paste(R.version$major, R.version$minor, sep = "."), blas = basename(extSoftVersion()[["BLAS"]]))
}
