# Follow one call of an R function: each assignment to a variable, with its value and its source line.

# A time without a zone is in the session's, which Python may not share.
with_zone <- function(time) {
  if (!any(nzchar(attr(time, "tzone")[1]))) attr(time, "tzone") <- suppressWarnings(Sys.timezone())
  time
}

# A value as bytes for Python. Environments are left out: they have no form there, and may hold anything.
pack <- function(value, name_reference = function(reference) "") {
  if (inherits(value, "POSIXlt")) value <- as.POSIXct(value)
  if (inherits(value, "POSIXct")) value <- with_zone(value)
  if (typeof(value) == "list") value <- rapply(value, with_zone, "POSIXct", how = "replace")
  serialize(value, NULL, xdr = FALSE, refhook = name_reference)
}

random_state <- function() get0(".Random.seed", globalenv(), inherits = FALSE)

# The result of a call, or its error. The call refers to its arguments by name, so that R never writes them out in full.
# `on_error` is called where the error is raised.
outcome_of <- function(f, arguments, on_error = function(error) NULL) {
  values <- lapply(seq_along(arguments), function(at) {
    if (identical(arguments[[at]], NOT_GIVEN)) as.call(list(refuse_not_given)) else call("[[", quote(arguments), at)
  })
  names(values) <- names(arguments)
  run <- function() eval(as.call(c(quote(f), values)), list(f = f, arguments = arguments), globalenv())
  tryCatch({
    returned <- withVisible(withCallingHandlers(run(), error = on_error))
    list(result = pack(returned$value), is_unseen_null = is.null(returned$value) && !returned$visible)
  }, error = function(error) list(error = conditionMessage(error)))
}

NOT_GIVEN <- new.env()  # in the place of an argument whose value is not known
refuse_not_given <- function() stop("an argument has no value, or stops with an error")

# The line of `statement` that sets `name` for the nth time. R itself knows only where a statement in braces starts.
place_of <- function(statement, name = NULL, nth = 1) {
  if (is.null(statement)) return(NULL)
  file <- attr(statement, "srcfile")
  lines <- getSrcLines(file, statement[1], statement[3])
  sets_name <- paste0("(^|[^\\w.$])\\Q", name, "\\E(\\[.*\\]|\\$[\\w.]+)?\\s*(<<?-|=[^=]|in\\b)")
  at <- if (is.null(name)) NA else grep(sets_name, lines, perl = TRUE, useBytes = TRUE)[nth]
  if (is.na(at)) at <- 1
  list(file = file$filename, number = statement[1] + at - 1, text = lines[at])
}

# A body that calls `reached` before each statement, and `assigned` after each assignment. `new_loop` makes, for each
# loop, the function that says whether to follow its next turn.
annotated <- function(body, whole, reached, assigned, new_loop) {
  statement <- function(node, source) {
    seen <- character()
    note <- function(name, is_counter) {
      seen <<- c(seen, name)
      as.call(list(assigned, name, as.name(name), place_of(source, name, sum(seen == name)), is_counter))
    }
    walk <- function(node) {
      if (!is.call(node)) return(node)
      name <- assigned_name(node)
      if (!is.null(name)) {
        after <- note(name, FALSE)
        if (is_call_to(node[[3]], c("{", "if", "<-", "="))) node[[3]] <- walk(node[[3]])
        return(as.call(c(as.list(after), list(node))))
      }
      if (is_call_to(node, "{")) {
        sources <- attr(node, "srcref")
        parts <- lapply(seq_along(node)[-1], function(at) statement(node[[at]], sources[[at]]))
        return(as.call(c(as.name("{"), parts)))
      }
      if (is_call_to(node, c("for", "while", "repeat"))) {
        turn <- node[[length(node)]]
        followed <- call("{", if (is_call_to(node, "for")) note(as.character(node[[2]]), TRUE), walk(turn))
        node[[length(node)]] <- call("if", as.call(list(new_loop())), followed, turn)
        return(node)
      }
      if (is_call_to(node, c("if", "switch", "(", "try", "tryCatch", "suppressWarnings"))) {
        return(map_calls(node, walk))
      }
      node
    }
    call("{", as.call(list(reached, place_of(source))), walk(node))
  }
  statement(body, whole)
}

# Call `f`. Of each variable, keep the first `most` values while they total under `most_bytes`, and the last. Follow
# each loop for `most_turns`, and give up after `seconds`.
trace_call <- function(f, arguments, most, most_bytes, most_turns, seconds = Inf) {
  steps <- list()
  latest <- list()
  counts <- bytes <- numeric()
  time <- 0
  last_place <- frame <- NULL
  state <- random_state()

  has_drawn <- function() {
    before <- state
    state <<- random_state()
    !identical(before, state)
  }
  reached <- function(place) last_place <<- place
  skips_turns <- FALSE
  new_loop <- function() {
    turns <- 0
    compiler::cmpfun(function() (turns <<- turns + 1) <= most_turns || !(skips_turns <<- TRUE))
  }
  assigned <- function(name, value, place, is_counter, assignment = NULL) {
    outcome <- assignment
    time <<- time + 1
    if (is.na(counts[name])) counts[name] <<- bytes[name] <<- 0
    counts[name] <<- counts[name] + 1
    step <- list(name = name, place = place, count = counts[[name]], is_counter = is_counter, drew = has_drawn(),
                 time = time)
    if (step$count <= most && bytes[name] < most_bytes) {
      step$value <- pack(value)
      bytes[name] <<- bytes[name] + length(step$value)
      steps[[length(steps) + 1]] <<- step
    }
    latest[[name]] <<- step
    invisible(outcome)
  }

  whole <- attr(f, "srcref")
  statements <- c(list(whole), attr(body(f), "srcref"))
  left_out <- character()
  entered <- function() {
    frame <<- parent.frame()
    is_missing <- function(name) eval(call("missing", as.name(name)), frame)
    left_out <<- Filter(is_missing, setdiff(names(formals(f)), "..."))
  }
  # Only a function with source lines is followed inside, which leaves out those of packages.
  if (!is.null(whole) || !is.null(attr(body(f), "srcref"))) {
    f <- with_body(f, call("{", as.call(list(entered)), annotated(body(f), whole, reached, assigned, new_loop)))
  }
  deadline <- Sys.time() + seconds
  setTimeLimit(elapsed = seconds)
  outcome <- tryCatch(outcome_of(f, arguments), finally = setTimeLimit())
  is_cut <- !is.null(outcome$error) && Sys.time() >= deadline
  if (is_cut) last_place <- place_of(statements[[length(statements)]])
  drew <- has_drawn()

  # A default is worked out only when it is used, so it is read at the end.
  value_at_end <- function(name) tryCatch(pack(get(name, frame)), error = function(error) NULL)
  defaults <- lapply(setdiff(left_out, names(counts)), function(name) {
    list(name = name, place = place_of(whole, name), count = 1, is_counter = FALSE, drew = FALSE, time = 0)
  })
  has_changed <- function(step) is.null(step$value) || skips_turns && !identical(step$value, value_at_end(step$name))
  unread <- c(defaults, if (!is_cut) Filter(has_changed, unname(latest)))
  unread <- lapply(unread, function(step) replace(step, "value", list(value_at_end(step$name))))
  steps <- Filter(function(step) !is.null(step$value), c(steps, unread))
  steps <- steps[order(vapply(steps, function(step) step$time, 0))]
  c(outcome, list(steps = steps, last_place = last_place, drew = drew, state = state, skips_turns = skips_turns,
                  is_cut = is_cut))
}
