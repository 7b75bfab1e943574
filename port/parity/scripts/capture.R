# Run a script with its functions watched, and report their calls.

# Their code is run where it stands, so a function may be defined in it and called before the statement ends.
RUN_IN_PLACE <- c("{", "(", "<-", "=", "if", "for", "while", "repeat", "switch", "local", "try", "tryCatch",
                  "invisible", "withCallingHandlers", "suppressWarnings", "suppressMessages", "system.time",
                  "with", "capture.output", "test_that")
# A function that ends in one of these is called for what it shows or writes.
EFFECTS <- c("print", "plot", "hist", "barplot", "boxplot", "legend", "par", "dev.off", "ggsave")
MOST_BYTES_OF_A_VARIABLE <- 1e6

blocks <- list()  # of draws: where each is in the spool, and the number of draws up to its end
named_outside <- character()  # all the names in the script's code outside its functions

# `node`, with each function that it assigns watched at once.
watching_definitions <- function(node) {
  if (!is_call_to(node, RUN_IN_PLACE)) return(node)
  is_definition <- is_call_to(node, c("<-", "=")) && is.name(node[[2]]) && "function" %in% all.names(node[[3]])
  node <- map_calls(node, watching_definitions)
  if (is_definition) as.call(list(watch_after, node, as.character(node[[2]]))) else node
}

watch_after <- function(assignment, name) {
  force(assignment)
  watch(name, parent.frame())
  invisible(assignment)
}

# Compiling all of nnport's own functions would take longer than running them, so only the script's code is compiled.
run_watched <- function(node, evaluate, where) {
  level <- compiler::enableJIT(0)
  on.exit(compiler::enableJIT(level))
  run_with_watchers(node, where, function(code) {
    compiler::enableJIT(level)
    on.exit(level <<- compiler::enableJIT(0))
    evaluate(code)
  })
}

run_with_watchers <- function(node, where, evaluate) {
  if (length(open_calls) && !is_from_outside(sys.nframe())) return(evaluate(node))  # a function sources a file
  names_in <- function(call) vapply(Filter(is.name, as.list(call)), as.character, "")
  names <- collect(node, names_in, named_functions = FALSE)
  defined <- if (is_call_to(node, c("<-", "="))) assigned_name(node)
  named_outside <<- union(named_outside, setdiff(names, defined))
  if (!is.null(where$source)) last_source <<- where$source
  outcome <- if (is_following && !isTRUE(where$is_elsewhere)) {
    run_followed(node, evaluate, where, watching_definitions)
  } else {
    evaluate(watching_definitions(node))
  }
  for (name in touched_names()) {
    if (watch(name, globalenv()) && !identical(name, defined) && name %in% names) {
      watchers[[name]]$unseen <- "it is defined and used within one statement: define it before that"
    }
  }
  note_unwatchable(node, setdiff(names, defined))
  outcome
}

# Make a kept call again through `how`, with the variables and the random state that it had.
again <- function(watcher, call, f, how, ...) {
  arguments <- lapply(call$arguments, function(number) if (is.na(number)) NOT_GIVEN else spooled_argument(number))
  names(arguments) <- call$names
  if (!is.na(call$state)) list2env(watcher$states[[call$state]], globalenv())
  if (!is.null(call$draws)) assign(".Random.seed", spooled_argument(call$draws$start), globalenv())
  repeating(how(f, arguments, ...), call$folder)
}

trace_again <- function(name, position, ...) {
  watcher <- watchers[[name]]
  if (is.null(watcher$with_lines)) watcher$with_lines <- with_its_lines(watcher$original, name)
  again(watcher, watcher$calls[[position]], watcher$with_lines, trace_call, ...)
}

# A call that did not return was ended by an error, or by a handler of the script's. Only repeating it tells which.
with_its_answer <- function(call, watcher) {
  if (!is.null(call$result) || !is.null(call$problem)) return(call)
  if (is.na(call$state)) return(c(call, list(problem = "it did not return")))
  answer <- again(watcher, call, watcher$original, answer_of)
  call$draws <- if (!is.null(answer$draws)) replace(answer$draws, "drawn", list(call$draws$drawn))
  if (!is.null(call$draws)) call$draws$start <- spool(call$draws$start)
  c(call, list(error = answer$error, is_rejection = answer$is_rejection,
               result = if (!is.null(answer$result)) spool(unserialize(answer$result, function(name) emptyenv()))))
}

# For each state of the variables that a function reads, and last for their final one: those that ever change.
changing_variables <- function(states) {
  history <- function(name) lapply(Filter(function(state) name %in% names(state), states), `[[`, name)
  changes <- function(name) length(unique(history(name))) > 1
  changing <- Filter(changes, unique(unlist(lapply(states, names))))
  is_small <- function(value) utils::object.size(value) < MOST_BYTES_OF_A_VARIABLE
  vapply(states, function(state) {
    if (length(changing)) spool(Filter(is_small, state[intersect(changing, names(state))])) else NA_real_
  }, 0)
}

# The calls go to Python as columns, which is far quicker than as a list for each. They are in the order in which they
# ended, so that a recursive function is blamed on its innermost call that differs.
findings <- function(watcher) {
  calls <- watcher$calls <- lapply(watcher$calls, with_its_answer, watcher)
  draws <- lapply(calls, `[[`, "draws")
  column <- function(name, absent, rows = calls) {
    vapply(rows, function(row) if (is.null(row[[name]])) absent else row[[name]], absent)
  }
  joined <- function(name, empty) c(empty, unlist(lapply(calls, `[[`, name)))
  variables <- changing_variables(c(watcher$states, list(watcher$final_variables)))
  list(
    name = watcher$name, place = watcher$place, export = watcher$export, parameters = parameters_of(watcher$original), call_count = watcher$call_count,
    earlier_calls = watcher$earlier_calls, uses = as.character(intersect(watcher$uses, names(watchers))),
    unseen = watcher$unseen, is_named_outside = watcher$name %in% named_outside,
    ends_in_effect = is_call_to(last_statement(body(watcher$original)), EFFECTS),
    final_variables = variables[length(variables)],
    returns_null = says_null(watcher$original),
    calls = list(
      number = column("number", 0), caller = column("caller", NA_character_), problem = column("problem", NA_character_),
      variables = variables[column("state", NA_real_)], result = column("result", NA_real_),
      error = column("error", NA_character_), is_rejection = column("is_rejection", FALSE),
      drawn = t(column("drawn", c(0, 0), draws)), random_start = column("start", NA_real_, draws), random_end = t(column("end", rep(NA_real_, 3), draws)),
      method = column("method", NA_character_), first_file = column("first_file", 0), last_file = column("last_file", 0),
      argument_count = vapply(calls, function(call) length(call$arguments), 0)
    ),
    arguments = list(name = joined("names", character()), value = joined("arguments", numeric()),
                     is_dot = joined("is_dot", logical()))
  )
}

capture_calls <- function(text, name, encoding, plots_to_file, follows_variables) {
  is_following <<- follows_variables
  begin_watching()
  no_device <- options(device = if (plots_to_file) "pdf" else getOption("device"))
  failure <- run_file(text, name, encoding, run_watched)
  close_files()
  options(no_device)
  is_following <<- FALSE
  if (!is.null(failure) && !length(versions)) return(list(failure = failure))
  note_s4_methods(named_outside)
  c(end_watching(), list(history = history_of_script(), failure = failure))
}

begin_watching <- function() {
  wants_draws <<- function() is_following || length(open_calls) > 0
  on_full_block <<- function() blocks[[length(blocks) + 1]] <<- c(spool(take_block()), earlier_draws)
  hide_watching(on_sending = function(watcher) if (is_from_outside(sys.nframe())) note_call_elsewhere(watcher))
}

end_watching <- function() {
  if (block_size) on_full_block()
  for (call in rev(open_calls)) keep(call, list(problem = "it was not seen to end"))
  for (name in intersect(called_elsewhere(), names(watchers))) {
    watchers[[name]]$unseen <- "the script calls it in other processes: use lapply for the check"
  }
  all <- unname(as.list(watchers, all.names = TRUE))
  for (watcher in all) {
    watcher$call_count <- call_count(watcher)
    watcher$hooks$to_pass_over <- Inf
    watcher$previous <- NULL
    watcher$final_variables <- variables_used_by(watcher)
  }
  functions <- lapply(all[order(vapply(all, `[[`, 0, "position"))], findings)
  list(functions = functions, unwatchable = as.list(unwatchable), blocks = blocks)
}

close_spool <- function() {
  flush_spool()
  if (sum(spooled_sizes) > MOST_WAITING_BYTES) gc()  # Python needs the memory next
  list(path = spool_path, sizes = spooled_sizes)
}
