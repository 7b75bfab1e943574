# The script's code that is called but cannot be watched: the methods of its classes, and functions kept in a list or
# an environment. Each is listed under a name, with the reason.

unwatchable <- character()

# Look at what a statement has called, outside the functions that it defines.
note_unwatchable <- function(statement) {
  heads <- collect(statement, except = "quote", named_functions = FALSE, function(node) {
    if (is.name(node[[1]]) || is_call_to(node[[1]], c("$", "[["))) list(node[[1]])
  })
  for (head in unique(heads)) {
    name <- all.vars(head)[1]
    if (is.na(name) || !exists(name, globalenv(), inherits = FALSE)) next
    holder <- peek(name, globalenv())
    if (inherits(holder, c("R6ClassGenerator", "refObjectGenerator"))) {
      makes_one <- is.name(head) || identical(head[[3]], quote(new))
      if (makes_one) unwatchable[name] <<- "it is a class, whose methods are not checked"
    } else if (is.call(head) && !inherits(holder, c("R6", "envRefClass"))) {
      f <- plain_value(head, globalenv())
      if (is_written_in_script(f) && is.null(watcher_of(f))) {
        unwatchable[name] <<- "it holds functions, which are checked only if they have names of their own"
      }
    }
  }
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
