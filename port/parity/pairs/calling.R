# Call one R function on arguments from Python.

# The function with that text or that name: the file's, a package's ("stats::mad"), or one that R has attached.
find_function <- function(name) {
  if (grepl("^\\s*(function\\s*|\\\\)\\(", name)) return(eval(parse(text = name, keep.source = TRUE), globalenv()))
  parts <- strsplit(name, "::", fixed = TRUE)[[1]]
  f <- if (length(parts) == 2) getExportedValue(parts[1], parts[2]) else get0(name, globalenv(), mode = "function")
  if (!is.function(f)) stop("there is no function of that name")
  f
}

# Make a call through `how`. Python's na_rm is R's na.rm, unless the function or the file spells it with an underscore.
call_through <- function(how, f, arguments, seed, file, ...) {
  arguments <- unserialize(arguments)
  parameters <- names(formals(args(f)))
  r_name <- function(keyword) {
    matching <- parameters[chartr(".", "_", parameters) %in% c(keyword, sub("_$", "", keyword))]
    if (keyword %in% parameters) keyword else c(matching, intersect(keyword, file$words), chartr("_", ".", keyword))[1]
  }
  names(arguments) <- vapply(names(arguments), r_name, "")
  set.seed(seed)
  note_files_afresh()
  c(how(f, arguments, ...), list(parameters = parameters_of(f), sourced = sourced_files()))
}

prepare_for_calls <- function() {
  count_fits()
  keep_draws()
}

# With the random numbers that the call has `drawn`.
answer_call <- function(name, ...) {
  f <- find_function(name)
  on.exit(wants_draws <<- function() FALSE)
  kept_numbers <<- 0
  answer <- call_through(f = f, ..., how = function(f, arguments) {
    wants_draws <<- function() TRUE
    answer_of(f, arguments)
  })
  c(answer, list(drawn = if (block_size) pack(take_block())))
}

trace_named_call <- function(name, ...) {
  repeating(call_through(trace_call, with_its_lines(find_function(name), name), ...))
}
