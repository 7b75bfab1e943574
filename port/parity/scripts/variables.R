# Follow a script's top level: each value that a statement gives to a variable or shows, and which variables it reads.
# Each such value is a version. history.py has the same terms.

MOST_ROWS <- 20000  # of a longer value, only a sketch is kept unless it is a result
SKETCH_ROWS <- 200
TURNS_FOLLOWED <- 30
MOST_STEPS <- 300  # in one statement
MOST_BYTES_OF_STEPS <- 2e7
NOT_DATA <- c("ggplot", "gg", "trellis", "histogram", "recordedplot", "grob", "gtable", "gList", "htmlwidget", "connection",
              "proc_time", "cluster", "txtProgressBar", "R6ClassGenerator", "refObjectGenerator", "family")
PLOTTING <- c("graphics", "grDevices", "ggplot2", "lattice", "grid", "corrplot", "RColorBrewer")
CHANGES_IN_PLACE <- "^(:=|set[a-zD]*)$"  # data.table's functions

is_following <- FALSE
versions <- statements <- list()
latest <- new.env()  # each variable's version
reads <- numeric()  # the versions that this statement has read
steps <- list()  # the values on the way, within this statement
last_source <- NULL

is_data <- function(value) !is.function(value) && !is.language(value) && !inherits(value, NOT_DATA)

is_made_by_plotting <- function(node) {
  if (!is.null(assigned_name(node))) return(is_made_by_plotting(node[[3]]))
  f <- if (nzchar(called_name(node))) get0(called_name(node), as.environment(2), mode = "function")
  is_housekeeping(node) && called_name(node) %in% c("par", "options", "dev.cur", "getwd", "setwd") ||
    typeof(f) == "closure" && environmentName(environment(f)) %in% PLOTTING || called_name(node) == "plot"
}

# Some of its rows, and the sum of squares of each column of numbers. snapshots.py does the same for Python.
sketch_of <- function(value) {
  rows <- 1 + (0:(SKETCH_ROWS - 1) * (NROW(value) - 1)) %/% (SKETCH_ROWS - 1)
  some <- function(column) if (length(dim(column)) == 2) column[rows, , drop = FALSE] else column[rows]
  columns <- if (is.data.frame(value)) as.list(value) else list(all = value)
  columns_of_numbers <- Filter(function(column) is.numeric(column) && !is.object(column), columns)
  totals <- lapply(columns_of_numbers, function(column) {
    known <- Position(function(earlier) identical(earlier, column), last_sketch$columns)
    if (!is.na(known)) return(last_sketch$totals[[known]])
    if (anyNA(column) || !is.null(dim(column))) sum(column^2, na.rm = TRUE) else crossprod(column)[[1]]
  })
  last_sketch <<- list(columns = columns_of_numbers, totals = totals)
  sample <- if (is.data.frame(value)) structure(lapply(columns, some), class = "data.frame", row.names = seq_along(rows)) else some(value)
  list(rows = NROW(value), sample = sample, totals = totals)
}
last_sketch <- NULL  # a step of an analysis leaves most columns as they were

is_long <- function(value) (is.atomic(value) || is.data.frame(value)) && length(dim(value)) <= 2 && NROW(value) > MOST_ROWS

# Where a value is in the spool.
kept <- function(value) {
  if (is_long(value)) return(list(sketch = spool(sketch_of(value))))
  value <- with_parts(value)
  list(whole = spool(value), method = attr(attr(value, "nnport_parts"), "method"))
}

keep_whole <- function(number) {
  version <- versions[[number]]
  if (is.null(version$kept$whole) && !is.null(version$value)) version$kept$whole <- spool(with_coded_text(version$value))
}

# Python reads a million codes far more quickly than a million texts.
with_coded_text <- function(table) {
  if (!is.data.frame(table)) return(table)
  coded <- function(text) {
    if (!is.character(text) || !is.null(attributes(text))) return(text)
    levels <- unique(text[!is.na(text)])
    structure(match(text, levels), levels = levels, class = c("nnport_text", "factor"))
  }
  `attributes<-`(lapply(table, coded), attributes(table))
}

new_version <- function(sort, name, place, value) {
  version <- list2env(list(sort = sort, name = name, place = place, value = value, kept = kept(value)))
  version$columns <- if (is.data.frame(value)) as.character(names(value))
  version$statement <- length(statements) + 1
  version$number <- length(versions) + 1
  versions[[version$number]] <<- version
  version
}

# A variable becomes a promise of its value, which tells when it is read. Its name in the code would not: in
# `filter(d, n > 1)` that may be a column's.
await_reading <- function(version) {
  if (bindingIsLocked(version$name, globalenv())) return()
  version$is_awaited <- TRUE
  delayedAssign(version$name, read_version(version), assign.env = globalenv())
}

read_version <- function(version) {
  version$is_awaited <- FALSE
  if (!bindingIsLocked(version$name, globalenv())) assign(version$name, version$value, globalenv())
  reads <<- c(reads, version$number)
  version$value
}

is_awaited <- function(name) {
  isTRUE(latest[[name]]$is_awaited) && vapply(raw_binding(name, globalenv()), typeof, "") == "promise"
}

# The script's variables, without those that nothing has touched since they were last noted.
touched_names <- function() {
  awaited <- intersect(names(globalenv()), as.character(names(Filter(function(version) isTRUE(version$is_awaited), as.list(latest)))))
  setdiff(names(globalenv()), awaited[vapply(raw_binding(awaited, globalenv()), typeof, "") == "promise"])
}

# The hooks of `annotated`, for one statement.
step_hooks <- function() {
  bytes <- 0
  add <- function(name, place, role, value) {
    if (length(steps) >= MOST_STEPS || bytes > MOST_BYTES_OF_STEPS || !is_data(value)) return()
    step <- list(name = name, place = place, role = role, kept = kept(value))
    bytes <<- bytes + spooled_sizes[length(spooled_sizes)]
    steps[[length(steps) + 1]] <<- step
  }
  loops <- list()
  list(
    reached = function(place) NULL,
    assigned = function(name, value, place, role, assignment = NULL) {
      force(assignment)
      if (role != "counter" && length(loops)) add(name, place, role, if (role == "part") assignment else value)
      invisible(assignment)
    },
    stepped = function(name, place, code) {
      passing_through(code, function(value) if (is.data.frame(value)) add(name, place, "step", value))
    },
    new_loop = function(counter, place) {
      force(counter)
      force(place)
      turns <- 0
      loops[[length(loops) + 1]] <<- environment()
      compiler::cmpfun(function() (turns <<- turns + 1) <= TURNS_FOLLOWED)
    },
    count_turns = function() {
      for (loop in Filter(function(loop) !is.null(loop$counter), loops)) {
        steps[[length(steps) + 1]] <<- list(name = loop$counter, place = loop$place, role = "turns", kept = kept(loop$turns))
      }
    }
  )
}

# Of the variables that a loop or a block sets: those that only count its turns, and those that it reads after it last
# sets them.
inner_variables <- function(statement) {
  counters <- read_later <- character()
  walk <- function(node, in_condition = character()) {
    if (is.name(node)) read_later <<- union(read_later, as.character(node))
    if (!is.call(node) || is_quoted(node)) return()
    if (is_call_to(node, "for")) counters <<- c(counters, as.character(node[[2]]))
    if (is_call_to(node, "while")) in_condition <- c(in_condition, all.vars(node[[2]]))
    for (part in parts_of(node)[-1]) walk(part, in_condition)
    name <- assigned_name(node)
    read_later <<- setdiff(read_later, name)
    adds_one <- !is.null(name) && deparse(node[[3]])[1] %in% paste(name, c("+ 1", "+ 1L", "- 1"))
    if (adds_one && name %in% in_condition) counters <<- c(counters, name)
  }
  walk(statement)
  list(counters = counters, read_later = read_later)
}

# Run one statement through `evaluate`, and note what it did. `prepare` rewrites it for watching its functions.
run_followed <- function(node, evaluate, where, prepare) {
  source <- last_source  # in a sourced file, that of the call to source()
  code <- showing(prepare(with_sources(node, where$with_lines)), source)
  is_view <- isTRUE(where$prints) && last_called(node) %in% setdiff(VIEWS, PRINTERS)
  if (is_view) code <- viewing(code, place_of(source), character(), NULL)
  hooks <- step_hooks()
  if (any(c("for", "while", "repeat", "%>%", VERBS) %in% all.names(node))) code <- annotated(code, source, hooks)

  outer <- list(reads = reads, steps = steps, used_places = used_places)  # of a statement that sources this one
  on.exit(list2env(outer, parent.env(environment())))
  reads <<- numeric()
  steps <<- used_places <<- list()
  before <- list(files = note_files_afresh(), fits = fit_counts, draws = draws_so_far())
  outcome <- evaluate(code)
  if (isTRUE(where$is_condition)) return(c(outcome, list(reads = reads)))
  hooks$count_turns()
  is_printed <- isTRUE(where$prints) && outcome$visible && !last_called(node) %in% VIEWS && is.null(assigned_name(node))
  is_in_place <- any(grepl(CHANGES_IN_PLACE, c(all.names(node), names_reached_from(all.names(node)))))
  is_quiet <- is_in_place && inherits(outcome$value, "data.table")
  if (is_printed && !is_quiet && !is_housekeeping(node) && !is_made_by_plotting(node) && !(is_fixed(node) && is.character(outcome$value))) {
    new_place(if (is.name(node)) as.character(node), place_of(source))$note(outcome$value)
  }
  earlier <- as.list(latest)
  note_variables(node, source, is_in_place)
  note_shown(earlier)
  statements[[length(statements) + 1]] <<- list(
    place = place_of(source), reads = c(numeric(), reads, unlist(lapply(where$conditions, `[[`, "reads"))),
    files = c(before$files, file_uses), draws = c(before$draws, draws_so_far()), method = method_since(before$fits), steps = steps,
    words = words_of(node)
  )
  outcome
}

# The names and the texts in a statement. One that calls the script's functions may use any column, so it gets none.
words_of <- function(node) {
  texts <- collect(node, function(call) unlist(Filter(is.character, parts_of(call))))
  if (any(all.names(node) %in% names(watchers))) character() else unique(c(all.names(node), texts))
}

# Those that are as they were in a table which the statement read.
unchanged_columns <- function(table) {
  earlier <- Filter(is.data.frame, lapply(versions[unique(reads)], `[[`, "value"))
  is_unchanged <- function(name) any(vapply(earlier, function(it) identical(.subset2(it, name), .subset2(table, name)), TRUE))
  if (is.data.frame(table)) Filter(is_unchanged, as.character(names(table)))
}

note_variables <- function(node, source, is_in_place) {
  inner <- if (is.null(assigned_name(node))) inner_variables(node)
  is_plotted <- is_made_by_plotting(node)
  names <- ls(globalenv(), sorted = TRUE)
  for (name in setdiff(names(latest), names)) forget(name, is_removed = TRUE)
  for (name in intersect(names, touched_names())) {
    version <- latest[[name]]
    if (!is.null(version)) version$is_awaited <- FALSE
    value <- peek(name, globalenv())
    is_changed_in_place <- is_in_place && inherits(value, "data.table")
    if (is.null(version) || identical(name, assigned_name(node)) || is_changed_in_place || !identical(value, version$value)) {
      is_ignored <- isTRUE(ignored[[name]]) && !name %in% assigned_names(node)
      unchanged <- unchanged_columns(value)
      forget(name)
      ignored[[name]] <- is_ignored || is_plotted || !is_data(value) || !is_evaluated(name, globalenv(), TRUE)
      if (ignored[[name]]) next
      own_steps <- Filter(function(step) step$name == name && step$role != "step", steps)
      place <- if (length(own_steps)) own_steps[[length(own_steps)]]$place else place_of(source, setting(name))
      version <- latest[[name]] <- new_version("variable", name, place, value)
      version$unchanged_columns <- unchanged
      version$is_counter <- name %in% inner$counters
      version$is_read_within <- name %in% c(inner$read_later, inner$counters)
      version$is_literal <- identical(name, assigned_name(node)) && is.name(node[[2]]) && is_fixed(node[[3]])
    }
    await_reading(version)
  }
}
ignored <- new.env()  # whether each variable holds a plot or the like

# Only a variable's last value may yet turn out to be a result, so the others need not stay in memory.
forget <- function(name, is_removed = FALSE) {
  version <- latest[[name]]
  if (is.null(version)) return()
  if (!is_removed || version$number %in% unlist(lapply(statements, `[[`, "reads"))) version$value <- NULL
  rm(list = name, envir = latest)
}

note_shown <- function(earlier) {
  for (place in used_places) {
    values <- Filter(function(value) is_data(value) && !is.null(value), place$values)
    name <- if (is.null(place$name)) "" else place$name
    is_shown <- function(version) !is.null(version$value) && all(vapply(values, identical, TRUE, version$value))
    variable <- if (nzchar(name)) Find(is_shown, list(latest[[name]], earlier[[name]]))
    is_label <- name %in% attr(place, "watcher")$parameters && all(vapply(values, is_one_text, TRUE))
    place$version <- NULL
    if (length(values) && !is.null(variable)) {
      variable$is_shown <- TRUE
      keep_whole(variable$number)
    } else if (length(values) && !is_label) {
      are_single <- all(lengths(values) == 1) && length(unique(lapply(values, class))) == 1 && is.atomic(values[[1]])
      value <- if (length(values) == 1) values[[1]] else if (are_single) unname(do.call(c, values)) else values
      version <- place$version <- new_version("shown", place$name, place$line, value)
      version$is_shown <- TRUE
      version$times <- place$count
      keep_whole(version$number)
      version$value <- NULL
    }
  }
  for (place in used_places) {
    if (!is.null(place$version)) place$version$or_else <- place$in_place_of$version$number
    place$values <- list()
    place$count <- 0
  }
}

is_one_text <- function(value) is.character(value) && length(value) == 1

history_of_script <- function() {
  fields <- c("sort", "name", "place", "kept", "statement", "is_shown", "is_counter", "is_read_within", "is_literal", "times",
              "or_else", "columns", "unchanged_columns")
  list(versions = lapply(versions, function(version) mget(fields, version, ifnotfound = list(NULL))), statements = statements)
}

# Once Python knows which versions are results. Gives where each is in the spool, or NA.
keep_results <- function(numbers) {
  lapply(numbers, keep_whole)
  vapply(versions[numbers], function(version) c(version$kept$whole, NA_real_)[1], 0)
}
