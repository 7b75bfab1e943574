# See the values that a script shows. A view, such as `cat("mean", round(m, 2))`, stands for what is inside it.

# These print, wherever they stand.
PRINTERS <- c("print", "cat", "message", "writeLines", "str", "glimpse", "show", "printCoefmat")
# Each of these shows all of its arguments that have no name. The other views show their first.
JOINERS <- c("cat", "message", "paste", "paste0", "sprintf", "str_c")
VIEWS <- c(PRINTERS, JOINERS, "head", "tail", "summary", "dim", "round", "signif", "format", "formatC", "prettyNum",
           "format.pval", "toString", "noquote", "kable", "unname", "percent", "(")
# What these give says nothing of the analysis.
HOUSEKEEPING <- c("dev.off", "dev.cur", "par", "options", "sessionInfo", "getwd", "setwd", "ls", "search", "gc", "date",
                  "Sys.time", "Sys.Date", "Sys.setenv", "Sys.setlocale", "list.files", "file.exists", "dir.exists",
                  "file.remove", "file.copy", "file.create", "library", "require", "requireNamespace", "packageVersion",
                  "help", "?", "data", "RNGkind", "layout", "warnings", "class")
# Of literal values, these make another one.
FIXED <- c("c", "list", "-", "(", ":", "rep", "strrep", "paste", "paste0", "file.path")
MOST_SHOWN <- 10000  # values of one place in one statement

used_places <- list()  # that have shown something in this statement

is_fixed <- function(node) !is.language(node) || is_call_to(node, FIXED) && all(vapply(parts_of(node)[-1], is_fixed, TRUE))

last_called <- function(node) if (is_call_to(node, "%>%")) last_verb(node) else called_name(node)

is_housekeeping <- function(node) called_name(node) %in% HOUSEKEEPING

# A place in the code that shows values. It is known as a `watcher`'s by the attribute: see `unwatched`.
new_place <- function(name, line, watcher = NULL, in_place_of = NULL) {
  values <- list()
  count <- 0
  place <- structure(environment(), watcher = watcher)
  note <- function(value) {
    if (!is_following) return()
    if (!count) used_places[[length(used_places) + 1]] <<- place
    count <<- count + 1
    if (count <= MOST_SHOWN) values[count] <<- list(value)
  }
  hook <- function(code) passing_through(code, note)
  place
}

# `node`, with a hook around each value that it shows. `labels` are the variables that only count or name what is shown.
viewing <- function(node, line, labels, watcher, in_place_of = NULL) {
  inside <- function(part, outer = in_place_of) viewing(part, line, labels, watcher, outer)
  hooked <- function(code, place) as.call(list(place$hook, code))
  if (is_fixed(node) || is_housekeeping(node) || is.name(node) && as.character(node) %in% c(labels, "")) return(node)
  is_piped <- is_call_to(node, "%>%")
  view <- last_called(node)
  has_dots <- is.call(node) && any(vapply(parts_of(node), identical, TRUE, quote(...)))
  if (view %in% VIEWS && has_dots) return(call("{", hooked(quote(list(...)), new_place(NULL, line, watcher)), node))
  if (!view %in% VIEWS || length(node) < 2) {
    name <- if (is.name(node)) as.character(node) else assigned_name(node)
    return(hooked(node, new_place(name, line, watcher, in_place_of)))
  }
  # A print method may ask for its argument's name.
  if (view == "print" && !is_piped && is.name(node[[2]])) return(call("{", inside(node[[2]]), node))
  # The first rows of something that has no name may be all that Python works out, so either may agree.
  first_rows <- if (view %in% c("head", "tail") && is.call(node[[2]])) new_place(NULL, line, watcher)
  is_unnamed <- if (is.null(names(node))) rep(TRUE, length(node)) else names(node) %in% c("", "x")
  for (at in if (view %in% JOINERS && !is_piped) which(is_unnamed)[-1] else 2) {
    if (is.language(node[[at]])) node[[at]] <- inside(node[[at]], if (is.null(first_rows)) in_place_of else first_rows)
  }
  if (is.null(first_rows)) node else hooked(node, first_rows)
}

is_printer <- function(node) {
  name <- last_called(node)
  writes <- any(c("file", "con") %in% names(node)) || name == "writeLines" && length(node) > 2 && is.null(names(node))
  name %in% PRINTERS && !writes
}

may_print <- function(node) any(PRINTERS %in% all.names(node))

# `node`, with `viewing` applied to each call that prints. A function that it assigns is seen to when it is watched.
showing <- function(node, source, watcher = NULL) {
  seen <- character()
  walk <- function(node, source, labels) {
    is_definition <- !is.null(assigned_name(node)) && is_call_to(node[[3]], "function")
    is_code <- is_quoted(node) && !is_call_to(node, "function")
    if (is_definition || is_code || called_name(node) == "capture.output") return(node)
    if (is_printer(node)) {
      key <- paste(source[1], called_name(node))
      seen <<- c(seen, key)
      return(viewing(node, place_of(source, calling(called_name(node)), sum(seen == key)), labels, watcher))
    }
    if (is_call_to(node, "for")) labels <- c(labels, as.character(node[[2]]))
    if (called_name(node) %in% c("lapply", "sapply", "walk") && length(node) > 2 && identical(node[[3]], quote(print))) {
      node[[2]] <- viewing(node[[2]], place_of(source), labels, watcher)
    }
    sources <- if (is_call_to(node, "{")) attr(node, "srcref")
    for (at in seq_along(node)) {
      if (is.call(node[[at]])) node[[at]] <- walk(node[[at]], if (is.null(sources)) source else sources[[at]], labels)
    }
    node
  }
  if (is.call(node) && may_print(node)) walk(node, source, character()) else node
}

# `node` with the lines of the statements in its braces, from its twin that was parsed with them.
with_sources <- function(node, with_lines) {
  if (!is_call_to(node, RUN_IN_PLACE) || length(node) != length(with_lines)) return(node)
  for (at in seq_along(node)) if (is.call(node[[at]])) node[[at]] <- with_sources(node[[at]], with_lines[[at]])
  if (is_call_to(node, "{")) attr(node, "srcref") <- attr(with_lines, "srcref")
  node
}
