# The script's code that is called but cannot be watched: the methods of its classes, and functions kept in a list or
# an environment. Each is listed under a name, with the reason.

# How far a list is searched for functions. A longer one holds data.
MOST_DEPTH <- 3
MOST_PARTS <- 30

unwatchable <- character()

# Look at what a statement has used, outside the functions that it defines.
note_unwatchable <- function(statement, names) {
  made <- collect(statement, except = "quote", named_functions = FALSE, function(node) {
    head <- node[[1]]
    if (is.name(head) || is_call_to(head, "$") && identical(head[[3]], quote(new))) all.vars(head)[1]
  })
  for (attached in if ("attach" %in% names) lapply(grep("^package:|^.GlobalEnv$", search(), invert = TRUE), pos.to.env)) {
    own <- Filter(function(name) holds_unwatched_function(list(peek(name, attached)), 1), names(attached))
    unwatchable[own] <<- "it is attached, and is checked only if the script defines it at its top level"
  }
  for (name in intersect(names, names(globalenv()))) {
    value <- peek(name, globalenv())
    if (inherits(value, c("R6ClassGenerator", "refObjectGenerator"))) {
      if (name %in% made) unwatchable[name] <<- "it is a class, whose methods are not checked"
    } else if (holds_unwatched_function(value, MOST_DEPTH)) {
      unwatchable[name] <<- "it holds functions, which are checked only if they have names of their own"
    }
  }
}

# A list with a class is searched only at its top, since a package's may hold anything. An environment with a class,
# such as an R6 object, comes from a class or a function that is listed.
holds_unwatched_function <- function(value, depth) {
  is_plain_environment <- is.environment(value) && !is.object(value) && !identical(value, globalenv())
  if (!depth || typeof(value) != "list" && !is_plain_environment) return(FALSE)
  if (is.object(value)) return(holds_unwatched_function(unclass(value), 1))
  first <- function(parts) utils::head(parts, MOST_PARTS)
  parts <- if (is.list(value)) first(value) else lapply(first(names(value)), peek, value)
  any(vapply(parts, function(part) {
    if (is_written_in_script(part)) is.null(watcher_of(part)) else holds_unwatched_function(part, depth - 1)
  }, TRUE))
}

is_written_in_script <- function(f) typeof(f) == "closure" && identical(topenv(environment(f)), globalenv())

# R keeps a script's S4 methods in a table for each generic. Those of R's own generics, such as show, may be called
# without being named.
note_s4_methods <- function(named_outside) {
  for (table in ls(globalenv(), all.names = TRUE, pattern = "^[.]__T__")) {
    generic <- sub("^[.]__T__(.*):.*", "\\1", table)
    if (endsWith(table, ":.GlobalEnv") && !generic %in% named_outside) next
    classes <- unlist(strsplit(names(globalenv()[[table]]), "#", fixed = TRUE))
    own <- classes[paste0(".__C__", classes) %in% names(globalenv())]
    if (length(classes)) unwatchable[if (length(own)) own else generic] <<- "it has S4 methods, which are not checked"
  }
}
