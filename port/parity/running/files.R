# See which files R's code uses. While a call is repeated, stand-ins take their place: see scratch.py.

# The parameters that name files, and what is done to each. "any" is for functions that packages call before they open
# a file in compiled code, as data.table and readr do. For a connection it depends on how that is opened.
FILE_PARAMETERS <- list(
  file = c(description = "connection"), gzfile = c(description = "connection"),
  bzfile = c(description = "connection"), xzfile = c(description = "connection"), unz = c(description = "read"),
  file.exists = c(... = "look"), file.info = c(... = "look"), dir.exists = c(paths = "look"), setwd = c(dir = "into"),
  path.expand = c(path = "any"), normalizePath = c(path = "any"), dir.create = c(path = "create"),
  unlink = c(x = "write"), file.remove = c(... = "write"), file.create = c(... = "write"),
  file.rename = c(from = "write", to = "write"), file.copy = c(from = "read", to = "into"),
  file.append = c(file1 = "write", file2 = "read"), file.link = c(to = "write"), file.symlink = c(to = "write"),
  Sys.chmod = c(paths = "write"), Sys.setFileTime = c(path = "write"),
  list.files = c(path = "list"), dir = c(path = "list"), list.dirs = c(path = "list"), Sys.glob = c(paths = "match")
)
DEVICES <- c("pdf", "postscript", "svg", "cairo_pdf", "cairo_ps", "png", "jpeg", "bmp", "tiff")
NOT_FILES <- c("", "stdin", "clipboard")

is_repeating <- FALSE
stand_in_for <- NULL
rs_setwd <- setwd  # as it is before `watch_files`
file_uses <- 0  # how many have been noted
noted <- new.env()

# From now on each file is noted again, so that a call's own uses can be told. Gives the count so far.
note_files_afresh <- function() {
  if (length(noted)) noted <<- new.env()
  file_uses
}

# Put `f` in the place of one of R's own functions, for the script and for packages.
replace_function <- function(name, package, f) {
  for (home in list(asNamespace(package), as.environment(paste0("package:", package)))) {
    unlockBinding(name, home)
    assign(name, f, home)
    lockBinding(name, home)
  }
}

# Have one of R's own functions start with `statement`.
start_with <- function(name, statement, package = "base") {
  f <- get(name, asNamespace(package))
  replace_function(name, package, with_body(f, call("{", statement, body(f))))
}

# `note(path, access)` hears of each file. `stand_in(path, access)` gives the path for a repeated call.
watch_files <- function(note, stand_in) {
  stand_in_for <<- stand_in
  rs_own <- c(paste0(c(R.home(), .libPaths()), "/"), file.path(tempdir(), "nnport"))
  path_to_use <- function(paths, access) {
    if (!is.character(paths)) return(paths)
    for (at in which(!is.na(paths) & !paths %in% NOT_FILES)) {
      path <- paths[[at]]
      if (any(startsWith(path, rs_own)) || !validEnc(path) || nchar(path, "bytes") > 4096) next
      key <- paste(getwd(), path, access %in% c("list", "walk"))
      if (is_repeating) {
        paths[at] <- stand_in(path, access)
      } else if (is.null(noted[[key]])) {
        noted[[key]] <- TRUE
        file_uses <<- file_uses + 1
        note(path, access)
      }
    }
    paths
  }
  for (name in names(FILE_PARAMETERS)) {
    for (parameter in names(FILE_PARAMETERS[[name]])) {
      start_with(name, using_path(name, as.name(parameter), FILE_PARAMETERS[[name]][[parameter]], path_to_use))
    }
  }
  is_again <- function() is_repeating
  for (name in intersect(DEVICES, getNamespaceExports("grDevices"))) {
    file <- as.name(names(formals(getExportedValue("grDevices", name)))[1])
    start_with(name, package = "grDevices", bquote(
      if (.(is_again)()) .(file) <- nullfile() else .(path_to_use)(if (missing(.(file))) "Rplots.pdf" else .(file), "write")
    ))
  }
  for (name in c("system", "system2", "pipe")) {
    start_with(name, bquote(if (.(is_again)()) stop("nnport runs no other program when it repeats a call")))
  }
}

# The statement that passes one parameter of the function `name` through `path_to_use`.
using_path <- function(name, parameter, access, path_to_use) {
  if (access == "connection") access <- quote(if (grepl("^r[tb]?$", open[1])) "read" else "any")
  if (identical(access, "list")) access <- quote(if (isTRUE(recursive)) "walk" else "list")
  if (parameter != "...") return(bquote(.(parameter) <- .(path_to_use)(.(parameter), .(access))))
  bquote(if (!identical(paths <- .(path_to_use)(c(...), .(access)), c(...))) return(.(get(name, baseenv()))(paths)))
}

# Evaluate `code`, which makes a call again, without letting it change a file.
repeating <- function(code, folder = getwd()) {
  before <- getwd()
  on.exit({
    is_repeating <<- FALSE
    rs_setwd(before)
  })
  use_stand_ins(folder)
  code
}

# R moves to the stand-in for `folder`, so that compiled code, such as that of unzip, writes there too.
use_stand_ins <- function(folder = getwd()) {
  is_repeating <<- TRUE
  rs_setwd(stand_in_for(folder, "into"))
}

# Do what Rscript does as it ends, since only then are some files complete. A repeated call that writes to a connection
# of the script's then finds one of the same number that leads nowhere.
close_files <- function() {
  grDevices::graphics.off()
  count <- max(getAllConnections()) - 2
  closeAllConnections()
  spare_connections <<- lapply(seq_len(count), function(at) file(nullfile(), "w"))
}
spare_connections <- NULL
