# Run a user's file as Rscript would, and make calls to its functions.

# With these a function refuses its arguments.
CHECKS <- c("stop", "stopifnot", "match.arg", "abort", "cli_abort", "arg_match", "assert_that")

code_files <- new.env()  # the lines of each file that has been run, by its name
sourced <- new.env()

sourced_files <- function() as.character(sort(names(sourced)))

lines_of <- function(file) {
  if (is.null(code_files[[file]])) code_files[[file]] <- readLines(file, warn = FALSE)
  code_files[[file]]
}

note_sourced <- function(file) {
  if (!is.character(file) || !file.exists(file)) return()
  sourced[[normalizePath(file)]] <- TRUE
  code_files[[file]] <- readLines(file, warn = FALSE)
}

# A script's last statement may be a plain q(), which loses nothing.
is_plain_quit <- function(node) {
  if (!is_call_to(node, c("q", "quit"))) return(FALSE)
  status <- match.call(function(save, status, runLast) NULL, node)$status
  is.null(status) || identical(as.numeric(status), 0)
}

# Under Rscript a function has no source references, so files are run without them. These give the lines.
parse_with_lines <- function(name) {
  lines <- code_files[[name]]
  parse(text = lines, keep.source = TRUE, srcfile = srcfilecopy(name, lines), encoding = "UTF-8")
}

parse_plainly <- function(name) parse(text = code_files[[name]], keep.source = FALSE, encoding = "UTF-8")

# `run_statement(node, evaluate, where)` stands around each statement, those of sourced files too. Braces and an `if`
# are opened up, so that an error in them has its own line. `where` has the statement `with_lines`, its `source`, whether
# R `prints` its value, and the outcomes of the `conditions` that it is under. Of a sourced statement it only says
# whether it `is_elsewhere` than at the top level, as when a package is loaded.
run_file <- function(text, name, encoding = NULL, run_statement = function(node, evaluate, where) evaluate(node)) {
  set.seed(1)  # so that a script with no seed of its own runs the same way each time
  follow_sourcing(run_statement, encoding)
  count_fits()
  keep_draws()
  arguments <- c(file.path(R.home("bin"), "exec", "R"), "--no-echo", "--no-restore", paste0("--file=", name))
  replace_function("commandArgs", "base", function(trailingOnly = FALSE) if (trailingOnly) character() else arguments)
  code_files[[name]] <- strsplit(text, "\n", fixed = TRUE)[[1]]
  current <- NULL
  handlers <- list()  # R takes no global handlers once it is inside a call, so they go around each statement
  replace_function("globalCallingHandlers", "base", function(...) invisible(handlers <<- c(unlist(list(...)), handlers)))

  # As a promise, and not through eval, so that sys.nframe() is 0 and on.exit() does nothing, as at R's top level.
  at_top_level <- function(node) {
    call <- bquote(do.call(withVisible, .(list(node)), envir = globalenv()))
    if (length(handlers)) call <- as.call(c(withCallingHandlers, call, handlers))
    eval(structure(as.expression(list(call)), srcref = list(current)))
  }
  run <- function(node, with_lines, source, prints, conditions = list()) {
    current <<- source
    if (is_call_to(node, "{")) {
      sources <- attr(with_lines, "srcref")
      for (at in seq_along(node)[-1]) {
        run(node[[at]], with_lines[[at]], sources[[at]], prints && at == length(node), conditions)
      }
    } else if (is_call_to(node, "if")) {
      outcome <- run_statement(call("if", node[[2]], 3, 4), at_top_level, list(source = source, is_condition = TRUE))
      branch <- outcome$value
      if (branch <= length(node)) run(node[[branch]], with_lines[[branch]], source, prints, c(conditions, list(outcome)))
    } else {
      where <- list(with_lines = with_lines, source = source, prints = prints, conditions = conditions)
      outcome <- run_statement(node, at_top_level, where)
      # data.table tells from the stack, which is deeper here, that the result of := is not to be shown.
      is_quiet <- inherits(outcome$value, "data.table") && isNamespaceLoaded("data.table") &&
        !data.table::shouldPrint(outcome$value)
      if (prints && outcome$visible && !is_quiet) eval(quote(base::print(x)), list(x = outcome$value), globalenv())
    }
  }

  statements <- at <- NULL
  tryCatch({
    with_lines <- parse_with_lines(name)
    statements <- parse_plainly(name)
    for (at in seq_along(statements)) {
      is_last_quit <- at == length(statements) && is_plain_quit(statements[[at]])
      if (!is_last_quit) run(statements[[at]], with_lines[[at]], attr(with_lines, "srcref")[[at]], prints = TRUE)
    }
    NULL
  }, error = function(error) {
    still_to_set <- unlist(lapply(statements[seq_along(statements) >= at], assigned_names))
    list(message = conditionMessage(error), place = place_of(current), still_to_set = as.character(still_to_set))
  })
}

rs_sourcing <- mget(c("source", "sys.source"), baseenv())

# Both hand a file's statements to eval one by one, so they are given an eval that goes through `run_statement`.
follow_sourcing <- function(run_statement, file_encoding) {
  evaluate <- function(expr, envir = parent.frame(), ...) {
    if (!is.expression(expr) || length(expr) != 1) return(eval(expr, envir, ...))
    outcome <- run_statement(expr[[1]], function(node) withVisible(eval(node, envir)), list(is_elsewhere = !identical(envir, globalenv())))
    if (outcome$visible) outcome$value else invisible(outcome$value)
  }
  for (name in names(rs_sourcing)) {
    f <- rs_sourcing[[name]]
    environment(f) <- list2env(list(eval = evaluate), parent = environment(f))
    if (!is.null(file_encoding) && "encoding" %in% names(formals(f))) formals(f)$encoding <- file_encoding
    replace_function(name, "base", f)
    start_with(name, bquote(if (!missing(file)) .(note_sourced)(file)))
  }
}

# `f` as it is when parsed with its lines, for tracing. Of equal definitions, the last one of that name is taken.
with_its_lines <- function(f, name) {
  if (typeof(f) != "closure" || !is.null(attr(f, "srcref")) || isNamespace(environment(f))) return(f)
  found <- NULL
  search <- function(node, with_lines, assigned_to) {
    is_f <- is_call_to(node, "function") && identical(node[[3]], body(f)) && identical(node[[2]], formals(f))
    if (is_f && (is.null(found) || identical(assigned_to, name))) found <<- with_lines
    for (at in seq_along(node)) if (is.call(node[[at]])) search(node[[at]], with_lines[[at]], assigned_name(node))
  }
  for (file in names(code_files)) try(search(parse_plainly(file), parse_with_lines(file), NULL), silent = TRUE)
  if (is.null(found)) f else eval(found, environment(f))
}

# Call `f`: its result or its error, and the random numbers that it drew.
answer_of <- function(f, arguments) {
  log <- start_draw_log(0, function() FALSE)
  is_rejection <- FALSE
  fits_before <- fit_counts
  outcome <- outcome_of(f, arguments, function(error) is_rejection <<- is_own_check(f, sys.nframe() - 1))
  returns_nothing <- isTRUE(outcome$is_unseen_null) && !says_null(f) && !is_call_to(last_statement(body(f)), "if")
  c(outcome, list(is_rejection = is_rejection, returns_nothing = returns_nothing, draws = end_draw_log(log),
                  method = method_since(fits_before)))
}

# Whether a function returns NULL in so many words.
says_null <- function(f) {
  typeof(f) == "closure" && (is.null(last_statement(body(f))) || any(grepl("return(NULL)", deparse(body(f)), fixed = TRUE)))
}

# Whether the error that is being signalled below the frame `handler` is how `f` refuses its arguments. A user's
# function says so with one of CHECKS. A package's may also do it in compiled code.
is_own_check <- function(f, handler) {
  home <- topenv(if (is.primitive(f)) baseenv() else environment(f))
  head_of <- function(at) sub(".*:", "", deparse(sys.call(at)[[1]])[1])
  frames <- seq_len(handler - 1)
  raiser <- max(frames[vapply(frames, head_of, "") != ".handleSimpleError"])
  chain <- setdiff(chain_of_callers(raiser), 0)
  is_check <- vapply(chain, head_of, "") %in% CHECKS
  if (!identical(home, globalenv())) {
    is_at_home <- function(at) identical(topenv(sys.frame(at)), home)
    return(is.primitive(f) || is_at_home(chain[!is_check][1]))
  }
  checker <- chain[match(TRUE, is_check & !c(is_check[-1], FALSE)) + 1]
  !is.na(checker) && identical(topenv(sys.frame(checker)), home) && !lacks_a_package(sys.function(checker))
}

lacks_a_package <- function(f) {
  asked_for <- collect(body(f), function(node) {
    if (is_call_to(node, c("require", "requireNamespace")) && length(node) > 1) as.character(node[[2]])
  })
  !all(vapply(asked_for, function(package) nzchar(system.file(package = package)), TRUE))
}

# An R function's parameters, and those among them that have a default other than NULL. A function that sets a seed
# of its own has, in effect, a default seed.
parameters_of <- function(f) {
  defaults <- as.list(formals(args(f)))
  has_default <- vapply(defaults, function(default) !is.null(default) && !identical(default, quote(expr = )), TRUE)
  sets_own_seed <- !"seed" %in% names(defaults) && "set.seed" %in% all.names(body(f))
  with_default <- c(names(defaults)[has_default], if (sets_own_seed) "seed")
  list(names = as.character(names(defaults)), with_default = as.character(with_default))
}
