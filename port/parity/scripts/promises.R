# Read a call's arguments without evaluating any that the function itself leaves alone.

# Working these out again has no effect.
PLAIN_FUNCTIONS <- c("c", "list", ":", "+", "-", "*", "/", "(", "[", "[[", "$")
UNUSED <- as.name("an argument that R never evaluated")

# A variable in a list of one, still as a promise if it is one.
raw_binding <- function(name, env) unname(.Internal(getVarsFromFrame(name, env, FALSE)))

# In this form, 14 bytes of header and 8 for the list come before the 4 bytes of its item's flags.
flat_bytes <- function(binding) serialize(binding, NULL, version = 2, refhook = function(reference) "")

# A promise that has been forced has lost its environment, which a flag tells. A value that may be large is first
# asked in a way that does not go through it.
is_forced <- function(binding, may_be_large = FALSE) {
  if (vapply(binding, typeof, "") != "promise") return(TRUE)
  if (may_be_large && any(grepl("PROMSXP.*VAL", utils::capture.output(.Internal(inspect(binding, 1)))))) return(TRUE)
  bitwAnd(as.integer(flat_bytes(binding)[25]), 4L) == 0
}

# Whether a variable can be read without running any code.
is_evaluated <- function(name, env, may_be_large = FALSE) {
  !bindingIsActive(name, env) && is_forced(raw_binding(name, env), may_be_large)
}

# The same for each argument in `...`. R cannot take that apart, but a copy of it can be read as a pairlist.
are_dots_evaluated <- function(env) {
  bytes <- flat_bytes(raw_binding("...", env))
  bytes[26] <- as.raw(2)
  promises <- as.list(unserialize(bytes, function(name) emptyenv())[[1]])
  vapply(seq_along(promises), function(at) is_forced(unname(promises[at])), TRUE)
}

# The value of a variable, or NULL if reading it would run code.
peek <- function(name, env) {
  if (identical(env, globalenv()) && is_awaited(name)) latest[[name]]$value else if (is_evaluated(name, env)) env[[name]]
}

is_plain <- function(node, env) {
  if (is.call(node)) {
    parts <- if (is_call_to(node, "$")) node[2] else node[-1]
    return(is_call_to(node, PLAIN_FUNCTIONS) && all(vapply(as.list(parts), is_plain, TRUE, env)))
  }
  if (!is.name(node) || !nzchar(node)) return(TRUE)
  name <- as.character(node)
  while (!identical(env, emptyenv()) && !exists(name, env, inherits = FALSE)) env <- parent.env(env)
  !identical(env, emptyenv()) && (identical(env, globalenv()) && is_awaited(name) || is_evaluated(name, env))
}

# The value of plain code, such as `1:3` or `d$x`, and else UNUSED.
plain_value <- function(node, env) {
  tryCatch(if (is_plain(node, env)) suppressWarnings(eval(node, env)) else UNUSED, error = function(error) UNUSED)
}

# The parameters that a function reads as code, such as a column's bare name. Their values mean nothing.
quoted_parameters <- function(f) {
  quoted <- collect(body(f), except = c("deparse", "deparse1"), function(node) {
    is_embraced <- is_call_to(node, "{") && length(node) == 2 && is_call_to(node[[2]], "{") && length(node[[2]]) == 2
    quotes <- is_call_to(node, c("substitute", "enquo", "enquos", "enexpr", "ensym", "ensyms")) && length(node) > 1
    if (is_embraced && is.name(node[[2]][[2]]) || quotes && is.name(node[[2]])) all.vars(node[[2]])
  })
  intersect(names(formals(f)), quoted)
}

# The code of the arguments for a parameter, as a list.
code_of <- function(name, env) as.list(eval(call("substitute", call("list", as.name(name))), env))[-1]

# At the start of a call: its arguments, still as promises, in an environment of their own. There they outlast an
# assignment to the parameter.
hold_arguments <- function(f, frame) {
  held <- list(promises = new.env(parent = baseenv()), named = character(), passed_on = character(), has_dots = FALSE)
  defaults <- formals(f)
  for (name in names(defaults)) {
    if (name == "...") {
      held$has_dots <- eval(quote(...length()), frame) > 0
      if (held$has_dots) .Internal(importIntoEnv(held$promises, name, frame, name))
      next
    }
    # An argument also counts as missing when the caller passes on a default of its own.
    is_missing <- eval(call("missing", as.name(name)), frame)
    if (is_missing && identical(code_of(name, frame), unname(as.list(defaults)[name]))) next
    held$named <- c(held$named, name)
    if (is_missing) held$passed_on <- c(held$passed_on, name)
    .Internal(importIntoEnv(held$promises, name, frame, name))
    # R would let `x[1] <- 0` change the promise's own value. It does not once a second promise shares that value, as
    # when an argument is passed on through `...`, and substitute() sees through the second.
    binding <- raw_binding(name, frame)
    if (vapply(binding, typeof, "") == "promise") .Internal(delayedAssign(name, binding[[1]], baseenv(), frame))
  }
  held
}

# Whether an argument has code that is still to be run.
has_arguments_left <- function(held) {
  is_left <- function(name) is.call(code_of(name, held$promises)[[1]]) && !is_evaluated(name, held$promises)
  if (any(vapply(held$named, is_left, TRUE))) return(TRUE)
  held$has_dots && any(vapply(code_of("...", held$promises), is.call, TRUE) & !are_dots_evaluated(held$promises))
}

# At the end of the call in the frame `depth`: the values of the held arguments. `large` names those that were large
# in the call before.
argument_values <- function(held, depth, large) {
  # One that the function never used is read only if it is plain, and was written in this very call.
  unused <- function(code) {
    is_callers <- !is.language(code) || any(vapply(as.list(sys.call(depth))[-1], identical, TRUE, code))
    if (is_callers) plain_value(code, do.call(parent.frame, list(), envir = sys.frame(depth))) else UNUSED
  }
  named <- dots <- list()
  for (name in held$named) {
    if (is_evaluated(name, held$promises, name %in% large)) {
      named[name] <- list(held$promises[[name]])
    } else if (!name %in% held$passed_on) {
      named[name] <- list(unused(code_of(name, held$promises)[[1]]))
    }
  }
  if (held$has_dots) {
    dots <- code_of("...", held$promises)
    evaluated <- are_dots_evaluated(held$promises)
    dots[] <- lapply(seq_along(dots), function(at) {
      if (evaluated[at]) eval(call("...elt", at), held$promises) else unused(dots[[at]])
    })
  }
  list(named = named, dots = dots)
}
