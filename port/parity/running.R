# Run a user's file as Rscript would, one statement at a time. This builds on tracing.R.

# A script's last statement may be a plain q(), which loses nothing.
is_plain_quit <- function(node) {
  if (!is_call_to(node, c("q", "quit"))) return(FALSE)
  status <- match.call(function(save, status, runLast) NULL, node)$status
  is.null(status) || identical(as.numeric(status), 0)
}

sourced <- new.env()

note_sourced <- function(file) if (is.character(file) && file.exists(file)) sourced[[normalizePath(file)]] <- TRUE

sourced_files <- function() as.character(sort(names(sourced)))

# R looks in .AutoloadEnv just before base, so this sees each source() without adding to the search path.
note_sourced_files <- function() {
  assign("source", envir = .AutoloadEnv, function(file, ...) {
    call <- match.call()
    call[[1]] <- quote(base::source)
    if (!missing(file)) {
      note_sourced(file)
      call$file <- file  # so that it is worked out only once
    }
    eval(call, parent.frame())
  })
}

# `run_plain` is given each statement, and a function that evaluates it. Braces, an `if` and a plain source() are
# opened up, so that a function which they define is seen before it is called.
run_file <- function(text, name, run_plain = function(node, evaluate) evaluate()) {
  options(keep.source = TRUE)
  set.seed(1)  # so that a script with no seed of its own runs the same way each time
  note_sourced_files()
  current <- NULL

  run <- function(node, source, prints) {
    current <<- source
    if (is_call_to(node, "{")) {
      for (at in seq_along(node)[-1]) run(node[[at]], attr(node, "srcref")[[at]], prints && at == length(node))
    } else if (is_call_to(node, "if")) {
      # `if (sys.nframe() == 0) main()` is R's test for being run as a script.
      condition <- eval(call("if", node[[2]], TRUE, FALSE), list(sys.nframe = function() 0L), globalenv())
      if (condition) run(node[[3]], source, prints) else if (length(node) == 4) run(node[[4]], source, prints)
    } else if (is_call_to(node, "source") && length(node) == 2 && is.character(node[[2]]) && file.exists(node[[2]])) {
      note_sourced(node[[2]])
      run_all(parse(node[[2]], keep.source = TRUE), prints = FALSE)
    } else {
      run_plain(node, function() {
        outcome <- withVisible(eval(structure(as.expression(list(node)), srcref = list(source)), globalenv()))
        if (prints && outcome$visible) eval(quote(print(x)), list(x = outcome$value), globalenv())
      })
    }
  }
  run_all <- function(statements, prints) {
    for (at in seq_along(statements)) run(statements[[at]], attr(statements, "srcref")[[at]], prints)
  }

  lines <- strsplit(text, "\n", fixed = TRUE)[[1]]
  tryCatch({
    statements <- parse(text = lines, keep.source = TRUE, srcfile = srcfilecopy(name, lines), encoding = "UTF-8")
    if (length(statements) && is_plain_quit(statements[[length(statements)]])) {
      statements <- statements[-length(statements)]
    }
    run_all(statements, prints = TRUE)
    NULL
  }, error = function(error) list(message = conditionMessage(error), place = place_of(current)))
}

# What `f` gives, and the random state from which it drew, if it did.
answer_of <- function(f, arguments) {
  state <- random_state()
  outcome <- outcome_of(f, arguments)
  c(outcome, list(state = state, drew = !identical(state, random_state())))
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
