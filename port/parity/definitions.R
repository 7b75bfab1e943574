# Take from a script only what its network needs: the function definitions, and the top-level values that they use.

is_call_to <- function(expression, names) {
  is.call(expression) && is.name(expression[[1]]) && as.character(expression[[1]]) %in% names
}

# The variable that a statement sets: `a` for `a <- 1`, `a$b[2] <- 1` and `a %<>% f`. Else NA.
assigned_name <- function(statement) {
  if (!is_call_to(statement, c("<-", "=", "<<-", "%<>%"))) return(NA_character_)
  target <- statement[[2]]
  while (is.call(target)) target <- target[[2]]
  as.character(target)
}

# The names that an expression takes from outside itself, as values and as functions, and the text that it holds.
outside_names <- function(expression) {
  found <- list(values = character(), calls = character(), texts = character())
  note <- function(kind, name, known) if (!name %in% known) found[[kind]] <<- union(found[[kind]], name)
  # Returns the names known after `node` has run.
  walk <- function(node, known) {
    if (is.name(node)) note("values", as.character(node), known)
    if (is.character(node)) note("texts", node, NULL)
    if (!is.call(node) || is_call_to(node, c("::", ":::"))) return(known)
    parts <- Filter(function(part) !identical(part, quote(expr = )), as.list(node)[-1])
    if (is_call_to(node, "function")) {
      defaults <- Filter(function(part) !identical(part, quote(expr = )), as.list(node[[2]]))
      for (part in c(defaults, node[[3]])) walk(part, c(known, names(node[[2]])))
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
  found
}

# The statements to evaluate, in order, so that the functions named in `wanted` work.
needed_statements <- function(statements, wanted) {
  sets <- vapply(statements, assigned_name, "")
  is_function <- vapply(statements, function(s) !is.na(assigned_name(s)) && is_call_to(s[[3]], "function"), TRUE)
  needed <- calls <- integer()
  waiting <- which(sets %in% wanted)
  while (length(waiting)) {
    at <- waiting[1]
    needed <- c(needed, at)
    uses <- outside_names(statements[[at]])
    if (!is_function[at] && (any(grepl("^(https?|ftp)://", uses$texts)) ||
                             any(c("train_nn", "url", "download.file") %in% all.names(statements[[at]])))) {
      stop("its functions depend on `", sets[at], "`, which the script downloads or trains. ",
           "Have them take what they need from their arguments")
    }
    calls <- union(calls, uses$calls)
    # A value named like a built-in function, such as `t <- Sys.time()`, does not hide that function.
    own_calls <- Filter(function(name) !exists(name, parent.env(globalenv()), mode = "function"), uses$calls)
    reached <- sets %in% c(uses$values, own_calls) | (is_function & sets %in% uses$calls)
    waiting <- setdiff(union(waiting, which(reached)), needed)
  }
  list(statements = statements[sort(needed)], calls = calls)
}

# What a script's functions would have got from its library() calls, such as %>%, without attaching anything.
imports <- function(statements, calls) {
  imported <- new.env(parent = parent.env(globalenv()))
  for (statement in Filter(function(s) is_call_to(s, c("library", "require")) && length(s) > 1, statements)) {
    absent <- Filter(function(name) !exists(name, imported), calls)
    package <- as.character(statement[[2]])[1]
    if (length(absent) && requireNamespace(package, quietly = TRUE)) {
      for (name in intersect(absent, getNamespaceExports(package))) imported[[name]] <- getExportedValue(package, name)
    }
  }
  imported
}

# Returns a function that makes a fresh environment with the script's definitions in it.
read_definitions <- function(text, wanted) {
  statements <- as.list(parse(text = text, keep.source = FALSE, encoding = "UTF-8"))
  plan <- needed_statements(statements, wanted)
  defined <- vapply(plan$statements, assigned_name, "")
  imported <- imports(statements, setdiff(plan$calls, defined))
  function() {
    code <- new.env(parent = imported)
    for (statement in plan$statements) {
      if (is_call_to(statement, "<<-")) statement[[1]] <- as.name("<-")
      eval(statement, code)
    }
    code
  }
}

defined_functions <- function(fresh) {
  code <- fresh()
  as.character(Filter(function(name) is.function(code[[name]]), ls(code)))
}
