# Whether a call draws random numbers itself, and from which state.
#
# R evaluates an argument when it is first used, so the draws of `f(runif(3))` are made while `f` runs. To tell them
# apart, .Random.seed is an active binding for as long as that is in doubt.

logs_in_doubt <- list()
# R would update the state in place, and not through the binding, if only one variable held it.
watched_seed <- second_holder <- NULL

# The numbers of the frame `at`, of its caller, and so on, ending in 0 for the top level if the chain leads there.
chain_of_callers <- function(at) {
  parents <- sys.parents()
  chain <- at
  while (at > 0 && parents[at] < at) {
    # R names the generic's caller as the caller of a method.
    is_method <- at > 1 && parents[at] == parents[at - 1] && exists(".Generic", sys.frame(at), inherits = FALSE) &&
      identical(as.list(sys.call(at))[-1], as.list(sys.call(at - 1))[-1])
    at <- if (is_method) at - 1 else parents[at]
    chain <- c(chain, at)
  }
  chain
}

# Begin the log of the call in the frame `depth`. `has_arguments_left()` says whether one of them could still draw.
start_draw_log <- function(depth, has_arguments_left) {
  if (is.null(random_state())) set.seed(1)
  log <- list2env(list(depth = depth, has_arguments_left = has_arguments_left, drew = FALSE, is_mixed = FALSE))
  logs_in_doubt[[length(logs_in_doubt) + 1]] <<- log
  if (!bindingIsActive(".Random.seed", globalenv())) {
    watched_seed <<- second_holder <<- random_state()
    rm(list = ".Random.seed", envir = globalenv())
    makeActiveBinding(".Random.seed", seed_binding, globalenv())
  }
  log
}

seed_binding <- function(value) {
  if (missing(value)) return(watched_seed)
  before <- watched_seed
  watched_seed <<- second_holder <<- value
  if (identical(before, value)) return(invisible())
  chain <- chain_of_callers(sys.nframe() - 1)
  is_seeding <- identical(sys.function(chain[1]), set.seed)
  for (log in logs_in_doubt) {
    if (any(chain < log$depth) && !log$depth %in% chain) next  # one of its arguments drew
    if (is.null(log$start)) log$first_drawn <- earlier_draws + block_size
    log$last_drawn <- earlier_draws + block_size + 1
    if (is.null(log$start)) log$start <- before else if (!identical(log$end, before)) log$is_mixed <- TRUE
    log$end <- value
    log$drew <- log$drew || !is_seeding
    if (log$drew && !log$has_arguments_left()) {
      log$end <- NULL  # from here on, all draws are its own
      settle(log)
    }
  }
}

settle <- function(log) {
  logs_in_doubt <<- logs_in_doubt[!vapply(logs_in_doubt, identical, TRUE, log)]
  if (!length(logs_in_doubt) && !is.null(random_state()) && bindingIsActive(".Random.seed", globalenv())) {
    rm(list = ".Random.seed", envir = globalenv())
    assign(".Random.seed", watched_seed, globalenv())
  }
}

# If the call drew: which of the kept draws are its own, the state before its first draw, and the first numbers of the state after its last. The end is not
# known of a call that puts the state back.
end_draw_log <- function(log) {
  settle(log)
  if (!log$drew) return(NULL)
  end <- if (is.null(log$end)) random_state() else log$end
  drawn <- c(log$first_drawn, if (is.null(log$end)) draws_so_far() else min(log$last_drawn, draws_so_far()))
  list(drawn = drawn, start = log$start, end = if (!identical(end, log$start)) end[2:4], is_mixed = log$is_mixed)
}
