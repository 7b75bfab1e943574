# Runs each case of a test module, and saves what it made: Rscript harness.R CASES.rds RESULTS.rds [stored]
local({
  arguments <- commandArgs(trailingOnly = TRUE)
  job <- readRDS(arguments[1])
  invisible(icuSetCollate(locale = "en_US"))
  csv_lines <- function(rows) capture.output(write.csv(rows, row.names = FALSE))

  helpers <- attach(NULL, name = "harness")
  helpers$root <- job$root
  # The rows as they come back from a CSV file, so that both sides see the same digits. Factors keep their levels.
  helpers$as_read <- function(rows) {
    read <- read.csv(text = csv_lines(rows), check.names = FALSE, blank.lines.skip = FALSE)
    for (name in names(Filter(is.factor, rows))) read[[name]] <- rows[[name]]
    read
  }
  # R's answer for each row by itself, which is NA where predict stops or drops the row.
  helpers$row_by_row <- function(rows, answer) {
    one <- function(i) tryCatch(suppressWarnings(answer(rows[i, , drop = FALSE])), error = function(e) NULL)
    answers <- lapply(seq_len(nrow(rows)), one)
    answers <- lapply(answers, function(x) if (is.factor(x)) as.character(x) else unlist(x))
    answers[lengths(answers) == 0] <- NA
    drop(do.call(rbind, answers))
  }

  # A stored fit holds no package's code: each function is emptied, and keeps only its plain attributes.
  without_code <- function(x) {
    if (is.environment(x)) return(emptyenv())
    if (is.null(x) || is.symbol(x) || isS4(x) || inherits(x, "xgb.Booster")) return(x)
    kept <- attributes(x)
    kept[c("srcref", "srcfile", "wholeSrcref")] <- NULL
    if (is.function(x) && identical(environment(x), globalenv())) {
      x <- removeSource(x)  # the case's own
    } else if (is.function(x)) {
      x <- as.function(list(NULL), baseenv())
    } else if (is.call(x)) {
      x <- as.call(lapply(as.list(unclass(x)), without_code))
    } else if (is.list(x)) {
      x <- lapply(unclass(x), without_code)
    }
    if (length(kept)) attributes(x) <- lapply(kept, without_code)
    x
  }

  run <- function(name) {
    rm(list = ls(globalenv()), envir = globalenv())
    set.seed(1)
    code <- job$cases[[name]]
    capture.output(invisible(suppressMessages(eval(parse(text = c(job$setup, code)), globalenv()))))
    made <- mget(intersect(c("new", "classes", "probabilities", "numbers", "extra"), ls(globalenv())), globalenv())
    fit <- get("fit", globalenv())
    if (length(arguments) > 2) fit <- without_code(fit)
    csv <- if (!is.null(made$new)) paste0(csv_lines(made$new), "\n", collapse = "")
    c(list(code = paste(job$setup, code), fit = serialize(fit, NULL), csv = csv), made)
  }
  attempt <- function(name) tryCatch(run(name), error = function(e) list(error = conditionMessage(e)))
  saveRDS(sapply(names(job$cases), attempt, simplify = FALSE), arguments[2], compress = "xz")
})
