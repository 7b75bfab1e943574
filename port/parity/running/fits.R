# Fits and tests as named parts, which is how they are compared. comparing/fits.py does the same for Python's.
# To cover another class, add an adapter here, and one there that gives parts of the same names.

# `method` says how exact two right programs can be: "direct", "iterative" or "search".
named_parts <- function(kind, parts, subject = NULL, method = "direct") {
  structure(Filter(Negate(is.null), parts), kind = kind, subject = subject, method = method)
}

response_of <- function(formula) if (length(formula) == 3) deparse(formula[[2]])[1]

# From a summary, which leaves out the coefficients that could not be estimated.
coefficient_parts <- function(summary) {
  table <- summary$coefficients
  column <- function(at) stats::setNames(table[, at], rownames(table))
  list(coefficients = column(1), std.error = column(2), t.values = column(3), p.values = column(4))
}

lm_summary_parts <- function(summary, more = list()) {
  has_intercept <- attr(summary$terms, "intercept") == 1
  own <- list(sigma = summary$sigma, df.residual = summary$df[2], r.squared = summary$r.squared,
              adj.r.squared = summary$adj.r.squared, fstatistic = if (has_intercept) summary$fstatistic[[1]])
  named_parts("regression", c(coefficient_parts(summary), own, more), response_of(summary$terms))
}

lm_parts <- function(fit, more = list()) {
  own <- list(fitted.values = unname(fit$fitted.values), logLik = as.numeric(stats::logLik(fit)))
  lm_summary_parts(stats::summary.lm(fit), c(own, more))
}

glm_summary_parts <- function(summary, more = list()) {
  own <- list(deviance = summary$deviance, df.residual = summary$df.residual)
  named_parts("regression", c(coefficient_parts(summary), own, more), response_of(summary$terms), "iterative")
}

glm_parts <- function(fit) {
  has_likelihood <- fit$family$family %in% c("binomial", "poisson")  # of the others, programs estimate the scale apart
  own <- list(fitted.values = unname(fit$fitted.values), logLik = if (has_likelihood) as.numeric(stats::logLik(fit)))
  glm_summary_parts(stats::summary.glm(fit), own)
}

nls_summary_parts <- function(summary) {
  own <- list(deviance = sum(summary$residuals^2), df.residual = summary$df[2])
  named_parts("regression", c(coefficient_parts(summary), own), NULL, "iterative")
}

# A table with one term is also a test.
anova_columns <- function(table) {
  columns <- lapply(as.list(table), stats::setNames, trimws(rownames(table)))
  names(columns)[names(columns) == "F"] <- "F value"
  is_tested <- !is.na(columns$`F value`)
  test <- if (sum(is_tested) == 1) list(statistic = columns$`F value`[is_tested], p.value = columns$`Pr(>F)`[is_tested])
  c(columns, test)
}

anova_parts <- function(table) {
  named_parts("analysis of variance", anova_columns(table), method = if ("Deviance" %in% names(table)) "iterative" else "direct")
}

# The first word of these that a test's title has is its kind. The rest are "other".
TESTS <- c("t-test", "correlation", "proportions", "Kruskal", "Wilcoxon", "Shapiro", "Kolmogorov", "binomial", "Fisher",
           "One-way", "Bartlett", "Chi-squared")

htest_parts <- function(test) {
  title <- paste(test$method, collapse = " ")
  family <- c(TESTS[vapply(TESTS, grepl, TRUE, title, fixed = TRUE)], "other")[1]
  parts <- lapply(Filter(is.numeric, unclass(test)), function(part) if (is.matrix(part)) unname(unclass(part)) else c(unname(part)))
  # SciPy's result does not hold a level, and gives this one.
  if (identical(attr(test$conf.int, "conf.level"), 0.95)) parts$conf.int.95 <- parts$conf.int
  if (grepl("signed rank", title)) parts$statistic <- NULL  # SciPy gives the smaller of the two sums of ranks
  # Shapiro and Wilk's test rests on approximations, and Fisher's estimate on a search.
  named_parts("test", parts, family, if (family %in% c("Shapiro", "Fisher")) "iterative" else "direct")
}

# Each component is a part, since Python may keep only the first few.
prcomp_parts <- function(fit) {
  by_component <- function(values) named_parts("components", stats::setNames(values, paste0("PC", seq_along(values))))
  loadings <- lapply(seq_len(ncol(fit$rotation)), function(at) fit$rotation[, at])
  parts <- list(sdev = by_component(as.list(fit$sdev)), rotation = by_component(loadings))
  named_parts("principal components", lapply(parts, function(part) structure(list(), nnport_parts = part)))
}

kmeans_parts <- function(fit) {
  parts <- list(tot.withinss = fit$tot.withinss, cluster = unname(fit$cluster), centers = unname(fit$centers), size = fit$size)
  named_parts("clustering", parts)
}

ADAPTERS <- list(
  lm = lm_parts, summary.lm = lm_summary_parts, glm = glm_parts, summary.glm = glm_summary_parts,
  aov = function(fit) lm_parts(fit, anova_columns(stats::anova(fit))),
  anova = anova_parts, summary.aov = function(summary) if (length(summary) == 1) anova_parts(summary[[1]]),
  nls = function(fit) nls_summary_parts(summary(fit)), summary.nls = nls_summary_parts,
  htest = htest_parts, prcomp = prcomp_parts, summary.prcomp = prcomp_parts, kmeans = kmeans_parts
)

# The optimisers return plain lists, which begin with these: where the optimum is, and its value.
OPTIMA <- list(optim = c("par", "value", "counts"), nlminb = c("par", "objective", "convergence"),
               nlm = c("estimate", "minimum", "gradient"), optimize = c("minimum", "objective"))

optimum_parts <- function(value) {
  fields <- Find(function(fields) setequal(fields, utils::head(names(value), length(fields))), OPTIMA)
  if (!is.null(fields)) named_parts("optimum", list(par = value[[fields[1]]], value = value[[fields[2]]]), method = "search")
}

parts_of_fit <- function(value) {
  if (typeof(value) != "list") return(NULL)
  adapter <- if (is.object(value)) ADAPTERS[[class(value)[1]]] else optimum_parts
  if (!is.null(adapter)) tryCatch(suppressWarnings(adapter(value)), error = function(error) NULL)
}

# `value`, with each fit in it carrying its parts. A fit holds its data, so by default only the parts are left of it.
with_parts <- function(value, keeps_fit = FALSE) {
  if (typeof(value) != "list") return(value)
  parts <- parts_of_fit(value)
  if (!is.null(parts)) return(structure(if (keeps_fit) value else list(), nnport_parts = parts))
  if (is.data.frame(value)) return(value)
  inner <- which(vapply(unclass(value), typeof, "") == "list")
  if (!length(inner)) return(value)
  items <- unclass(value)
  items[inner] <- lapply(items[inner], with_parts, keeps_fit)
  `oldClass<-`(items, oldClass(value))
}

# What is computed from a fit is no more exact than the fit, so the fits that code makes are counted.
fit_counts <- c(direct = 0, iterative = 0)
is_counting_fits <- FALSE

count_fits <- function() {
  if (is_counting_fits) return()
  is_counting_fits <<- TRUE
  counter <- function(method) function() fit_counts[[method]] <<- fit_counts[[method]] + 1
  start_with("lm", as.call(list(counter("direct"))), "stats")
  for (name in c("glm.fit", "nls")) start_with(name, as.call(list(counter("iterative"))), "stats")
}

# The least exact method of the fits since `fit_counts` was `before`, or NA.
method_since <- function(before) rev(names(which(fit_counts > before)))[1]
