# See which files R's code uses. While a call is repeated, stand-ins take their place: see scratch.py.

# The parameters that name files, and what is done to each. "any" is for functions that packages call before they open
# a file in compiled code, as data.table and readr do. For a connection it depends on how that is opened.
FILE_PARAMETERS <- list(
  file = c(description = "connection"), gzfile = c(description = "connection"),
  bzfile = c(description = "connection"), xzfile = c(description = "connection"), unz = c(description = "read"),
  file.exists = c(... = "look"), file.info = c(... = "look"), dir.exists = c(paths = "look"), setwd = c(dir = "look"),
  path.expand = c(path = "any"), normalizePath = c(path = "any"), dir.create = c(path = "create"),
  unlink = c(x = "write"), file.remove = c(... = "write"), file.create = c(... = "write"),
  file.rename = c(from = "write", to = "write"), file.copy = c(from = "read", to = "any"),
  file.append = c(file1 = "write", file2 = "read"), file.link = c(to = "write"), file.symlink = c(to = "write"),
  Sys.chmod = c(paths = "write"), Sys.setFileTime = c(path = "write")
)
DEVICES <- c("pdf", "postscript", "svg", "cairo_pdf", "cairo_ps", "png", "jpeg", "bmp", "tiff")
NOT_FILES <- c("", "stdin", "clipboard")

is_repeating <- FALSE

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

# `note(path, access)` hears once of each file. `stand_in(path, access)` gives the path for a repeated call.
watch_files <- function(note, stand_in) {
  seen <- new.env()
  rs_own <- paste0(c(R.home(), .libPaths(), tempdir()), "/")
  path_to_use <- function(paths, access) {
    if (!is.character(paths)) return(paths)
    for (at in which(!is.na(paths) & !paths %in% NOT_FILES)) {
      path <- paths[[at]]
      if (any(startsWith(path, rs_own)) || !validEnc(path) || nchar(path, "bytes") > 4096) next
      key <- paste(getwd(), path)
      if (is_repeating) {
        paths[at] <- stand_in(path, access)
      } else if (is.null(seen[[key]])) {
        seen[[key]] <- TRUE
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
  repeating <- function() is_repeating
  for (name in intersect(DEVICES, getNamespaceExports("grDevices"))) {
    file <- as.name(names(formals(getExportedValue("grDevices", name)))[1])
    start_with(name, package = "grDevices", bquote(
      if (.(repeating)()) .(file) <- nullfile() else if (!missing(.(file))) .(path_to_use)(.(file), "write")
    ))
  }
  for (name in c("system", "system2", "pipe")) {
    start_with(name, bquote(if (.(repeating)()) stop("nnport runs no other program when it repeats a call")))
  }
}

# The statement that passes one parameter of the function `name` through `path_to_use`.
using_path <- function(name, parameter, access, path_to_use) {
  if (access == "connection") access <- quote(if (grepl("^r[tb]?$", open[1])) "read" else "any")
  if (parameter != "...") return(bquote(.(parameter) <- .(path_to_use)(.(parameter), .(access))))
  bquote(if (!identical(paths <- .(path_to_use)(c(...), .(access)), c(...))) return(.(get(name, baseenv()))(paths)))
}

# Evaluate `code`, which makes a call again, without letting it change a file.
repeating <- function(code) {
  folder <- getwd()
  is_repeating <<- TRUE
  on.exit({
    is_repeating <<- FALSE
    setwd(folder)
  })
  code
}
