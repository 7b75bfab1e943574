# Watch a script's functions, and keep the calls that are made to them.

# Every call is kept up to these limits for each function, and ever fewer after them.
MOST_CALLS <- 10000
MOST_BYTES <- 2e9
GROWTH <- 1.05
GROWTH_WHEN_LARGE <- 3
LARGE_ARGUMENT_BYTES <- 1e5
MOST_BYTES_OF_VARIABLES <- 2e7  # that a function reads, in all the states that are kept of them

watchers <- new.env()
open_calls <- list()  # the kept calls that have not ended
process <- Sys.getpid()
elsewhere_path <- tempfile("nnport")  # for the names of the functions that the script calls in other processes

next_kept_call <- function(number, bytes) {
  if (bytes > MOST_BYTES) return(number * GROWTH_WHEN_LARGE)
  if (number < MOST_CALLS) number + 1 else ceiling(number * GROWTH)
}

# These names, with all that the script's functions among them take from outside themselves.
names_reached_from <- function(names) {
  names <- unique(names)
  repeat {
    reached <- union(names, unlist(lapply(mget(intersect(names, names(watchers)), watchers), `[[`, "uses")))
    if (length(reached) == length(names)) return(names)
    names <- reached
  }
}

variables_used_by <- function(watcher) {
  if (is.null(watcher$reached)) watcher$reached <- setdiff(names_reached_from(watcher$uses), c(names(watchers), ".Random.seed"))
  variables <- list()
  for (name in watcher$reached[watcher$reached %in% names(globalenv())]) {
    value <- peek(name, globalenv())
    if (!is.function(value)) variables[name] <- list(value)
  }
  variables
}

# The position, among the watcher's states, of the script's variables as they are now. It is NA past the limit.
state_of_variables <- function(watcher) {
  variables <- variables_used_by(watcher)
  count <- length(watcher$states)
  if (count && identical(variables, watcher$states[[count]])) return(count)
  if (watcher$bytes_of_states > MOST_BYTES_OF_VARIABLES) return(NA)
  if (count) {
    before <- watcher$states[[count]]
    is_new <- !vapply(names(variables), function(name) identical(variables[[name]], before[[name]]), TRUE)
    watcher$bytes_of_states <- watcher$bytes_of_states + as.numeric(utils::object.size(variables[is_new]))
  }
  watcher$states[[count + 1]] <- variables
  count + 1
}

# The script's function that made the call in the frame `depth`. It is NA if the script itself did.
caller_of <- function(depth) {
  open_depths <- vapply(open_calls, `[[`, 0, "depth")
  for (at in chain_of_callers(depth)[-1]) {
    watcher <- if (at %in% open_depths) open_calls[[match(at, open_depths)]]$watcher
    if (is.null(watcher) && any_calls_left_out && at > 0) watcher <- watcher_of(sys.function(at))
    if (!is.null(watcher)) return(watcher$name)
  }
  NA_character_
}

is_from_outside <- function(depth) is.na(caller_of(depth))

any_calls_left_out <- FALSE

# Each process has a file of its own, since lines that several append at once can run together.
note_call_elsewhere <- function(watcher) write(watcher$name, paste0(elsewhere_path, "-", Sys.getpid()), append = TRUE)

called_elsewhere <- function() unlist(lapply(Sys.glob(paste0(elsewhere_path, "-*")), readLines))

# Runs at the start of each kept call, and gives the number of calls to pass over before the next.
enter <- function(watcher, frame, depth) {
  if (Sys.getpid() != process) {  # as under mclapply
    if (is_from_outside(depth)) note_call_elsewhere(watcher)
    return(Inf)
  }
  call <- list2env(list(watcher = watcher, frame = frame, depth = depth, number = watcher$due))
  watcher$due <- next_kept_call(call$number, watcher$bytes)
  if (watcher$due > call$number + 1) any_calls_left_out <<- TRUE
  call$caller <- caller_of(depth)
  call$folder <- getwd()
  call$fits_before <- fit_counts
  call$first_file <- note_files_afresh()
  call$state <- state_of_variables(watcher)
  call$held <- tryCatch(hold_arguments(watcher$original, frame), error = function(error) NULL)
  call$log <- start_draw_log(depth, function() !is.null(call$held) && has_arguments_left(call$held))
  open_calls[[length(open_calls) + 1]] <<- call
  leave_on_exit(frame)
  watcher$due - call$number - 1
}

# The function's own on.exit() may drop this, so it is called again after each of those.
leave_on_exit <- function(frame) {
  do.call(on.exit, list(as.call(list(leave, frame, call("returnValue", NO_RESULT))), add = TRUE), envir = frame)
}
NO_RESULT <- new.env()

leave <- function(frame, result) {
  at <- Position(function(call) identical(call$frame, frame), open_calls, right = TRUE)
  if (is.na(at) || Sys.getpid() != process) return()
  # Any above it have lost their on.exit() in a way that could not be seen.
  for (call in rev(open_calls[-seq_len(at)])) keep(call, list(problem = "it was not seen to end"))
  call <- open_calls[[at]]
  open_calls <<- open_calls[seq_len(at - 1)]
  keep(call, tryCatch(outcome_to_keep(call, result), error = function(error) list(problem = conditionMessage(error))))
}

keep <- function(call, outcome) {
  watcher <- call$watcher
  outcome$last_file <- file_uses
  outcome$method <- method_since(call$fits_before)
  outcome$draws <- end_draw_log(call$log)
  if (isTRUE(outcome$draws$is_mixed)) outcome$problem <- "an argument draws random numbers between its own draws"
  if (!is.null(outcome$draws)) outcome$draws$start <- spool(outcome$draws$start)
  # Taken out of the watcher while it grows, or R would copy the whole list each time.
  calls <- watcher$calls
  watcher$calls <- NULL
  calls[[length(calls) + 1]] <- c(mget(c("number", "caller", "state", "folder", "first_file"), call), outcome)
  watcher$calls <- calls
}

outcome_to_keep <- function(call, result) {
  watcher <- call$watcher
  if (is.null(call$held)) stop("its arguments could not be read")
  quoted <- intersect(watcher$quoted, c(call$held$named, if (call$held$has_dots) "..."))
  if (length(quoted)) stop("`", quoted[1], "` is read as code, not as a value")
  given <- argument_values(call$held, call$depth, watcher$large)
  values <- c(given$named, given$dots)
  if (any(vapply(values, inherits, TRUE, "data.table")) && any(grepl(CHANGES_IN_PLACE, watcher$reached))) {
    stop("it may change a data.table in place, so its argument is not known")
  }
  slots <- c(names(given$named), sprintf("..%d", seq_along(given$dots)))
  outcome <- list(
    arguments = vapply(seq_along(values), function(at) spool_argument(watcher, slots[at], values[[at]]), 0),
    names = if (is.null(names(values))) character(length(values)) else names(values),
    is_dot = seq_along(values) > length(given$named)
  )
  if (!identical(result, NO_RESULT)) {
    outcome$result <- spool(with_parts(result))
    watcher$bytes <- watcher$bytes + spooled_sizes[outcome$result]
  }
  outcome
}

# An argument that is as it was in the call before, such as a table that every call gets, is not written again. A
# data.table can change in place, so it always is.
spool_argument <- function(watcher, name, value) {
  if (identical(value, UNUSED)) return(NA_real_)
  previous <- watcher$previous[[name]]
  if (!is.null(previous) && !inherits(value, "data.table") && identical(previous$value, value, num.eq = FALSE)) {
    return(previous$number)
  }
  number <- as.numeric(spool(value, is_argument = TRUE))
  watcher$previous[[name]] <- list(value = value, number = number)
  watcher$bytes <- watcher$bytes + spooled_sizes[number]
  watcher$large <- c(watcher$large[watcher$large != name], if (spooled_sizes[number] > LARGE_ARGUMENT_BYTES) name)
  number
}

# The watching goes inside the function's own body, so that match.call(), parent.frame() and UseMethod() see no change.
watched <- function(watcher) {
  hooks <- watcher$hooks
  keeping_our_exit <- function(node) {
    if (is_quoted(node)) return(node)
    if (!is_call_to(node, "on.exit")) return(map_calls(node, keeping_our_exit))
    call("{", node, as.call(list(hooks$after_on_exit)))
  }
  body <- body(watcher$original)
  if (is_following && may_print(body)) {
    with_lines <- with_its_lines(watcher$original, watcher$name)
    body <- showing(with_sources(body, body(with_lines)), source_of(with_lines), watcher)
  }
  if ("on.exit" %in% all.names(body)) body <- keeping_our_exit(body)
  start <- call("if", as.call(list(hooks$is_due)), as.call(list(hooks$on_entering)))
  disguised(watcher$original, call("{", start, body))
}

source_of <- function(f) if (is.null(attr(f, "srcref"))) last_source else attr(f, "srcref")

# What a watched function calls. By the attribute, `unwatched` knows them.
new_hooks <- function(watcher) {
  to_pass_over <- 0
  is_due <- compiler::cmpfun(function() (to_pass_over <<- to_pass_over - 1) < 0)
  on_entering <- function() {
    frame <- parent.frame()
    depth <- sys.nframe() - 1
    to_pass_over <<- enter(watcher, frame, depth)
  }
  after_on_exit <- function() invisible(leave_on_exit(parent.frame()))
  structure(environment(), watcher = watcher)
}

new_watcher <- function(name, f) {
  watcher <- list2env(list(name = name, original = f, calls = list(), previous = list(), states = list()))
  watcher$due <- 1  # the number of the next call to keep
  watcher$bytes <- watcher$bytes_of_states <- watcher$earlier_calls <- 0
  watcher$position <- length(watchers) + 1
  watcher$place <- place_of(last_source)
  watcher$uses <- unique(unlist(outside_names(call("function", formals(f), body(f)))))
  watcher$parameters <- names(formals(f))
  watcher$quoted <- quoted_parameters(f)
  watcher$hooks <- new_hooks(watcher)
  watcher$watched <- watched(watcher)
  watcher
}

call_count <- function(watcher) watcher$due - watcher$hooks$to_pass_over - 1

is_watched_by <- function(f, watcher) identical(f, watcher$watched, ignore.bytecode = FALSE)

watcher_of <- function(f) Find(function(watcher) is_watched_by(f, watcher), as.list(watchers, all.names = TRUE))

# Not a package's function under another name, nor an object such as an ecdf or a class's generator.
is_scripts_function <- function(f) {
  typeof(f) == "closure" && !isS4(f) && !isNamespace(environment(f)) && !inherits(f, "stepfun")
}

# Watch the variable `name`, if it is a function that is not watched yet. Gives whether its calls went unseen until now.
watch <- function(name, env) {
  f <- peek(name, env)
  earlier <- watchers[[name]]
  if (!is_scripts_function(f) || is_watched_by(f, earlier) || bindingIsLocked(name, env)) return(FALSE)
  other <- watcher_of(f)
  if (!is.null(other)) f <- other$original
  if (!identical(f, earlier$original)) {
    watcher <- watchers[[name]] <- new_watcher(name, f)
    if (!is.null(earlier)) {
      watcher$position <- earlier$position
      watcher$earlier_calls <- earlier$earlier_calls + call_count(earlier)
      watcher$unseen <- if (anyNA(vapply(earlier$calls, `[[`, "", "caller"))) REDEFINED else earlier$unseen
    }
    for (each in as.list(watchers, all.names = TRUE)) each$reached <- NULL
  }
  assign(name, watchers[[name]]$watched, env)
  is.null(other)
}
REDEFINED <- "the script calls an earlier definition of it too: give each a name of its own"
