# Keep the random numbers that R draws, so that they can be lent to Python. R's own numbers do not change.

# Each function with its first and second parameter. lending/distributions.py says what they are in NumPy.
PARAMETERS <- list(
  runif = alist(min, max), rnorm = alist(mean, sd), rlnorm = alist(meanlog, sdlog), rexp = alist(rate, NULL),
  rgamma = alist(shape, scale), rchisq = alist(df, NULL), rt = alist(df, NULL), rbeta = alist(shape1, shape2),
  rbinom = alist(size, prob), rpois = alist(lambda, NULL), rgeom = alist(prob, NULL), rweibull = alist(shape, scale),
  rnbinom = alist(size, if (missing(prob)) size / (size + mu) else prob), rlogis = alist(location, scale),
  rmultinom = alist(size, prob)
)
HIDDEN <- "hidden"  # in the place of a function, for draws that only show in the generator's state
NUMBERS_IN_A_BLOCK <- 2e6
NUMBERS_FOR_A_CALL <- 200  # what a call counts as besides, since many small objects slow R down
MOST_NUMBERS <- 2e8

wants_draws <- function() FALSE
on_full_block <- function() NULL
is_keeping_draws <- FALSE

# The calls that are not yet in a block: each one's function, values and parameters, and the matrix that it filled.
block <- list()
block_size <- block_numbers <- earlier_draws <- kept_numbers <- 0
known_state <- 0  # after the last draw that was seen: the sum of the generator's position and its first two numbers

draws_so_far <- function() {
  note_hidden_draws()
  earlier_draws + block_size
}

note_hidden_draws <- function() {
  if (is_keeping_draws && sum(0, .GlobalEnv[[".Random.seed"]][2:4], na.rm = TRUE) != known_state) note_draws(HIDDEN, numeric(), NULL, NULL)
}

note_draws <- function(name, values, first, second) {
  known_state <<- sum(0, .GlobalEnv[[".Random.seed"]][2:4], na.rm = TRUE)
  if (!is_keeping_draws || is.null(values) || !wants_draws()) return()
  if (block_numbers > NUMBERS_IN_A_BLOCK) on_full_block()
  block_numbers <<- block_numbers + length(values) + length(second) + NUMBERS_FOR_A_CALL
  block_size <<- block_size + 1
  is_kept <- kept_numbers < MOST_NUMBERS
  block[[block_size]] <<- if (is_kept) list(name, values, first, second, 0) else list(HIDDEN, NULL, NULL, NULL, 0)
}

# `rows` is negative for a matrix that is filled by row.
note_matrix <- function(data, rows) {
  if (block_size && length(data) > 1 && length(data) == length(block[[block_size]][[2]]) && !block[[block_size]][[5]]) {
    block[[block_size]][[5]] <<- rows
  }
}

# The calls since the last block, as columns.
take_block <- function() {
  fields <- unlist(block, recursive = FALSE)
  column <- function(at) fields[seq(at, by = 5, length.out = block_size)]
  ragged <- function(at) list(numbers = c(integer(), unlist(column(at), use.names = FALSE)), sizes = lengths(column(at)))
  taken <- list(functions = factor(unlist(column(1))), values = ragged(2), first = ragged(3), second = ragged(4),
                rows = as.numeric(unlist(column(5))))
  earlier_draws <<- earlier_draws + block_size
  kept_numbers <<- kept_numbers + length(taken$values$numbers)
  block <<- list()
  block_size <<- block_numbers <<- 0
  taken
}

keep_draws <- function() {
  if (is_keeping_draws) return()
  is_keeping_draws <<- TRUE
  note_draws("", NULL, NULL, NULL)
  noting <- function(name, parameters) {
    bquote({
      .(note_hidden_draws)()
      on.exit(.(note_draws)(.(name), returnValue(), .(parameters[[1]]), .(parameters[[2]])))
    })
  }
  for (name in names(PARAMETERS)) {
    is_central <- if (name %in% c("rchisq", "rt", "rbeta")) bquote(if (missing(ncp)) .(name) else .(HIDDEN)) else name
    start_with(name, noting(is_central, PARAMETERS[[name]]), "stats")
  }
  sampling <- quote(if (replace || size == 1) "sample with replacement" else "sample")
  start_with("sample.int", noting(sampling, alist(n, prob)))
  start_with("set.seed", bquote({
    .(note_hidden_draws)()
    on.exit(.(note_draws)("set.seed", numeric(), NULL, NULL))
  }))
  start_with("matrix", bquote(on.exit(.(note_matrix)(returnValue(), nrow(returnValue()) * if (isTRUE(byrow)) -1 else 1))))
  start_with("simplify2array", bquote(if (is.list(x) && length(x)) .(note_matrix)(x[[length(x)]], length(x[[1]]))))
  if (isNamespaceLoaded("MASS")) keep_mvrnorm() else setHook(packageEvent("MASS", "onLoad"), keep_mvrnorm)
}

# Its draws from rnorm are no concern of Python's, which asks for the finished rows.
keep_mvrnorm <- function(...) {
  mass <- asNamespace("MASS")
  start <- function() {
    note_hidden_draws()
    is_keeping_draws <<- FALSE
  }
  finish <- function(values, mu, sigma, is_empirical) {
    is_keeping_draws <<- TRUE
    note_draws(if (is_empirical) HIDDEN else "mvrnorm", if (!is.null(values)) c(t(values)), mu, sigma)
  }
  hook <- bquote({
    list(n, mu, Sigma)
    .(start)()
    on.exit(.(finish)(returnValue(), mu, Sigma, empirical))
  })
  unlockBinding("mvrnorm", mass)
  mass$mvrnorm <- with_body(mass$mvrnorm, call("{", hook, body(mass$mvrnorm)))
}
