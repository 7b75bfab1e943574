# Run a script, and keep some of the calls that it makes to its own functions. This builds on running.R.

# Every one of a function's first calls is kept, and then ever fewer. Once the kept calls are large, they thin faster.
DENSE_CALLS <- 200
GROWTH <- 1.05
DENSE_BYTES <- 8e6
SHARE_OF_A_REPEAT <- 0.005  # an argument that is given again costs only a copy in Python
FEWEST_DENSE_CALLS <- 3
GROWTH_WHEN_LARGE <- 3
MOST_BYTES_OF_A_VARIABLE <- 1e6
SMALL_FUNCTION_NAMES <- 60

# A function that ends in one of these is called for what it shows or writes.
EFFECTS <- c("print", "plot", "hist", "barplot", "boxplot", "legend", "par", "dev.off", "ggsave")

watchers <- new.env()

next_kept_call <- function(number, bytes) {
  if (bytes > DENSE_BYTES && number >= FEWEST_DENSE_CALLS) return(number * GROWTH_WHEN_LARGE)
  if (number < DENSE_CALLS) number + 1 else ceiling(number * GROWTH)
}

# What `pick` finds in each call of an expression, without looking inside calls to `except`.
collect <- function(node, pick, except = character()) {
  if (!is.call(node) || is_call_to(node, except)) return(character())
  inner <- lapply(seq_along(node), function(at) if (is.call(node[[at]])) collect(node[[at]], pick, except))
  c(pick(node), unlist(inner))
}

# The parameters that a function reads as code, such as a column's bare name. Their values mean nothing.
quoted_parameters <- function(f) {
  quoted <- collect(body(f), except = c("deparse", "deparse1"), function(node) {
    is_embraced <- is_call_to(node, "{") && length(node) == 2 && is_call_to(node[[2]], "{") && length(node[[2]]) == 2
    quotes <- is_call_to(node, c("substitute", "enquo", "enquos", "enexpr", "ensym", "ensyms")) && length(node) > 1
    if (is_embraced && is.name(node[[2]][[2]]) || quotes && is.name(node[[2]])) all.vars(node[[2]])
  })
  intersect(names(formals(f)), quoted)
}

# The names that a function may take from outside itself.
outside_names <- function(f) {
  locals <- collect(body(f), function(node) {
    if (is_call_to(node, "for")) as.character(node[[2]]) else if (!is_call_to(node, "<<-")) assigned_name(node)
  })
  setdiff(c(all.names(body(f)), unlist(lapply(formals(f), all.names))), c(names(formals(f)), locals))
}

# The script's variables that a function reads, itself or through the script's other functions.
variables_used_by <- function(watcher) {
  names <- watcher$uses
  repeat {
    reached <- union(names, unlist(lapply(mget(intersect(names, names(watchers)), watchers), `[[`, "uses")))
    if (length(reached) == length(names)) break
    names <- reached
  }
  Filter(Negate(is.function), mget(intersect(names, names(globalenv())), globalenv()))
}

given_arguments <- function(watcher, frame) {
  defaults <- formals(watcher$original)
  named <- list()
  for (name in setdiff(names(defaults), "...")) {
    if (!eval(call("missing", as.name(name)), frame)) {
      if (name %in% watcher$quoted) stop("`", name, "` is read as code, not as a value")
      failed <- function(error) stop("`", name, "` stops with an error: ", conditionMessage(error))
      named[name] <- list(tryCatch(get(name, frame), error = failed))
      next
    }
    # An argument also counts as missing when the caller passes on a default of its own.
    passed <- eval(call("list", call("substitute", as.name(name))), frame)
    if (!identical(passed, unname(as.list(defaults)[name]))) named[name] <- try_value(name, frame)
  }
  if ("..." %in% watcher$quoted) stop("`...` is read as code, not as values")
  list(named = named, dots = if ("..." %in% names(defaults)) eval(quote(list(...)), frame) else list())
}

try_value <- function(name, frame) tryCatch(list(get(name, frame)), error = function(error) NULL)

# Where each argument stands among the watcher's packed values. One that is as it was in the call before, such as a
# table that every call gets, is not packed again. A data.table can change in place, so it always is.
stored_positions <- function(watcher, arguments, parameters) {
  positions <- vapply(seq_along(arguments), function(at) {
    value <- arguments[[at]]
    previous <- watcher$previous[[parameters[at]]]
    is_new <- is.null(previous) || inherits(value, "data.table") || !identical(previous$value, value)
    if (is_new) {
      watcher$values[[length(watcher$values) + 1]] <- pack(value)
      previous <- watcher$previous[[parameters[at]]] <- list(value = value, position = length(watcher$values))
    }
    share <- if (is_new) 1 else SHARE_OF_A_REPEAT
    watcher$bytes <- watcher$bytes + share * length(watcher$values[[previous$position]])
    previous$position
  }, 0L)
  list(names = if (is.null(names(arguments))) character(length(arguments)) else names(arguments), positions = positions)
}

# Runs at the start of each kept call. The arguments are evaluated first, since they may draw random numbers.
enter <- function(watcher, frame) {
  call <- new.env(parent = emptyenv())
  call$number <- watcher$due
  watcher$due <- next_kept_call(call$number, watcher$bytes)
  watcher$hooks$.nnport_skip <- watcher$due - call$number - 1
  watcher$calls[[length(watcher$calls) + 1]] <- call
  given <- tryCatch(given_arguments(watcher, frame), error = conditionMessage)
  if (is.character(given)) {
    call$problem <- given
  } else {
    call$values <- c(given$named, given$dots)
    call$named <- stored_positions(watcher, given$named, names(given$named))
    call$dots <- stored_positions(watcher, given$dots, sprintf("..%d", seq_along(given$dots)))
  }
  call$variables <- variables_used_by(watcher)
  call$state <- random_state()
  call
}

leave <- function(watcher, call, result) {
  call$end <- watcher$ended_calls <- watcher$ended_calls + 1
  if (identical(result, call) || !is.null(call$result)) return()  # it did not return, or has been seen to
  call$result <- pack(result)
  call$drew <- !identical(call$state, random_state())
  # The first call is kept whatever its size, and what it holds may serve the later ones.
  watcher$bytes <- if (call$number == 1) 0 else watcher$bytes + length(call$result)
}

# The watching goes inside the function's own body, so that match.call(), parent.frame() and UseMethod() see no change.
watched <- function(watcher) {
  on_leaving <- quote(on.exit(.nnport_leave(.nnport_call, returnValue(.nnport_call)), add = TRUE))
  keeping_our_exit <- function(node) {
    if (is_quoted(node)) return(node)
    if (!is_call_to(node, "on.exit")) return(map_calls(node, keeping_our_exit))
    bquote({ .(node); if (exists(".nnport_call", inherits = FALSE)) .(on_leaving) })
  }
  body <- body(watcher$original)
  if ("on.exit" %in% all.names(body)) body <- keeping_our_exit(body)
  start <- bquote(if ((.nnport_skip <<- .nnport_skip - 1) < 0) { .nnport_call <- .nnport_enter(); .(on_leaving) })
  f <- with_body(watcher$original, call("{", start, body))
  environment(f) <- watcher$hooks
  # R compiles a small function by itself only if its environment is the global one.
  if (length(all.names(body)) < SMALL_FUNCTION_NAMES) compiler::cmpfun(f, list(suppressAll = TRUE)) else f
}

new_watcher <- function(f) {
  watcher <- list2env(list(original = f, calls = list(), values = list(), previous = list()))
  watcher$due <- 1  # the number of the next call to keep
  watcher$bytes <- watcher$earlier_calls <- watcher$ended_calls <- 0
  watcher$uses <- outside_names(f)
  watcher$quoted <- quoted_parameters(f)
  watcher$hooks <- list2env(parent = environment(f), list(
    .nnport_skip = 0,
    .nnport_watcher = watcher,
    .nnport_enter = function() enter(watcher, parent.frame()),
    .nnport_leave = function(call, result) leave(watcher, call, result)
  ))
  watcher$watched <- watched(watcher)
  watcher
}

call_count <- function(watcher) watcher$due - watcher$hooks$.nnport_skip - 1

# Not a package's function under another name, nor an object such as an ecdf.
is_scripts_function <- function(f) typeof(f) == "closure" && !is.object(f) && !isNamespace(environment(f))

watch_new_functions <- function() {
  for (name in names(globalenv())) {
    f <- globalenv()[[name]]
    if (!is_scripts_function(f)) next
    watcher <- watchers[[name]]
    if (!is.null(watcher) && identical(environment(f), watcher$hooks)) next
    if (!is.null(environment(f)$.nnport_watcher)) f <- environment(f)$.nnport_watcher$original
    if (is.null(watcher) || !identical(f, watcher$original)) {
      earlier <- watcher
      watcher <- watchers[[name]] <- new_watcher(f)
      watcher$position <- length(watchers)
      if (!is.null(earlier)) watcher$earlier_calls <- earlier$earlier_calls + call_count(earlier)
    }
    assign(name, watcher$watched, globalenv())
  }
}

stop_watching <- function() {
  for (name in intersect(names(watchers), names(globalenv()))) {
    if (identical(globalenv()[[name]], watchers[[name]]$watched)) assign(name, watchers[[name]]$original, globalenv())
  }
}

# Make a kept call again through `how`, with the variables and the random state that it had.
again <- function(name, position, how, ...) {
  call <- watchers[[name]]$calls[[position]]
  list2env(call$variables, globalenv())
  if (!is.null(call$state)) assign(".Random.seed", call$state, globalenv())
  how(watchers[[name]]$original, call$values, ...)
}

trace_again <- function(name, position, ...) again(name, position, trace_call, ...)

last_statement <- function(node) {
  if (is_call_to(node, "{") && length(node) > 1) last_statement(node[[length(node)]]) else node
}

findings <- function(name, final_variables) {
  watcher <- watchers[[name]]
  # In the order in which they ended, so that a recursive function is blamed on its innermost call that differs.
  watcher$calls <- watcher$calls[order(vapply(watcher$calls, function(call) min(call$end, Inf), 0))]
  seen <- c(lapply(watcher$calls, function(call) call$variables), list(final_variables))
  changes <- function(variable) !all(vapply(seen, function(at) identical(at[[variable]], seen[[1]][[variable]]), TRUE))
  changing <- Filter(changes, unique(unlist(lapply(seen, names))))
  calls <- lapply(seq_along(watcher$calls), function(position) {
    call <- watcher$calls[[position]]
    # A call that did not return was ended by an error, or by a handler of the script's.
    if (is.null(call$result) && is.null(call$problem)) list2env(again(name, position, answer_of), call)
    variables <- call$variables[intersect(changing, names(call$variables))]
    variables <- Filter(function(value) object.size(value) < MOST_BYTES_OF_A_VARIABLE, variables)
    kept <- mget(c("number", "named", "dots", "problem", "result", "error", "state", "drew"), call, ifnotfound = list(NULL))
    c(kept, list(variables = if (length(variables)) pack(variables)))
  })
  body <- body(watcher$original)
  list(name = name, parameters = parameters_of(watcher$original), call_count = watcher$call_count,
       earlier_calls = watcher$earlier_calls, uses = as.character(intersect(watcher$uses, names(watchers))),
       ends_in_effect = is_call_to(last_statement(body), EFFECTS), calls = calls, values = watcher$values,
       returns_null = is.null(last_statement(body)) || any(grepl("return(NULL)", deparse(body), fixed = TRUE)))
}

capture_calls <- function(text, name) {
  failure <- run_file(text, name, function(node, evaluate) {
    # A statement that stores a function, or alters one, gets it as the script wrote it.
    alters <- is_call_to(node, c("<-", "=")) && any(c("body", "formals", "environment") %in% all.names(node[[2]]))
    if (alters || is_call_to(node, c("save", "save.image", "dump"))) stop_watching()
    evaluate()
    watch_new_functions()
  })
  if (!is.null(failure)) return(list(failure = failure))
  stop_watching()
  in_order <- names(sort(unlist(eapply(watchers, function(watcher) watcher$position, all.names = TRUE))))
  final_variables <- eapply(watchers, all.names = TRUE, function(watcher) {
    watcher$call_count <- call_count(watcher)
    watcher$hooks$.nnport_skip <- Inf
    variables_used_by(watcher)
  })
  list(functions = lapply(in_order, function(name) findings(name, final_variables[[name]])))
}
