# Take from a script only what its network needs: the function definitions, and the top-level values that they use.

GENERATOR_SETTERS <- c("RNGkind", "RNGversion", "set.seed")

# The file that `source("name.R")` runs, if it is in the working folder or in the script's.
sourced_file <- function(statement, folder) {
  if (!is_call_to(statement, c("source", "sys.source"))) return(NULL)
  name <- match.call(source, statement)$file
  if (is.character(name)) Find(function(path) utils::file_test("-f", path), c(name, file.path(folder, name)))
}

# The statements, with those inside braces and those of sourced files in their places.
top_level <- function(statements, folder, open_files = character()) {
  do.call(c, lapply(statements, function(statement) {
    if (is_call_to(statement, "{")) return(top_level(as.list(statement)[-1], folder, open_files))
    path <- sourced_file(statement, folder)
    if (is.null(path) || path %in% open_files) return(list(statement))
    top_level(as.list(parse(path, keep.source = TRUE)), folder, c(open_files, path))
  }))
}

# The statements to evaluate, in order, so that the functions named in `wanted` work as they did in training.
needed_statements <- function(statements, wanted) {
  sets <- lapply(statements, assigned_names)
  runs <- lapply(statements, called_at_once)
  has_function <- vapply(statements, function(s) "function" %in% all.names(s), TRUE)
  trains <- which(vapply(runs, function(calls) "train_nn" %in% calls, TRUE))
  # After the last training, a script may use its values' names for something else.
  later <- seq_along(statements) > max(trains, 0) & !has_function
  if (length(trains)) sets[later] <- lapply(sets[later], setdiff, unlist(sets[!later]))
  setting <- function(names) vapply(sets, function(assigned) any(assigned %in% names), TRUE)

  needed <- integer()
  calls <- character()
  waiting <- which(setting(wanted))
  reason <- character(length(statements))  # the variable, used by a function, that leads to each statement
  while (length(waiting)) {
    at <- waiting[1]
    needed <- c(needed, at)
    if (!nzchar(reason[at]) && !has_function[at]) reason[at] <- sets[[at]][1]
    if (any(grepl("^(read|download|curl|fread$|url$|load$|source$|scan$|GET$|train_nn$)", runs[[at]]))) {
      stop("its functions use the script's variable `", if (nzchar(reason[at])) reason[at] else sets[[at]][1],
           "`, which comes from reading data or training. Have them take what they need from their arguments")
    }
    uses <- outside_names(statements[[at]])
    calls <- union(calls, uses$calls)
    # A value named like a built-in function, such as `t <- Sys.time()`, does not hide that function.
    script_calls <- Filter(function(name) !exists(name, parent.env(globalenv()), mode = "function"), uses$calls)
    reached <- setdiff(which(setting(c(uses$values, script_calls)) | (has_function & setting(uses$calls))), c(needed, waiting))
    reason[reached] <- reason[at]
    waiting <- c(waiting[-1], reached)
  }
  list(statements = statements[sort(needed)], calls = calls, defined = unlist(sets[needed]))
}

# A file that is sourced under a condition, or by a computed name, may replace a function that is defined before it.
refuse_unclear_sourcing <- function(statements, folder, defined) {
  may_redefine <- function(node) {
    if (!is.call(node) || is_call_to(node, "function")) return(FALSE)
    if (!is_call_to(node, c("source", "sys.source"))) return(any(vapply(parts_of(node), may_redefine, TRUE)))
    if (!is.character(match.call(source, node)$file)) return(TRUE)
    any(unlist(lapply(top_level(list(node), folder), assigned_names)) %in% defined)
  }
  has_defined <- cumsum(vapply(statements, function(statement) any(assigned_names(statement) %in% defined), TRUE)) > 0
  for (statement in Filter(function(s) !is_call_to(s, "source") || !is.character(s[[2]]), statements[has_defined])) {
    if (may_redefine(statement)) {
      stop("`", deparse(statement)[1], "` may redefine its functions. Source that file by its name, outside any condition")
    }
  }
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

# The calls in a statement that can choose a random number generator, those in the functions that it defines too.
generator_calls <- function(node) {
  if (!is.call(node)) return(list())
  if (is_call_to(node[[1]], "::")) node[[1]] <- node[[1]][[3]]
  if (is_call_to(node, "set.seed")) {
    kind <- match.call(set.seed, node)$kind
    return(if (is.null(kind)) list() else list(call("RNGkind", kind)))
  }
  if (is_call_to(node, c("RNGkind", "RNGversion"))) list(node) else do.call(c, lapply(parts_of(node), generator_calls))
}

# The line at which a script leaves R's default generator before it trains, if it does. A choice that depends on the
# script's variables counts as leaving it. A choice inside a function counts if that function is among the `called`.
other_generator_line <- function(statements, called) {
  on.exit(RNGkind("default", "default", "default"))
  trains <- which(vapply(statements, function(s) "train_nn" %in% called_at_once(s), TRUE))
  line <- NULL
  before <- seq_len(if (length(trains)) max(trains) else length(statements))
  called <- c(called, unlist(lapply(statements[before], called_at_once)))
  is_direct <- vapply(statements[before], function(s) any(GENERATOR_SETTERS %in% called_at_once(s)), TRUE)
  is_called <- vapply(statements[before], function(s) any(assigned_names(s) %in% called), TRUE)
  for (at in c(which(is_direct), which(is_called & !is_direct))) {
    source <- attr(statements, "srcref")[[at]]
    offset <- c(grep("RNG|kind", as.character(source), useBytes = TRUE), 1)[1] - 1
    for (choice in generator_calls(statements[[at]])) {
      tryCatch(eval(choice, baseenv()), error = function(e) RNGkind("L'Ecuyer-CMRG"))
      if (RNGkind()[1] == "Mersenne-Twister") line <- NULL else if (is.null(line)) line <- source[1] + offset
    }
  }
  line
}

# A function with an empty body is not written yet.
is_empty <- function(f) is_call_to(body(f), "{") && length(body(f)) == 1

# `fresh()` makes a new environment with the script's definitions in it.
read_definitions <- function(text, folder, wanted) {
  script <- parse(text = text, keep.source = TRUE, encoding = "UTF-8")
  statements <- top_level(as.list(script), folder)
  plan <- needed_statements(statements, wanted)
  refuse_unclear_sourcing(statements, folder, plan$defined)
  imported <- imports(statements, setdiff(plan$calls, plan$defined))
  fresh <- function() {
    code <- new.env(parent = imported)
    for (statement in plan$statements) {
      if (is_call_to(statement, "<<-")) statement[[1]] <- as.name("<-")
      eval(statement, code)
    }
    code
  }
  functions <- Filter(is.function, mget(wanted, fresh(), ifnotfound = list(NULL)))
  # An empty sigmoid_activation counts as wrong, since a check can pass with that function not checked.
  functions <- functions[!vapply(functions, is_empty, TRUE) | names(functions) == "sigmoid_activation"]
  list(fresh = fresh, parameters = lapply(functions, function(f) as.character(names(formals(args(f))))),
       sets_seed = "set.seed" %in% plan$calls, other_generator_line = other_generator_line(script, c(wanted, plan$calls)))
}
