# Run a package's tests and examples with its functions watched. All of it happens in a temporary copy.

capture_package <- function(folder) {
  copy <- file.path(tempfile("package"), basename(folder))
  library <- file.path(dirname(copy), "library")
  dir.create(library, recursive = TRUE)
  dir.create(copy)
  file.copy(setdiff(list.files(folder, full.names = TRUE, all.files = TRUE, no.. = TRUE), file.path(folder, ".git")), copy,
            recursive = TRUE, copy.mode = FALSE)
  Sys.chmod(file.path(copy, c("configure", "cleanup")), "755")
  name <- read.dcf(file.path(copy, "DESCRIPTION"), "Package")[[1]]
  install(copy, library)
  .libPaths(c(library, .libPaths()))

  namespace <- loadNamespace(name, lib.loc = library)
  count_fits()
  keep_draws()
  begin_watching()
  watch_namespace(namespace)
  base::library(name, lib.loc = library, character.only = TRUE)
  problems <- c(character(), run_tests(file.path(copy, "tests"), name), run_examples(copy))
  grDevices::graphics.off()
  c(end_watching(), list(copy = normalizePath(copy), problems = problems))
}

# R's own installer knows the order of the files, the imports, the data and any compiled code.
install <- function(folder, library) {
  options <- c("--no-docs", "--no-byte-compile", "--no-test-load", "--no-staged-install", "--with-keep.source")
  output <- suppressWarnings(system2(
    file.path(R.home("bin"), "R"), c("CMD", "INSTALL", options, "-l", shQuote(library), shQuote(folder)), TRUE, TRUE
  ))
  if (is.null(attr(output, "status"))) return()
  causes <- grep("^\\*|^\\s*$", output, value = TRUE, invert = TRUE)
  stop(gsub(paste0(folder, "/"), "", paste(utils::tail(causes, 5), collapse = " "), fixed = TRUE))
}

watch_namespace <- function(namespace) {
  exports <- getNamespaceExports(namespace)
  methods <- getNamespaceInfo(namespace, "S3methods")
  for (name in ls(namespace, all.names = TRUE)) {
    value <- get(name, namespace)
    is_class <- inherits(value, c("R6ClassGenerator", "refObjectGenerator")) || startsWith(name, ".__C__")
    if (is_class || isS4(value) && is.function(value) && name %in% exports) {
      unwatchable[sub("^[.]__C__", "", name)] <<- "it is an S4 or R6 class or generic, whose methods are not checked"
    } else if (name %in% exports && !is.function(value) && !startsWith(name, ".__")) {
      unwatchable[name] <<- "it is a value, and only functions are checked"
    } else if (typeof(value) == "closure" && !isS4(value) && identical(topenv(environment(value)), namespace)) {
      last_source <<- attr(value, "srcref")
      watcher <- watchers[[name]] <- new_watcher(name, value)
      watcher$export <- if (name %in% exports) "function" else if (name %in% methods[, 3]) "method" else "none"
      unlockBinding(name, namespace)
      assign(name, watcher$watched, namespace)
      lockBinding(name, namespace)
    }
  }
  reexported <- setdiff(exports[!startsWith(exports, ".__")], c(names(watchers), names(unwatchable)))
  unwatchable[reexported] <<- "it is another package's function"
  # The table of methods has references of its own.
  for (at in which(methods[, 3] %in% names(watchers) & is.na(methods[, 4]))) {
    registerS3method(methods[at, 1], methods[at, 2], watchers[[methods[at, 3]]]$watched, namespace)
  }
}

first_line_of <- function(error) strsplit(trimws(conditionMessage(error)), "\n", fixed = TRUE)[[1]][1]

# Each of these gives what did not run, with the cause.

run_tests <- function(folder, package) {
  scripts <- list.files(folder, "[.][Rr]$")
  has_testthat <- dir.exists(file.path(folder, "testthat"))
  if (has_testthat) scripts <- scripts[!startsWith(scripts, "testthat.") & !startsWith(scripts, "test-all.")]
  problems <- lapply(scripts, function(script) run_script(file.path(folder, script), file.path("tests", script)))
  c(unlist(problems), if (has_testthat) run_testthat(file.path(folder, "testthat"), package))
}

run_testthat <- function(folder, package) {
  set.seed(1)
  Sys.setenv(NOT_CRAN = "true", TESTTHAT_PARALLEL = "false")
  tests <- tryCatch(
    testthat::test_dir(folder, package = package, load_package = "installed", reporter = "silent", stop_on_failure = FALSE),
    error = function(error) paste("tests/testthat:", first_line_of(error))
  )
  if (is.character(tests)) return(tests)
  unlist(lapply(tests, function(test) {
    faults <- Filter(function(it) inherits(it, paste0("expectation_", c("failure", "error", "skip"))), test$results)
    title <- if (!is.na(test$test)) paste0(', "', test$test, '"')
    if (length(faults)) paste0("tests/testthat/", test$file, title, ": ", first_line_of(faults[[1]]))
  }))
}

run_examples <- function(folder) {
  macros <- tools::loadPkgRdMacros(folder)
  unlist(lapply(list.files(file.path(folder, "man"), "[.][Rr]d$"), function(page) {
    script <- file.path(dirname(folder), "example.R")
    unlink(script)
    tryCatch({
      tools::Rd2ex(tools::parse_Rd(file.path(folder, "man", page), encoding = "UTF-8", macros = macros), script)
      if (file.exists(script)) run_script(script, paste0("the examples of man/", page))
    }, error = function(error) paste0("man/", page, ": ", first_line_of(error)))
  }))
}

# What a script prints is left unprinted, so that a print method is called only where the script itself calls it.
run_script <- function(path, label) {
  setwd(dirname(path))
  set.seed(1)
  on.exit(rm(list = ls(globalenv()), envir = globalenv()))
  tryCatch({
    for (statement in parse(path, keep.source = FALSE, encoding = "UTF-8")) {
      if (!is_call_to(statement, c("q", "quit"))) eval(statement, globalenv())
    }
    NULL
  }, error = function(error) paste0(label, ": ", first_line_of(error)))
}
