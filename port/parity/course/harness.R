# Runs a script's course functions for a parity check. `code` is an environment that holds the script's definitions.

set_seed <- function(seed) set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")

use_exact_arithmetic <- function(exact) invisible(options(matprod = if (exact) "internal" else "default"))

# Compiling a function takes longer than a few calls of it, so it is done only for long runs.
use_compiler <- function(on) invisible(compiler::enableJIT(if (on) 3 else 0))

next_uniform <- function() runif(1)

trace_by_name <- function(code, name, positional, named, seed, ...) {
  set_seed(seed)
  trace_call(code[[name]], c(positional, named), ...)
}

# Nothing for a call in a file that the script sources.
line_in_script <- function(call) {
  place <- attr(call, "srcref")
  if (identical(attr(place, "srcfile")$filename, "<text>")) place[1]
}

# One call. It gives the value, or the error with the script's line at which it arose.
run_call <- function(code, name, positional, named, seed) {
  set_seed(seed)
  lines <- NULL
  note_lines <- function(error) lines <<- unlist(lapply(sys.calls(), line_in_script))
  tryCatch(
    list(value = as_dollar_reads(withCallingHandlers(do.call(code[[name]], c(positional, named)), error = note_lines))),
    error = function(error) list(error = conditionMessage(error), line = lines[length(lines)])
  )
}

# Of two entries with one name, `$` reads the first.
as_dollar_reads <- function(value) {
  if (!is.list(value) || is.null(names(value)) || is.data.frame(value)) return(value)
  lapply(value[!duplicated(names(value))], as_dollar_reads)
}

# Put right functions in the place of the script's. They ignore the corrections, as those on the Python side do.
replace_functions <- function(code, right_functions) {
  for (name in names(right_functions)) code[[name]] <- local({
    right <- right_functions[[name]]
    count <- sum(!startsWith(names(formals(right)), "corrected_"))  # since they may also be passed by position
    function(..., corrected_derivative, corrected_bias) do.call(right, list(...)[seq_len(min(count, ...length()))])
  })
  code
}

# Have update_params report progress, and keep what it returns at the calls numbered `wanted`.
# The function returned here gives what was kept.
watch_updates <- function(code, wanted, tick) {
  update <- code$update_params
  kept <- list()
  done <- 0
  if (is.function(update)) code$update_params <- function(...) {
    updated <- update(...)
    done <<- done + 1
    if (done %in% wanted) kept[[sprintf("%.0f", done)]] <<- updated
    if (done %% 100 == 0) tick(100)
    updated
  }
  function() kept
}

# The script's functions in a loop known to be right. The outputs named in `keys` are put in one vector, so that a block
# of steps crosses to Python at once. An output that is not a matrix has no rows.
step_block <- function(code, given, corrections, count, keys) {
  params <- given$params
  parts <- do.call(c, lapply(seq_len(count), function(i) {
    cache <- code$forward_prop(given$x, params, given$layer_size)
    cost <- code$get_cost(given$x, given$y, cache)
    grads <- do.call(code$backward_prop, c(list(given$x, given$y, cache, params, given$layer_size), corrections))
    params <<- code$update_params(grads, params, given$learning_rate)
    c(cache[keys$cache], list(cost), grads[keys$grads], params[keys$params])
  }))
  stopifnot(all(vapply(parts, function(part) is.null(part) || is.numeric(part), TRUE)))
  rows <- vapply(parts, function(part) if (is.matrix(part)) nrow(part) else 0L, 0L)
  list(values = as.double(unlist(parts, use.names = FALSE)), sizes = lengths(parts), rows = rows, params = params)
}

arithmetic_sample <- function(a) list(product = a %*% t(a), sum = sum(a), exp = exp(a), log = log(abs(a)))

versions <- function() {
  list(r = paste(R.version$major, R.version$minor, sep = "."), blas = basename(extSoftVersion()[["BLAS"]]))
}
