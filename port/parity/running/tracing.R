# Follow one call of an R function: each assignment to a variable, with its value and its source line.

# A time without a zone is in the session's, which Python may not share.
with_zone <- function(time) {
  if (!any(nzchar(attr(time, "tzone")[1]))) attr(time, "tzone") <- suppressWarnings(Sys.timezone())
  time
}

# The Matrix package has many classes. Python reads only the general sparse one, and plain matrices.
in_one_form <- function(matrix) {
  if (inherits(matrix, "denseMatrix")) return(as.matrix(matrix))
  methods::as(methods::as(methods::as(matrix, "dMatrix"), "generalMatrix"), "CsparseMatrix")
}

# A value as bytes for Python. Environments are left out: they have no form there, and may hold anything.
pack <- function(value, name_reference = function(reference) "") {
  if (inherits(value, "POSIXlt")) value <- as.POSIXct(value)
  if (inherits(value, "POSIXct")) value <- with_zone(value)
  if (typeof(value) == "list") value <- rapply(value, with_zone, "POSIXct", how = "replace")
  if (isNamespaceLoaded("Matrix") && (isS4(value) || typeof(value) == "list")) {
    value <- rapply(list(value), function(part) if (inherits(part, "Matrix")) in_one_form(part) else part, how = "replace")[[1]]
  }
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
    list(result = pack(with_parts(returned$value, keeps_fit = TRUE)), is_unseen_null = is.null(returned$value) && !returned$visible)
  }, error = function(error) list(error = conditionMessage(error)))
}

NOT_GIVEN <- new.env()  # in the place of an argument whose value is not known
refuse_not_given <- function() stop("an argument has no value, or stops with an error")

# The line of `statement` that matches `pattern` for the nth time. R itself knows only where a statement in braces starts.
place_of <- function(statement, pattern = NULL, nth = 1) {
  if (is.null(statement)) return(NULL)
  file <- attr(statement, "srcfile")
  is_of_package <- inherits(file, "srcfilealias")  # whose own lines are those of all the package's files together
  lines <- if (is_of_package) lines_of(file$filename)[statement[1]:statement[3]] else getSrcLines(file, statement[1], statement[3])
  at <- if (is.null(pattern)) NA else grep(pattern, lines, perl = TRUE, useBytes = TRUE)[nth]
  if (is.na(at)) at <- 1
  list(file = file$filename, number = statement[1] + at - 1, text = lines[at], last = statement[3])
}

setting <- function(name) paste0("(^|[^\\w.$])\\Q", name, "\\E(\\[.*\\]|\\$[\\w.]+)?\\s*(<<?-|=[^=]|in\\b)")
calling <- function(name) paste0("^[^#]*(?<![\\w.])\\Q", name, "\\E\\s*(\\(|%|$)")

# R turns `d |> filter(x)` into `filter(d, x)` as it reads it, so such a pipeline is known by its verbs.
VERBS <- c("filter", "mutate", "transmute", "select", "rename", "arrange", "summarise", "summarize", "group_by", "ungroup",
           "count", "distinct", "slice", "slice_head", "slice_max", "slice_min", "left_join", "inner_join", "right_join",
           "full_join", "anti_join", "semi_join", "pivot_longer", "pivot_wider", "drop_na", "pull", "subset", "transform",
           "merge", "na.omit", "as.data.frame")

# The function of the last step, if `node` is a pipeline.
last_verb <- function(node) {
  if (is_call_to(node, "%>%")) return(if (is.name(node[[3]])) as.character(node[[3]]) else called_name(node[[3]]))
  if (called_name(node) %in% VERBS && length(node) > 1 && !any(nzchar(names(node)[2]))) called_name(node)
}

# A pipeline that passes the value of each step through `stepped`. Any other code is left as it is.
with_steps <- function(node, name, source, stepped) {
  start <- node
  while (!is.null(last_verb(start))) start <- start[[2]]
  if (identical(start, node) || identical(start, quote(.)) || is_call_to(start, "%<>%")) return(node)
  verbs <- character()
  wrap <- function(node) {
    verb <- last_verb(node)
    if (is.null(verb)) verb <- called_name(node) else if (is.call(node[[2]])) node[[2]] <- wrap(node[[2]])
    verbs <<- c(verbs, verb)
    as.call(list(stepped, name, place_of(source, calling(verb), sum(verbs == verb)), node))
  }
  wrap(node)
}

# The value of `code`, as visible as it was, once `note` has seen it.
passing_through <- function(code, note) {
  outcome <- withVisible(code)
  note(outcome$value)
  if (outcome$visible) outcome$value else invisible(outcome$value)
}

# Code that calls these hooks: `reached` before each statement, `assigned` after each assignment, and `stepped` around
# each step of a pipeline. `new_loop` makes, for each loop, the function that says whether to follow its next turn.
annotated <- function(body, whole, hooks) {
  statement <- function(node, source) {
    seen <- character()
    place <- function(name) {
      seen <<- c(seen, name)
      place_of(source, setting(name), sum(seen == name))
    }
    note <- function(name, place, role) list(hooks$assigned, name, as.name(name), place, role)
    walk <- function(node, target = "") {
      if (!is.call(node)) return(node)
      name <- assigned_name(node)
      if (!is.null(name)) {
        after <- note(name, place(name), if (is.call(node[[2]])) "part" else "whole")
        if (is.call(node[[3]]) && !is_call_to(node, "%<>%")) node[[3]] <- walk(node[[3]], name)
        return(as.call(c(after, list(node))))
      }
      if (is_call_to(node, "{")) {
        sources <- attr(node, "srcref")
        parts <- lapply(seq_along(node)[-1], function(at) statement(node[[at]], if (is.null(sources)) source else sources[[at]]))
        return(as.call(c(as.name("{"), parts)))
      }
      if (is_call_to(node, c("for", "while", "repeat"))) {
        turn <- node[[length(node)]]
        counter <- if (is_call_to(node, "for")) as.character(node[[2]])
        at <- if (!is.null(counter)) place(counter)
        followed <- call("{", if (!is.null(counter)) as.call(note(counter, at, "counter")), walk(turn))
        node[[length(node)]] <- call("if", as.call(list(hooks$new_loop(counter, at))), followed, turn)
        return(node)
      }
      if (is_call_to(node, c("if", "switch", "(", "return", "try", "tryCatch", "suppressWarnings", "suppressMessages"))) {
        return(map_calls(node, function(part) walk(part, target)))
      }
      with_steps(node, target, source, hooks$stepped)
    }
    call("{", as.call(list(hooks$reached, place_of(source))), walk(node))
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
  new_loop <- function(counter, place) {
    turns <- 0
    compiler::cmpfun(function() (turns <<- turns + 1) <= most_turns || !(skips_turns <<- TRUE))
  }
  assigned <- function(name, value, place, role, assignment = NULL) {
    outcome <- assignment
    time <<- time + 1
    if (is.na(counts[name])) counts[name] <<- bytes[name] <<- 0
    counts[name] <<- counts[name] + 1
    step <- list(name = name, place = place, count = counts[[name]], is_counter = role == "counter", drew = has_drawn(),
                 time = time)
    if (step$count <= most && bytes[name] < most_bytes) {
      step$value <- pack(with_parts(value))
      bytes[name] <<- bytes[name] + length(step$value)
      steps[[length(steps) + 1]] <<- step
    }
    latest[[name]] <<- step
    invisible(outcome)
  }

  piped <- list()
  stepped <- function(name, place, code) passing_through(code, function(value) {
    if (length(piped) < most && is.data.frame(value) && utils::object.size(value) < most_bytes) {
      piped[[length(piped) + 1]] <<- list(name = name, place = place, value = pack(value))
    }
  })
  hooks <- list(reached = reached, assigned = assigned, stepped = stepped, new_loop = new_loop)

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
    f <- with_body(f, call("{", as.call(list(entered)), annotated(body(f), whole, hooks)))
  }
  deadline <- Sys.time() + seconds
  setTimeLimit(elapsed = seconds)
  outcome <- tryCatch(outcome_of(f, arguments), finally = setTimeLimit())
  is_cut <- !is.null(outcome$error) && Sys.time() >= deadline
  if (is_cut) last_place <- place_of(statements[[length(statements)]])
  drew <- has_drawn()

  # A default is worked out only when it is used, so it is read at the end.
  value_at_end <- function(name) tryCatch(pack(with_parts(get(name, frame))), error = function(error) NULL)
  defaults <- lapply(setdiff(left_out, names(counts)), function(name) {
    list(name = name, place = place_of(whole, setting(name)), count = 1, is_counter = FALSE, drew = FALSE, time = 0)
  })
  has_changed <- function(step) is.null(step$value) || skips_turns && !identical(step$value, value_at_end(step$name))
  unread <- c(defaults, if (!is_cut) Filter(has_changed, unname(latest)))
  unread <- lapply(unread, function(step) replace(step, "value", list(value_at_end(step$name))))
  steps <- Filter(function(step) !is.null(step$value), c(steps, unread))
  steps <- steps[order(vapply(steps, function(step) step$time, 0))]
  c(outcome, list(steps = steps, last_place = last_place, drew = drew, state = state, skips_turns = skips_turns,
                  is_cut = is_cut, piped = piped))
}
