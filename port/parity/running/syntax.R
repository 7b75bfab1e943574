# Read and rewrite R code.

# Calls that evaluate their arguments where they stand, so that an assignment inside one counts.
BLOCKS <- c("{", "(", "if", "for", "while", "repeat", "try", "tryCatch", "invisible", "suppressMessages", "suppressWarnings")

is_call_to <- function(node, names) is.call(node) && is.name(node[[1]]) && as.character(node[[1]]) %in% names

# "f" for `f(x)` and `package::f(x)`, and "" for anything else.
called_name <- function(node) {
  head <- if (is.call(node)) node[[1]]
  if (is_call_to(head, c("::", ":::"))) head <- head[[3]]
  if (is.name(head)) as.character(head) else ""
}

parts_of <- function(node) Filter(function(part) !identical(part, quote(expr = )), as.list(node))

# What `pick` finds in each call of an expression, without looking inside calls to `except`. With
# `named_functions = FALSE`, the bodies of functions that are assigned to a name are left out too.
collect <- function(node, pick, except = character(), named_functions = TRUE) {
  if (!is.call(node) || is_call_to(node, except)) return(character())
  if (!named_functions && is_call_to(node, c("<-", "=")) && is_call_to(node[[3]], "function")) return(character())
  inner <- lapply(seq_along(node), function(at) {
    if (is.call(node[[at]])) collect(node[[at]], pick, except, named_functions)
  })
  c(pick(node), unlist(inner))
}

last_statement <- function(node) {
  if (is_call_to(node, "{") && length(node) > 1) last_statement(node[[length(node)]]) else node
}

# `f` with another body. `body<-` alone would lose its class and its source.
with_body <- function(f, body) {
  changed <- as.function(c(formals(f), list(body)), environment(f))
  attributes(changed) <- attributes(f)
  changed
}

# `node` with `change` applied to each call directly inside it.
map_calls <- function(node, change) {
  for (at in seq_along(node)) if (is.call(node[[at]])) node[[at]] <- change(node[[at]])
  node
}

# Code in these is not run as part of the function's own statements.
is_quoted <- function(node) is_call_to(node, c("function", "quote", "bquote", "substitute", "expression", "~"))

# The variable that a statement sets: `a` for `a <- 1`, `names(a)[2] <- "b"` and `a %<>% sort`.
assigned_name <- function(node) {
  if (!is_call_to(node, c("<-", "=", "<<-", "%<>%"))) return(NULL)
  target <- node[[2]]
  while (is.call(target) && length(target) > 1) target <- target[[2]]
  as.character(target)[1]
}

# All the variables that a statement sets, as `assign("a", 1)` and `if (x) a <- b <- 1` do.
assigned_names <- function(statement) {
  if (is_call_to(statement, BLOCKS)) return(unlist(lapply(parts_of(statement), assigned_names)))
  if (is_call_to(statement, "assign") && is.character(statement[[2]])) return(statement[[2]])
  if (!is_call_to(statement, c("<-", "=", "<<-", "%<>%"))) return(character())
  c(assigned_name(statement), assigned_names(statement[[3]]))
}

# The functions that a statement calls when it runs, as opposed to those in the functions that it defines.
called_at_once <- function(node) {
  if (!is.call(node) || is_call_to(node, "function")) return(character())
  c(if (is.name(node[[1]])) as.character(node[[1]]), if (is_call_to(node, "::")) as.character(node[[3]]),
    unlist(lapply(parts_of(node), called_at_once)))
}

# The names that an expression takes from outside itself, as values, as functions, and after `package::`.
outside_names <- function(expression) {
  outside <- list(values = character(), calls = character(), qualified = character())
  note <- function(kind, name, known) if (!name %in% known) outside[[kind]] <<- union(outside[[kind]], name)
  # Returns the names known after `node` has run.
  walk <- function(node, known) {
    if (is.name(node)) note("values", as.character(node), known)
    is_qualified <- is_call_to(node, c("::", ":::"))
    if (is_qualified) note("qualified", as.character(node[[3]]), NULL)
    if (!is.call(node) || is_qualified) return(known)
    parts <- parts_of(node)[-1]
    if (is_call_to(node, "function")) {
      for (part in c(parts_of(node[[2]]), node[[3]])) walk(part, c(known, names(node[[2]])))
    } else if (is_call_to(node, c("<-", "=")) && !is.call(node[[2]])) {
      known <- c(walk(node[[3]], known), as.character(node[[2]]))
    } else if (is_call_to(node, "for")) {
      known <- walk(node[[4]], c(walk(node[[3]], known), as.character(node[[2]])))
    } else {
      if (is.name(node[[1]])) note("calls", as.character(node[[1]]), known) else walk(node[[1]], known)
      for (part in if (is_call_to(node, c("$", "@"))) parts[1] else parts) known <- walk(part, known)
    }
    known
  }
  walk(expression, character())
  outside
}
