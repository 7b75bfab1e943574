# A watched function must look like the script's own to the script: when it is printed, compared or saved.

MARK_LENGTH <- 12  # of the instructions with which every watched function starts

serialize <- base::serialize  # as it is before `hide_watching`
watched_marks <- list()

# A function that runs `body` and shows the body of `f`. Compiled code keeps what it shows as its first constant.
disguised <- function(f, body) {
  compiled <- compiler::cmpfun(with_body(f, body), list(suppressAll = TRUE))
  if (typeof(.Internal(bodyCode(compiled))) != "bytecode") return(compiled)  # R compiles nothing that calls browser()
  code <- .Internal(disassemble(.Internal(bodyCode(compiled))))
  code[[3]][1] <- list(body(f))
  watched_marks <<- unique(c(watched_marks, list(writeBin(code[[2]][seq_len(MARK_LENGTH)], raw()))))
  watched <- .Internal(bcClose(formals(f), assembled(code), environment(f)))
  attributes(watched) <- attributes(f)
  watched
}

assembled <- function(code) {
  constants <- code[[3]]
  for (at in seq_along(constants)) {
    is_code <- typeof(constants[[at]]) == "list" && identical(constants[[at]][1], list(as.name(".Code")))
    if (is_code) constants[[at]] <- assembled(constants[[at]])
  }
  .Internal(mkCode(code[[2]], constants))
}

# `object` with the script's own functions in the place of watched ones, however deep they lie. When R reads compiled
# code of a version that it does not know, it falls back on what the code shows. `on_finding` gets each one's watcher.
unwatched <- function(object, on_finding = function(watcher) NULL) {
  if (is.atomic(object) && is.null(attributes(object))) return(object)
  holds_any <- FALSE
  bytes <- serialize(object, NULL, xdr = FALSE, refhook = function(reference) {
    if (!is.environment(reference) || is.null(attr(reference, "watcher"))) return(NULL)
    holds_any <<- TRUE
    on_finding(attr(reference, "watcher"))
    ""
  })
  if (!holds_any) return(object)
  for (mark in watched_marks) bytes[grepRaw(mark, bytes, fixed = TRUE, all = TRUE)] <- as.raw(255)
  unserialize(bytes, refhook = function(name) emptyenv())
}

# `on_sending` gets the watcher of each function that is sent to another process, as on a cluster.
hide_watching <- function(on_sending) {
  set.seed(1)
  unused_seed <- random_state()
  to_save <- function(names) {
    if (identical(random_state(), unused_seed)) setdiff(names, ".Random.seed") else names
  }
  unwatched_variables <- function(names, envir) {
    present <- Filter(function(name) exists(name, envir), names)
    list2env(unwatched(mget(present, envir, inherits = TRUE)), parent = envir)
  }
  on_finding <- function(connection) function(watcher) if (inherits(connection, "sockconn")) on_sending(watcher)
  start_with("saveRDS", bquote(object <- .(unwatched)(object)))
  start_with("serialize", bquote(object <- .(unwatched)(object, .(on_finding)(connection))))
  start_with("print.function", bquote(x <- .(unwatched)(x)))
  start_with("save", bquote({
    if (!missing(list)) list <- .(to_save)(list)
    envir <- .(unwatched_variables)(c(list, as.character(substitute(list(...)))[-1]), envir)
  }))
}
